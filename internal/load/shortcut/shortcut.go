// Package shortcut says which of the loader's shortcuts may be taken. Each rests on something that Go does
// not promise, so it is off in a binary built with a Go release that it was not tested with.
package shortcut

import (
	"fmt"
	"go/version"
	"os"
	"runtime"
	"slices"
	"strings"
)

// A Shortcut saves time or memory, and changes no finding. docs/loader.md says what each rests on.
type Shortcut string

const (
	// Outlines checks only the names that are needed of an imported package, from source that package lex has stripped.
	Outlines Shortcut = "outlines"
	// Trim empties the scopes and syntax of an outline that its checker will not read again.
	Trim Shortcut = "trim"
	// Tables parses large files without the elements of their data tables.
	Tables Shortcut = "tables"
	// NoIndex keeps the go command from writing its index of modules.
	NoIndex Shortcut = "noindex"
)

// Variable overrides the choice by release. It holds "all", "none", or names with commas between them.
const Variable = "FIXLIFE_SHORTCUTS"

// tested lists the releases under which .ci/run runs the loader's tests.
// A binary refuses a go command that is newer than itself, so its own release is the one to ask about.
var tested = []string{"go1.26", "go1.27"}

var all = []Shortcut{Outlines, Trim, Tables, NoIndex}

// On reports whether the shortcut may be taken.
func (s Shortcut) On() bool {
	taken, _ := Taken()
	return slices.Contains(taken, s)
}

// Taken lists the shortcuts that are on. It fails if Variable names an unknown one.
func Taken() ([]Shortcut, error) { return choose(os.Getenv(Variable), runtime.Version()) }

func choose(setting, builtWith string) (taken []Shortcut, err error) {
	release, _, _ := strings.Cut(builtWith, " ")
	switch {
	case setting == "all", setting == "" && slices.Contains(tested, version.Lang(release)):
		return all, nil
	case setting == "none", setting == "":
		return nil, nil
	}
	for name := range strings.SplitSeq(setting, ",") {
		if !slices.Contains(all, Shortcut(name)) {
			return nil, fmt.Errorf("%s names the unknown shortcut %q; set it to all, none, or some of %v",
				Variable, name, all)
		}
		taken = append(taken, Shortcut(name))
	}
	return taken, nil
}
