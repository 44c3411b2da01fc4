package main

import (
	"bytes"
	"fmt"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/mod/modfile"

	"github.com/fixlife/fixlife/internal/config"
	"github.com/fixlife/fixlife/internal/engine"
	"github.com/fixlife/fixlife/internal/load/layout"
	"github.com/fixlife/fixlife/internal/report"
	"github.com/fixlife/fixlife/internal/rule"
	"github.com/fixlife/fixlife/rewrites"
)

// A baselineFile is a baseline as it was read.
type baselineFile struct {
	path    string
	entries config.Baseline
}

func readBaseline(path string) (*baselineFile, error) {
	entries, err := config.ReadBaseline(path)
	return &baselineFile{path, entries}, err
}

// account counts the findings that the baseline hides, and names or drops its entries that match nothing.
func (b *baselineFile) account(r *report.Report, targets []*layout.Target, prune bool) error {
	unmatched, hidden := maps.Clone(b.entries), 0
	for _, f := range r.Hidden {
		if unmatched.Take(siteOf(f)) {
			hidden++
		}
	}
	for _, f := range r.Findings {
		unmatched.Take(siteOf(f))
	}
	maps.DeleteFunc(unmatched, func(site config.Site, count int) bool {
		return count == 0 || !wasSought(site, r, targets)
	})
	if prune && len(unmatched) > 0 {
		if r.Failed() {
			return fmt.Errorf("%s was not pruned, as the run is incomplete; mend the errors, or add --allow-errors",
				b.path)
		}
		for site, count := range unmatched {
			if b.entries[site] -= count; b.entries[site] == 0 {
				delete(b.entries, site)
			}
		}
		if err := b.entries.Write(b.path); err != nil {
			return err
		}
	}
	r.Baseline = &report.Baseline{Path: b.path, Hidden: hidden, Pruned: prune}
	for _, site := range unmatched.Sites() {
		r.Baseline.Unmatched = append(r.Baseline.Unmatched, report.BaselineEntry(site))
	}
	return nil
}

// wasSought reports whether the run would have found a bug at the site: its rule ran over all of its package.
func wasSought(site config.Site, r *report.Report, targets []*layout.Target) bool {
	if isOff(site.Rule, r) {
		return false
	}
	var home layout.Module
	var target *layout.Target
	for _, t := range targets {
		for _, m := range t.Modules {
			if strings.HasPrefix(site.Package+"/", m.Path+"/") && len(m.Path) > len(home.Path) {
				home, target = m, t
			}
		}
	}
	dir := filepath.Join(home.Dir, strings.TrimPrefix(site.Package, home.Path))
	if target == nil || !target.SelectsPackage(dir) || layout.FindUpward(dir, "go.mod") != home.Dir {
		return false
	}
	// An entry may be for another platform's file.
	function := []byte(site.Function[strings.LastIndex(site.Function, ".")+1:])
	return !slices.ContainsFunc(r.Problems, func(p engine.Problem) bool {
		return p.Package == "" || p.Package == site.Package
	}) &&
		!slices.ContainsFunc(r.LeftOut, func(path string) bool {
			if filepath.Dir(path) != dir {
				return false
			}
			text, err := os.ReadFile(path)
			return err != nil || bytes.Contains(text, function)
		})
}

// isOff reports whether a rule did not run. Whether a directive is stale depends on every rule.
func isOff(name string, r *report.Report) bool {
	if name == engine.DirectiveRule {
		return len(r.Rules) < len(rewrites.All())
	}
	return !slices.Contains(rule.Names(r.Rules), name)
}

// writeBaseline records the findings, and keeps what the file holds for the rules that did not run.
func writeBaseline(name string, r *report.Report) error {
	if r.Failed() {
		return fmt.Errorf("%s was not written, as it would miss findings; mend the errors, or add --allow-errors", name)
	}
	path, baseline := resolve(r.Dir, name), config.Baseline{}
	for _, f := range r.Findings {
		baseline[siteOf(f)]++
	}
	if info, err := os.Stat(path); err == nil && info.Size() > 0 && len(r.Rules) < len(rewrites.All()) {
		old, err := config.ReadBaseline(path)
		if err != nil {
			return fmt.Errorf("the entries of the rules that are off cannot be kept, so delete the file to start afresh: %w", err)
		}
		for site, count := range old {
			if isOff(site.Rule, r) {
				baseline[site] = max(baseline[site], count)
			}
		}
	}
	if err := baseline.Write(path); err != nil {
		return err
	}
	r.Remarks = append(r.Remarks, fmt.Sprintf("Wrote %s; with --baseline %[1]s, only new findings are reported.", name))
	return nil
}

func siteOf(f engine.Finding) config.Site {
	return config.Site{
		Package: importPath(filepath.Dir(f.Path)), Function: f.Function, Rule: f.Rule, Code: report.Code(f),
	}
}

// importPath names a folder in a way that depends on neither the working directory nor the place of the clone.
func importPath(dir string) string {
	if text, err := os.ReadFile(filepath.Join(dir, "go.mod")); err == nil {
		return modfile.ModulePath(text)
	}
	if parent := filepath.Dir(dir); parent != dir {
		return path.Join(importPath(parent), filepath.Base(dir))
	}
	return ""
}
