package engine_test

import (
	"fmt"
	"go/ast"
	"slices"
	"strings"
	"testing"

	"github.com/fixlife/fixlife/internal/analysis/index"
	"github.com/fixlife/fixlife/internal/engine"
	"github.com/fixlife/fixlife/internal/rule"
)

// TestRuleSeesAsFarFromOneFileAsFromAll follows calls through packages that are first checked from their outlines.
func TestRuleSeesAsFarFromOneFileAsFromAll(t *testing.T) {
	for _, depth := range []int{3, 40} {
		p := newCacheProbe(t)
		var archive strings.Builder
		for i := range 300 {
			fmt.Fprintf(&archive, "-- m/c/file%d.go --\npackage c\n", i)
		}
		for i := range depth {
			fmt.Fprintf(&archive, "-- m/p%d/p.go --\npackage p\nimport next \"example.com/m/p%d\"\nfunc Call() { next.Call() }\n", i, i+1)
		}
		fmt.Fprintf(&archive, "-- m/p%d/p.go --\npackage p\nfunc Call() {}\n", depth)
		p.write(archive.String())

		passes, kept := 0, 0
		p.request.Args, p.request.Options.Verbose = []string{"p0/p.go"}, true
		p.request.Keep = func(engine.Finding) bool { kept++; return true }
		p.request.Rules = []*rule.Rule{{Name: "depth", Candidate: rule.Mentions("Call"), Run: func(pass *rule.Pass) {
			passes++
			first := slices.Collect(index.All[*ast.CallExpr](pass.File.Syntax))[0]
			pass.Note(first, "it starts here")
			reached := 0
			for calls := []*ast.CallExpr{first}; len(calls) > 0 && pass.Called(calls[0]) != nil; reached++ {
				calls = slices.Collect(index.All[*ast.CallExpr](pass.Called(calls[0]).Body))
			}
			pass.Report(rule.Finding{Node: first, Message: fmt.Sprint(reached), Reason: "it is a probe"})
		}}}
		result, err := engine.Plan(t.Context(), p.request)
		if err != nil {
			t.Fatal(err)
		}
		if len(result.Findings) != 1 || result.Findings[0].Message != fmt.Sprint(depth) || len(result.Notes) != 1 || kept != 1 {
			t.Errorf("depth %d: Keep was asked %d times about %+v", depth, kept, result)
		}
		if passes < 2 || passes > 10 {
			t.Errorf("depth %d: the rule ran %d times", depth, passes)
		}

		passes = 0
		p.write("-- m/p0/more.go --\npackage p\n")
		again, err := engine.Plan(t.Context(), p.request)
		if err != nil || len(again.Findings) != 1 || again.Findings[0].Message != fmt.Sprint(depth) || passes != 1 {
			t.Errorf("depth %d: after an edit the rule ran %d times, and gave %+v, %v", depth, passes, again, err)
		}
	}
}
