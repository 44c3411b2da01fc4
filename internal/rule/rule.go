// Package rule holds all that a rule and the engine know of each other.
package rule

import (
	"bytes"
	"fmt"
	"go/ast"
	"regexp"
	"slices"
	"time"

	"github.com/fixlife/fixlife/internal/analysis/library"
	edit "github.com/fixlife/fixlife/internal/ast"
	"github.com/fixlife/fixlife/internal/refactor"
	"github.com/fixlife/fixlife/internal/source"
)

// A Rule finds one kind of bug. It does no I/O and keeps no state between files.
type Rule struct {
	Name string
	// Summary is one line, for "fixlife rules".
	Summary string
	// Doc is the rule's Markdown page, its doc.md, which "fixlife explain" prints.
	Doc string
	// Candidate is a cheap test on a file's text. It must hold for every file
	// in which Run can report; other files need no types.
	Candidate func(text []byte, options Options) bool
	// BelowGo, if set, limits the rule to files whose language version is below it, such as "go1.22".
	BelowGo string
	// Strands says which goroutines the bug leaves waiting, so that a profile can be matched to its findings.
	Strands Strands
	Run     func(*Pass)
}

// Strands is a set of kinds of goroutine.
type Strands uint8

const (
	// Callers are those that run the finding's code.
	Callers Strands = 1 << iota
	// Started are those that the finding's statement starts, or that are given what it makes.
	Started
)

var callsRoot = regexp.MustCompile(`^\s*(/[/*]|\(\s*[/)])`)

// MayCallRoot reports whether the text may have a call of context.Background or context.TODO, however that is spaced.
func MayCallRoot(text []byte) bool {
	for _, name := range []string{"Background", "TODO"} {
		for _, after, found := bytes.Cut(text, []byte(name)); found; _, after, found = bytes.Cut(after, []byte(name)) {
			if callsRoot.Match(after) {
				return true
			}
		}
	}
	return false
}

// Mentions returns a Candidate that holds when the text matches every one of the regular expressions.
func Mentions(patterns ...string) func([]byte, Options) bool {
	compiled := make([]*regexp.Regexp, len(patterns))
	for i, pattern := range patterns {
		compiled[i] = regexp.MustCompile(pattern)
	}
	return func(text []byte, _ Options) bool {
		for _, pattern := range compiled {
			if !pattern.Match(text) {
				return false
			}
		}
		return true
	}
}

// HasFunction is the Candidate of a rule that no word gives away, as the rest of its bug may be in other files.
func HasFunction(text []byte, _ Options) bool { return Contains(text, "func") }

// Contains reports whether text holds any of the words. It is far cheaper than a regular expression.
func Contains(text []byte, words ...string) bool {
	return slices.ContainsFunc(words, func(word string) bool { return bytes.Contains(text, []byte(word)) })
}

// Options are the user's choices that rules read.
type Options struct {
	AllowAPIChange bool
	// Verbose asks for notes on suspicious code that is safe.
	Verbose bool
	// RejectUntilCounting makes exit-on-counter's breaker shed work until its counter is up.
	RejectUntilCounting bool
	RetryInterval       time.Duration
	KeepNotFound        bool
	// These name a project's own functions, in the form of index.Name.
	WatchFunctions []string
	CacheFunctions []string
	FatalFunctions []string
	// BreakerWords add to the names by which exit-on-counter knows a guard on load.
	BreakerWords []string
}

// DefaultOptions returns the options of a run with no flags and no config.
func DefaultOptions() Options { return Options{RetryInterval: 2 * time.Second} }

// Analyse returns the analyses of a program, with the options' own entries in the library's tables.
func (o Options) Analyse(prog source.Program) *refactor.Analysis {
	return refactor.New(prog, library.Extensions{
		WatchFunctions: o.WatchFunctions, CacheFunctions: o.CacheFunctions, FatalFunctions: o.FatalFunctions,
		BreakerWords: o.BreakerWords,
	})
}

// A Fix is a set of edits that land together or not at all. Findings may share one.
type Fix = edit.Change

// A Finding is a bug, with either a fix or the reason why a person must make it.
type Finding struct {
	// Node is the offending expression or statement, in the pass's file.
	Node ast.Node
	// Message says what goes wrong at run time.
	Message string

	// Fix, unless it was refused, makes the finding fixable. Plan says what it does.
	Fix  *Fix
	Plan string
	// Reason says why there is no fix, and what to do.
	Reason string

	// Trace leads from Node to the place that makes it a bug.
	Trace []Step
}

// A Step is one place on a finding's trace.
type Step struct {
	Node ast.Node
	Text string
}

// A Pass is one rule's run over one file.
type Pass struct {
	*refactor.Analysis

	File    *source.File
	Options Options

	findings []Finding
	notes    []Step
}

// Check runs the rule over a file. Notes come back only under Options.Verbose.
// A panic in the rule comes back as an error, so that other rules go on.
func (r *Rule) Check(
	a *refactor.Analysis, file *source.File, options Options,
) (findings []Finding, notes []Step, err error) {
	if r.BelowGo != "" && file.GoAtLeast(r.BelowGo) {
		return nil, nil, nil
	}
	pass := &Pass{Analysis: a, File: file, Options: options}
	a.Visiting = file.Syntax.Package
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("rule %s crashed (%v); please report this, and use --skip %[1]s meanwhile", r.Name, cause)
		}
	}()
	r.Run(pass)
	return pass.findings, pass.notes, nil
}

// NewFix starts an empty fix.
func (p *Pass) NewFix() *Fix { return edit.NewChange(p.Program) }

// Report records a finding. One whose fix was refused becomes manual, for that reason. One that cannot matter in
// the shipped program becomes a note.
func (p *Pass) Report(f Finding) {
	// Here a rule's mistake is the rule's crash; in the engine it would end the run.
	if p.Program.FileAt(f.Node.Pos()) == nil ||
		f.Fix != nil && f.Fix.Err() == nil && slices.Contains(f.Fix.Files(), nil) {
		panic("it reported or edited code outside the module")
	}
	if why := p.CannotMatter(f.Node); why != "" {
		p.Note(f.Node, why)
		return
	}
	if f.Fix != nil && f.Fix.Err() != nil {
		f.Reason = f.Fix.Err().Error()
	}
	if f.Reason != "" {
		f.Fix, f.Plan = nil, ""
	}
	p.findings = append(p.findings, f)
}

// Note says why suspicious code is safe.
func (p *Pass) Note(n ast.Node, text string) {
	if p.Options.Verbose {
		p.notes = append(p.notes, Step{n, text})
	}
}
