// Package engine runs rules over a repository: it matches, plans the fixes in
// rounds, verifies them in memory and only then writes. It enforces the
// guarantees of docs/guarantees.md, so that no rule has to.
package engine

import "github.com/fixlife/fixlife/internal/rule"

// A Request says what to analyse, and how.
type Request struct {
	// Dir is the working directory, absolute and free of symbolic links.
	Dir string
	// LogicalDir, if set, is Dir as the user reached it. A go.work may lie above a symbolic link in it.
	LogicalDir string
	// Args are folders, patterns, import paths and files. None means "./...".
	Args []string
	Tags []string

	Rules []*rule.Rule
	// KnownRules names every rule that an ignore directive may name, on or off.
	KnownRules []string
	Options    rule.Options
	// AllowErrors lets fixes into packages that have type errors.
	AllowErrors bool
	// Tests reports findings in _test.go files too.
	Tests bool
	// Suggest fills in Finding.Suggestions, which costs one rendering for each fix.
	Suggest bool
	// Waits fills in Finding.Waits.
	Waits bool

	// Exclude, if set, names files that are neither reported nor edited.
	Exclude func(path string) bool
	// ExcludeRule, if set, names the files in which one rule is off.
	ExcludeRule func(rule, path string) bool
	// Keep, if set, is asked once about each finding, in order. One that it turns down is neither reported nor fixed.
	Keep func(Finding) bool
	// Goroutines, if set, counts those behind a finding. One with none is treated as if Keep had turned it down.
	Goroutines func(Finding) int
	// FilterKey must change whenever the answers of Exclude, ExcludeRule or Keep may: it is part of the cache's key.
	FilterKey string
	// Review, if set, is asked once about each fix that type-checks.
	Review func(Offer) Decision

	// Progress, if set, is called from any goroutine with each package that has been checked.
	Progress func(importPath string)
	// CacheDir is where results and types are kept between runs, or "" for nowhere.
	CacheDir string
	// Reference uses no outlines, and loads dependencies with packages.LoadAllSyntax, for tests to compare with.
	Reference bool
}
