// Package analyzer offers fixlife's rules as go/analysis analyzers, for go vet,
// golangci-lint and other drivers.
//
// A driver shows an analyzer one package at a time. So a finding comes with a
// fix only if that edits a single file and the rule needed nothing from the
// rest of the module; the fixlife command makes the other fixes.
package analyzer

import (
	"fmt"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"golang.org/x/tools/go/analysis"

	"github.com/fixlife/fixlife/internal/config"
	"github.com/fixlife/fixlife/internal/directive"
	"github.com/fixlife/fixlife/internal/engine"
	"github.com/fixlife/fixlife/internal/rule"
	"github.com/fixlife/fixlife/internal/source"
	"github.com/fixlife/fixlife/rewrites"
)

// diagnostics holds a package's findings by rule.
type diagnostics map[string][]analysis.Diagnostic

// All returns one analyzer for each rule, named as the rule is but without
// dashes. They obey ignore directives and the nearest .fixlife.yaml above each package.
func All() []*analysis.Analyzer {
	// One run of all the rules is the only place to see that two fixes clash.
	shared := &analysis.Analyzer{
		Name:       "fixlife",
		Doc:        "run fixlife's rules for the analyzers that report their findings",
		ResultType: reflect.TypeFor[diagnostics](),
		Run:        func(pass *analysis.Pass) (any, error) { return diagnose(pass) },
	}
	var analyzers []*analysis.Analyzer
	for _, r := range rewrites.All() {
		analyzers = append(analyzers, &analysis.Analyzer{
			Name:     strings.ReplaceAll(r.Name, "-", ""),
			Doc:      r.Summary + "\n\n" + r.Doc,
			Requires: []*analysis.Analyzer{shared},
			Run: func(pass *analysis.Pass) (any, error) {
				for _, d := range pass.ResultOf[shared].(diagnostics)[r.Name] {
					pass.Report(d)
				}
				return nil, nil
			},
		})
	}
	return analyzers
}

func diagnose(pass *analysis.Pass) (diagnostics, error) {
	prog, err := newProgram(pass)
	if err != nil {
		return nil, err
	}
	found := diagnostics{}
	for _, file := range prog.pkg.Files {
		if file.Generated {
			continue
		}
		settings, err := prog.settings(file)
		if err != nil {
			return nil, err
		}
		if file.Test && !settings.Tests || settings.Excludes(file.Path) {
			continue
		}
		if err := diagnoseFile(prog, file, settings, found); err != nil {
			return nil, err
		}
	}
	return found, nil
}

func (p *program) settings(file *source.File) (_ *config.Config, err error) {
	if p.config == nil {
		p.config, err = config.Find(filepath.Dir(file.Path), rule.Names(rewrites.All()))
	}
	return p.config, err
}

func diagnoseFile(prog *program, file *source.File, settings *config.Config, found diagnostics) error {
	// golangci-lint obeys //nolint itself, and calls one unused if it gets no finding to drop.
	directives := slices.DeleteFunc(directive.In(file), func(d *directive.Directive) bool { return d.Nolint })
	for _, r := range settings.Rules(rewrites.All(), nil, nil) {
		if settings.ExcludesRule(r.Name, file.Path) || r.BelowGo != "" && file.GoAtLeast(r.BelowGo) ||
			!r.Candidate(file.Text, settings.Options) {
			continue
		}
		// A graph remembers its answers, which would hide from prog what this rule asks.
		prog.askedBeyond = false
		findings, _, err := r.Check(settings.Options.Analyse(prog), file, settings.Options)
		if err != nil {
			return fmt.Errorf("%s: %w", file.Path, err)
		}
		for _, f := range engine.Unsilenced(r.Name, findings, directives, map[*directive.Directive]bool{}) {
			found[r.Name] = append(found[r.Name], prog.diagnostic(r.Name, file, f))
		}
	}
	return nil
}

// diagnostic leaves the trace out, because golangci-lint would report each step as an issue of its own.
func (p *program) diagnostic(name string, file *source.File, f rule.Finding) analysis.Diagnostic {
	d := analysis.Diagnostic{Pos: f.Node.Pos(), End: f.Node.End(), Category: name}
	advice := `run "fixlife apply", which sees the whole module, for the fix or the reason why there is none`
	switch {
	case p.askedBeyond:
	case f.Fix == nil:
		advice = "manual: " + f.Reason
	default:
		if edits := p.offers.add(file, f.Fix); edits != nil {
			advice = "fix: " + f.Plan
			d.SuggestedFixes = []analysis.SuggestedFix{{Message: f.Plan, TextEdits: edits}}
		}
	}
	d.Message = fmt.Sprintf("%s; %s (%s)", f.Message, advice, name)
	return d
}
