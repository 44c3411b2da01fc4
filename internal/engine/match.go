package engine

import (
	"fmt"
	"go/ast"
	"slices"
	"strings"

	"github.com/fixlife/fixlife/internal/directive"
	"github.com/fixlife/fixlife/internal/refactor"
	"github.com/fixlife/fixlife/internal/rule"
	"github.com/fixlife/fixlife/internal/source"
)

// A site is a finding in the present round's text.
type site struct {
	Finding

	node  ast.Node
	fix   *rule.Fix
	entry *entry
}

// match runs the rules over the files, and returns their findings rule by rule.
// It starts again whenever they asked about code that the snapshot had only in outline.
func (r *run) match(paths []string) []*site {
	paths = slices.DeleteFunc(slices.Clone(paths), func(path string) bool {
		return !r.candidates.some(path, r.snapshot.Text(path))
	})
	for before := r.result; ; r.result = before {
		sites := r.matchOnce(paths)
		wider := r.snapshot.Widened()
		if wider == nil {
			return sites
		}
		r.snapshot = wider
	}
}

func (r *run) matchOnce(paths []string) []*site {
	analysis := r.Options.Analyse(r.snapshot)
	analysis.Interrupted = r.ctx.Done()
	var sites []*site
	for _, file := range r.snapshot.Files(paths) {
		if !file.Generated && (r.Tests || !holdsSpecs(file)) && r.ctx.Err() == nil {
			sites = append(sites, r.matchFile(analysis, file)...)
		}
	}
	order := func(s *site) int {
		return slices.IndexFunc(r.Rules, func(each *rule.Rule) bool { return each.Name == s.Rule })
	}
	slices.SortStableFunc(sites, func(a, b *site) int { return order(a) - order(b) })
	return sites
}

// holdsSpecs reports whether a file is test code for Ginkgo, whose end-to-end suites often lack the _test.go suffix.
func holdsSpecs(file *source.File) bool {
	return slices.ContainsFunc(file.Syntax.Imports, func(spec *ast.ImportSpec) bool {
		return strings.HasPrefix(spec.Path.Value, `"github.com/onsi/ginkgo`) ||
			strings.HasPrefix(spec.Path.Value, `"github.com/onsi/gomega`)
	})
}

func (r *run) matchFile(analysis *refactor.Analysis, file *source.File) []*site {
	directives := directive.In(file)
	used := map[*directive.Directive]bool{}
	complete := len(file.Pkg.Errors) == 0
	var sites []*site
	for _, each := range r.Rules {
		if !r.candidates.holds(each, file.Path, file.Text) {
			continue
		}
		findings, notes, err := each.Check(analysis, file, r.Options)
		if r.ctx.Err() != nil {
			return nil
		}
		if err != nil {
			at := r.snapshot.FileSet().PositionFor(analysis.Visiting, false)
			r.problem(Problem{
				Package: r.snapshot.PackageOf(file.Path), Path: at.Filename, Line: at.Line,
				Column: at.Column, Message: err.Error(),
			})
			complete = false
		}
		for _, f := range Unsilenced(each.Name, findings, directives, used) {
			s := newSite(analysis, each.Name, f)
			if sites = append(sites, s); r.Waits {
				s.Waits = waitsOf(analysis, each.Strands, f)
			}
		}
		for _, note := range notes {
			if r.round == 0 {
				r.result.Notes = append(r.result.Notes, Note{Step: newStep(analysis, note), Rule: each.Name})
			}
		}
	}
	for _, d := range directives {
		if message, advice := r.judge(d, file.Path, used[d] || !complete); message != "" {
			finding := Finding{Place: placeOf(analysis,
				d.Comment), Rule: DirectiveRule, Message: message, Status: Manual, Reason: advice}
			sites = append(sites, &site{Finding: finding, node: d.Comment})
		}
	}
	return sites
}

// Unsilenced drops the findings that a directive covers, and notes those directives in used.
// A finding that shares its fix with a dropped one becomes manual.
func Unsilenced(
	name string, findings []rule.Finding, directives []*directive.Directive, used map[*directive.Directive]bool,
) []rule.Finding {
	withheld := map[*rule.Fix]bool{}
	findings = slices.DeleteFunc(findings, func(f rule.Finding) (silenced bool) {
		for _, d := range directives {
			if d.Silences(name, f.Node.Pos()) {
				used[d], withheld[f.Fix], silenced = true, true, true
			}
		}
		return silenced
	})
	for i, f := range findings {
		if f.Fix != nil && withheld[f.Fix] {
			findings[i].Fix, findings[i].Plan = nil, ""
			findings[i].Reason = "its fix also changes code that an ignore directive covers; ignore both places or neither"
		}
	}
	return findings
}

// judge says what is wrong with a directive and what to do about it, or returns "".
func (r *run) judge(d *directive.Directive, path string, needed bool) (message, advice string) {
	if d.Nolint {
		return "", "" // nolintlint judges these
	}
	if len(d.Rules) == 0 {
		return "the directive names no rule, so it silences nothing", "write //fixlife:ignore RULE reason"
	}
	for _, name := range d.Rules {
		if !slices.Contains(r.KnownRules, name) {
			return fmt.Sprintf("the directive names the unknown rule %q", name),
				"choose from " + strings.Join(r.KnownRules, ", ")
		}
		// A rule that is off might have needed it.
		needed = needed || r.excludesRule(name, path) ||
			!slices.ContainsFunc(r.Rules, func(each *rule.Rule) bool { return each.Name == name })
	}
	switch {
	case d.Reason == "":
		return "the directive gives no reason, so it silences nothing", "say after the rule's name why the code is right"
	case !needed:
		return "the directive is stale: " + strings.Join(d.Rules, ", ") + " finds nothing here", "delete it"
	}
	return "", ""
}

func newSite(analysis *refactor.Analysis, name string, f rule.Finding) *site {
	s := &site{node: f.Node, fix: f.Fix, Finding: Finding{
		Place: placeOf(analysis, f.Node), Rule: name, Function: analysis.FuncName(f.Node),
		Message: f.Message, Status: Manual, Reason: f.Reason,
	}}
	for _, step := range f.Trace {
		s.Trace = append(s.Trace, newStep(analysis, step))
	}
	if f.Fix != nil {
		s.Status, s.Plan = Fixable, f.Plan
		for _, file := range f.Fix.Files() {
			s.Files = append(s.Files, file.Path)
		}
	}
	return s
}

func newStep(analysis *refactor.Analysis, step rule.Step) Step {
	return Step{Place: placeOf(analysis, step.Node), Function: analysis.FuncName(step.Node), Text: step.Text}
}
