package main

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"golang.org/x/tools/go/analysis/unitchecker"

	"github.com/fixlife/fixlife/analyzer"
	"github.com/fixlife/fixlife/internal/cache"
	"github.com/fixlife/fixlife/internal/config"
	"github.com/fixlife/fixlife/internal/load/layout"
)

// calledByVet recognises the three command lines of "go vet -vettool" and "go fix -fixtool".
// Flags come as the user typed them, so a value may be a word of its own.
func calledByVet(args []string) bool {
	if slices.Equal(args, []string{"-V=full"}) || slices.Equal(args, []string{"-flags"}) {
		return true
	}
	last := len(args) - 1
	return last >= 0 && filepath.Base(args[last]) == "vet.cfg" && (last == 0 || isFlag(args[0]))
}

// runAsVetTool speaks the go command's protocol, in which unitchecker reads os.Args and exits by itself.
func (p process) runAsVetTool(args []string) int {
	var err error
	switch args[0] {
	case "-V=full":
		err = p.printVetToolID()
	case "-flags":
		unitchecker.Main(analyzer.All()...)
	default:
		if err = checkConfigOfUnit(args[len(args)-1]); err == nil {
			unitchecker.Main(analyzer.All()...)
		}
	}
	if err != nil {
		p.warn(err.Error())
		return exitFailure
	}
	return exitClean
}

// checkConfigOfUnit fails on a package's bad config. As an analyzer's error, go vet would cache it and not show it again.
func checkConfigOfUnit(unitFile string) error {
	text, err := os.ReadFile(unitFile)
	if err != nil {
		return err
	}
	var unit unitchecker.Config
	if err := json.Unmarshal(text, &unit); err != nil {
		return fmt.Errorf("%s is not from go vet: %w", unitFile, err)
	}
	if !unit.VetxOnly {
		_, err = loadConfig(unit.Dir, "")
	}
	return err
}

// printVetToolID keys the go command's cache of results. It covers every config that a package may obey.
func (p process) printVetToolID() error {
	dir, err := filepath.Abs(p.dir)
	if err != nil {
		return err
	}
	self, err := os.Executable()
	if err != nil {
		return err
	}
	binary, err := os.ReadFile(self)
	if err != nil {
		return err
	}
	id := cache.NewHash().Bytes(binary)
	for _, path := range layout.FilesAround(dir, config.FileNames()...) {
		id.File(path)
	}
	_, err = fmt.Fprintf(p.stdout, "fixlife version devel buildID=%x\n", id.Sum())
	return err
}
