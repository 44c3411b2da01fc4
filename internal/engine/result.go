package engine

import (
	"github.com/fixlife/fixlife/internal/directive"
	"github.com/fixlife/fixlife/internal/linediff"
	"github.com/fixlife/fixlife/internal/rule"
)

// A Status says what became of a finding.
type Status string

// The statuses, as JSON output spells them.
const (
	Fixable Status = "fixable"
	Fixed   Status = "fixed"
	Manual  Status = "manual"
)

// DirectiveRule is the rule name on findings about ignore directives themselves.
const DirectiveRule = "ignore-directive"

// Directives describes those findings as a rule would. It cannot be run, nor turned off.
var Directives = &rule.Rule{
	Name:    DirectiveRule,
	Summary: "an ignore directive that is stale, names no known rule or gives no reason",
	Doc:     directive.Doc,
}

// A Result is all that a run has to tell, in a deterministic order. It is plain data.
type Result struct {
	Findings []Finding
	// Hidden holds the findings that Request.Keep turned down.
	Hidden []Finding
	// Notes say why suspicious code is safe; there are none without Options.Verbose.
	Notes    []Note
	Problems []Problem
	Warnings []Warning
	// Edits hold every fix together, one for each changed file. After Apply they are those written.
	Edits []Edit
	// Analysed counts the selected files in the build; LeftOut lists those that build constraints exclude.
	Analysed int
	LeftOut  []string
	// Recovered tells of each half-made fix of an earlier run that Apply finished or undid.
	Recovered []string
}

// A Place is a range of a file. Lines and columns count from 1, and columns are bytes.
type Place struct {
	Path               string // absolute
	Line, Column       int
	EndLine, EndColumn int
	// Source is the text of the first line, without its line end.
	Source string
}

// A Finding is one bug. A manual one that Apply reports has its place in the file as written.
type Finding struct {
	Place

	Rule     string
	Function string
	// Message says what goes wrong at run time.
	Message string
	Status  Status
	// Plan says what the fix does; Reason says why there is none.
	Plan, Reason string
	Trace        []Step
	// Files lists, by absolute path, every file that the fix edits.
	Files []string
	// Suggestions is the fix alone, against the files as they were read. It is empty
	// without Request.Suggest, and for a fix that only became possible after another.
	Suggestions []Suggestion
	// Waits is empty without Request.Waits, and Goroutines is 0 without Request.Goroutines.
	Waits      []Wait
	Goroutines int
}

// A Suggestion is what one fix does to one file.
type Suggestion struct {
	Path         string // absolute
	Replacements []linediff.Replacement
}

// A Step is one place on the way from a finding to what makes it a bug.
type Step struct {
	Place

	Function, Text string
}

// A Note says why suspicious code is safe.
type Note struct {
	Step

	Rule string
}

// A Problem is a reason why something was not analysed or not written.
type Problem struct {
	// Package is an import path, or "" for a problem of a whole module.
	Package string
	// Path, Line and Column are zero when the problem has no place in a file.
	Path         string
	Line, Column int
	Message      string
	// Tolerated marks an error in the user's code or modules under Request.AllowErrors: it does not fail the run.
	Tolerated bool
}

// A Warning tells of something that is probably not as the user meant it. It does not fail the run.
type Warning struct {
	// Path is the file or folder that it is about, or "".
	Path    string
	Message string
}

// An Edit is a file's text before and after.
type Edit struct {
	Path          string // absolute
	Before, After []byte
}
