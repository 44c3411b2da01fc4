package main

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/tools/go/analysis/unitchecker"

	"github.com/fixlife/fixlife/analyzer"
)

// calledByVet recognises the three command lines of "go vet -vettool" and "go fix -fixtool".
func calledByVet(args []string) bool {
	if slices.Equal(args, []string{"-V=full"}) || slices.Equal(args, []string{"-flags"}) {
		return true
	}
	last := len(args) - 1
	return last >= 0 && filepath.Base(args[last]) == "vet.cfg" && !slices.ContainsFunc(args[:last], func(arg string) bool { return !strings.HasPrefix(arg, "-") })
}

// runAsVetTool speaks the go command's protocol, in which unitchecker reads os.Args and exits by itself.
func (p process) runAsVetTool(args []string) int {
	if args[0] != "-V=full" {
		unitchecker.Main(analyzer.All()...)
	}
	id, err := p.vetToolID()
	if err != nil {
		p.warn(err.Error())
		return exitFailure
	}
	fmt.Fprintf(p.stdout, "fixlife version devel buildID=%x\n", id)
	return exitClean
}

// vetToolID keys the go command's cache of results. It covers the config, so that a change to it is noticed.
func (p process) vetToolID() ([]byte, error) {
	dir, err := p.workingDir("")
	if err != nil {
		return nil, err
	}
	settings, err := loadConfig(dir, "")
	if err != nil {
		return nil, err
	}
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	binary, err := os.ReadFile(self)
	if err != nil {
		return nil, err
	}
	id := sha256.Sum256(fmt.Appendf(binary, "%#v", settings))
	return id[:], nil
}
