package e2e

import (
	"go/ast"
	"path/filepath"
	"strings"
	"testing"

	"github.com/fixlife/fixlife/internal/engine"
	"github.com/fixlife/fixlife/internal/rule"
	"github.com/fixlife/fixlife/rewrites"
)

func TestPanicInOneRule(t *testing.T) {
	t.Parallel()
	always := func([]byte, rule.Options) bool { return true }
	for name, broken := range map[string]*rule.Rule{
		"matching":           {Candidate: always, Run: func(*rule.Pass) { panic("oops") }},
		"reporting no place": {Candidate: always, Run: func(p *rule.Pass) { p.Report(rule.Finding{Reason: "none"}) }},
		"editing no place": {Candidate: always, Run: func(p *rule.Pass) {
			fix := p.NewFix()
			fix.Remove(ast.NewIdent("nowhere"))
			p.Report(rule.Finding{Node: p.File.Syntax.Name, Fix: fix})
		}},
	} {
		t.Run(name, func(t *testing.T) {
			broken.Name = "broken"
			before := tree{"go.mod": goMod, "p/a.go": buggy}
			dir := before.unpack(t)
			result, err := engine.Apply(t.Context(), engine.Request{Dir: dir, Rules: append([]*rule.Rule{broken}, rewrites.All()...), Options: rule.DefaultOptions()})
			must(t, err)
			wantTree(t, dir, before.with("p/a.go", mended))
			if len(result.Problems) == 0 {
				t.Fatal("the crash was not reported")
			}
			// A problem that is not tolerated makes the command exit with 2.
			if p := result.Problems[0]; !strings.Contains(p.Message, "rule broken crashed") || p.Path != filepath.Join(dir, "p", "a.go") || p.Line == 0 || p.Tolerated {
				t.Errorf("the crash is reported as %+v", p)
			}
		})
	}
}
