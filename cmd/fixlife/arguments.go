package main

import (
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/fixlife/fixlife/internal/engine"
	"github.com/fixlife/fixlife/internal/load/layout"
)

// arguments are what a command line names: packages and files in full, and single findings.
type arguments struct {
	whole  []string
	places []place
}

// A place is an argument such as "poll/poll.go:48".
type place struct {
	// file is spelled as it was given, and path as the engine has it.
	file, path string
	// column is 0 if any will do.
	line, column int
}

// placeSyntax also takes the column and the colon that come with a place copied from the output.
var placeSyntax = regexp.MustCompile(`^(.+\.go):(\d{1,9})(?::(\d{1,9}))?:?$`)

func splitArguments(dir string, args []string) (named arguments) {
	for _, arg := range args {
		parts := placeSyntax.FindStringSubmatch(arg)
		if parts == nil || layout.Exists(resolve(dir, arg)) {
			named.whole = append(named.whole, arg)
			continue
		}
		p := place{file: parts[1], path: resolve(dir, parts[1])}
		if folder, err := filepath.EvalSymlinks(filepath.Dir(p.path)); err == nil {
			p.path = filepath.Join(folder, filepath.Base(p.path))
		}
		p.line, _ = strconv.Atoi(parts[2])
		p.column, _ = strconv.Atoi(parts[3])
		named.places = append(named.places, p)
	}
	return named
}

// paths returns the arguments without their lines.
func (a arguments) paths() []string {
	paths := slices.Clone(a.whole)
	for _, p := range a.places {
		paths = append(paths, p.file)
	}
	return paths
}

func (p place) holds(f engine.Finding) bool {
	return f.Path == p.path && f.Line == p.line && (p.column == 0 || f.Column == p.column)
}

// miss says that there is no finding at the place, and where the file's others are.
func (p place) miss(others []engine.Finding) string {
	var places []string
	for _, f := range others {
		if f.Path == p.path {
			places = append(places, fmt.Sprintf("%s:%d:%d", p.file, f.Line, f.Column))
		}
	}
	if len(places) == 0 {
		return fmt.Sprintf("there is no finding at %s:%d, nor any other in that file", p.file, p.line)
	}
	return fmt.Sprintf("there is no finding at %s:%d; that file has %s", p.file, p.line, strings.Join(places, ", "))
}
