package engine_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/fixlife/fixlife/internal/engine"
	"github.com/fixlife/fixlife/internal/rule"
)

func TestAFixThatDoesNotCompileIsDroppedAlone(t *testing.T) {
	t.Parallel()
	request := toyRequest(t, `
-- a.go --
package m

var a = one("to 1")
var b = one("to missing")
var c = one("to 3")
`)
	wantFindings(t, applyToys(t, request), "3 fixed", "4 manual to missing: the fix does not type-check: a.go: undefined: missing", "5 fixed")
	wantText(t, request, "var a = 1\nvar b = one(\"to missing\")\nvar c = 3\n")
}

func TestManyFixesThatDoNotCompileAreNotTriedOneByOne(t *testing.T) {
	t.Parallel()
	var functions strings.Builder
	var want []string
	for i := range 30 {
		fmt.Fprintf(&functions, "func a%d() int { return one(\"to missing%[1]d\") }\n", i)
		fmt.Fprintf(&functions, "func b%d() int { return one(\"to 1\") }\nfunc c%[1]d() int { return one(\"param\") }\nvar _ = c%[1]d()\n", i)
		want = append(want, fmt.Sprintf("%d manual to missing%d: the fix does not type-check: a.go: undefined: missing%[2]d", 4*i+2, i),
			fmt.Sprintf("%d fixed", 4*i+3),
			fmt.Sprintf("%d manual param: the fix does not type-check: a.go: not enough arguments in call to c%d", 4*i+4, i))
	}
	request := toyRequest(t, "-- a.go --\npackage m\n"+functions.String())
	var checks atomic.Int32
	request.Progress = func(string) { checks.Add(1) }
	wantFindings(t, applyToys(t, request), want...)
	if checks.Load() > 10 {
		t.Errorf("the package was checked %d times", checks.Load())
	}
}

func TestSuggestionsStopAtALimitAndTheFindingsDoNot(t *testing.T) {
	t.Parallel()
	const count = 60
	padding := "\t// " + strings.Repeat("x", 1000) + "\n"
	request := toyRequest(t, "-- a.go --\npackage m\n\nfunc f() {\n"+strings.Repeat(padding+"\t_ = one(\"to 1\")\n", count)+"}\n")
	request.Suggest = true
	result, err := engine.Plan(t.Context(), request)
	if err != nil || len(result.Findings) != count || len(result.Warnings) != 1 {
		t.Fatalf("got %v, %d findings and the warnings %v", err, len(result.Findings), result.Warnings)
	}
	if got := result.Findings[1].Suggestions[0].Replacements; len(got) != 1 || got[0].Line != 7 || got[0].Text != "\t_ = 1\n" {
		t.Errorf("the second finding suggests %+v", got)
	}
	if last := result.Findings[count-1]; last.Suggestions != nil || last.Status != engine.Fixable {
		t.Errorf("the last finding is %+v", last)
	}
}

func TestFixesThatClashOnlyTogether(t *testing.T) {
	t.Parallel()
	request := toyRequest(t, `
-- a.go --
package m

func f() {
	_ = one("above const x = 1")
	_ = one("above const x = 2")
}
`)
	wantFindings(t, applyToys(t, request), "4 fixed", "6 manual above const x = 2: the fix does not type-check")
}

func TestOverlappingFixesLandInOneRun(t *testing.T) {
	t.Parallel()
	request := toyRequest(t, `
-- a.go --
package m

func f() int {
	_ = two("to 2")
	return one("unwrap", one("unwrap", two("to 7")))
}
`)
	wantFindings(t, applyToys(t, request), "4 fixed", "5 fixed", "5 fixed", "5 fixed")
	wantText(t, request, "\t_ = 2\n\treturn 7\n")
	if again := applyToys(t, request); len(again.Findings)+len(again.Edits) > 0 {
		t.Errorf("a second run found %v", again.Findings)
	}
}

func TestTestsAndImportersAreChecked(t *testing.T) {
	t.Parallel()
	request := toyRequest(t, `
-- a.go --
package m

func Imported() int { return one("param") }

func Tested() int { return one("param") }

func TestedElsewhere() int { return one("param") }

func unused() int { return one("param") }
-- a_test.go --
package m

var _ = Tested()
-- user/user.go --
package user

import "example.com/m"

var _ = m.Imported()
-- other/other.go --
package other
-- other/other_test.go --
package other

import "example.com/m"

var _ = m.TestedElsewhere()
`)
	const broken = " manual param: the fix does not type-check: "
	wantFindings(t, applyToys(t, request), "3"+broken+"user/user.go", "5"+broken+"a_test.go", "7"+broken+"other/other_test.go", "9 fixed")
}

const shifting = `
-- a.go --
package m

func f() {
	_ = one("above _ = two(\"to 5\")")
	_ = one("manual")
}
`

func TestADryRunCitesTheFilesAsTheyAre(t *testing.T) {
	t.Parallel()
	request := toyRequest(t, shifting)
	result, err := engine.Plan(t.Context(), request)
	if err != nil {
		t.Fatal(err)
	}
	wantFindings(t, result, "4 fixable", "4 fixable", "5 manual")
	wantText(t, request, `_ = one("above`)
}

func TestApplyCitesWhatIsLeftInTheWrittenFile(t *testing.T) {
	t.Parallel()
	request := toyRequest(t, shifting)
	wantFindings(t, applyToys(t, request), "4 fixed", "4 fixed", "6 manual")
	wantText(t, request, "\t_ = 5\n\t_ = 0\n")
}

func TestAFixThatNeverSettlesWritesNothing(t *testing.T) {
	t.Parallel()
	request := toyRequest(t, "-- a.go --\npackage m\n\nvar a = one(\"to 1\")\n")
	request.Rules[0].Run = func(pass *rule.Pass) {
		last, fix := pass.File.Syntax.Decls[len(pass.File.Syntax.Decls)-1], pass.NewFix()
		fix.InsertAfter(last, "var _ int")
		pass.Report(rule.Finding{Node: last, Fix: fix})
	}
	result := applyToys(t, request)
	if len(result.Edits) > 0 || len(result.Problems) != 1 || filepath.Base(result.Problems[0].Path) != "a.go" {
		t.Errorf("%d edits, problems %v", len(result.Edits), result.Problems)
	}
	wantFindings(t, result, "3 fixable")
}

func TestFixesBeyondTheRoundLimitWaitForTheNextRun(t *testing.T) {
	t.Parallel()
	const nested = 202
	request := toyRequest(t, "-- a.go --\npackage m\n\nvar a = "+strings.Repeat(`one("unwrap", `, nested)+"7"+strings.Repeat(")", nested)+
		"\n-- b.go --\npackage m\n\nvar b = two(\"to 2\")\n")
	result := applyToys(t, request)
	counts := map[engine.Status]int{}
	for _, f := range result.Findings {
		counts[f.Status]++
	}
	if counts[engine.Fixed] != 201 || counts[engine.Manual] != 2 || len(result.Warnings) != 1 || filepath.Base(result.Warnings[0].Path) != "a.go" {
		t.Errorf("findings %v, warnings %v", counts, result.Warnings)
	}
	applyToys(t, request)
	wantText(t, request, "var a = 7\n")
}

func TestPackagesWithErrors(t *testing.T) {
	t.Parallel()
	const archive = `
-- a.go --
package m

var unknown = missing()
var a = one("to 1")
var b = one("to 2", unknown)
var c = one("to alsoMissing")
`
	strict := applyToys(t, toyRequest(t, archive))
	wantFindings(t, strict, "4 manual to 1: package m has errors", "5 manual", "6 manual")
	if len(strict.Problems) != 1 || strict.Problems[0].Tolerated || strict.Problems[0].Line != 3 {
		t.Errorf("problems %v", strict.Problems)
	}

	request := toyRequest(t, archive)
	request.AllowErrors = true
	lenient := applyToys(t, request)
	wantFindings(t, lenient, "4 fixed", "5 manual to 2: the type of unknown is unknown", "6 manual to alsoMissing: the fix does not type-check")
	if len(lenient.Problems) != 1 || !lenient.Problems[0].Tolerated {
		t.Errorf("problems %v", lenient.Problems)
	}
}

func TestFilesThatAreNotReported(t *testing.T) {
	t.Parallel()
	request := toyRequest(t, `
-- generated.go --
// Code generated by a tool. DO NOT EDIT.

package m

var a = one("to 1")
-- excluded.go --
package m

var b = one("to 2")
-- a_test.go --
package m

var c = one("to 3")
`)
	request.Exclude = func(path string) bool { return filepath.Base(path) == "excluded.go" }
	wantFindings(t, applyToys(t, request))
	request.Tests = true
	wantFindings(t, applyToys(t, request), "3 fixed to 3")
}

func TestGinkgoSuitesCountAsTests(t *testing.T) {
	t.Parallel()
	request := toyRequest(t, `
-- suite.go --
package m

import _ "github.com/onsi/ginkgo/v2"

var a = one("manual")
`)
	wantFindings(t, applyToys(t, request))
	request.Tests = true
	wantFindings(t, applyToys(t, request), "5 manual")
}

func TestKeepAndReviewAreAskedOnce(t *testing.T) {
	t.Parallel()
	request := toyRequest(t, `
-- a.go --
package m

func f() {
	_ = one("to 1")
	_ = one("to 2")
	_ = two("to 3")
}
`)
	var asked []string
	request.Keep = func(f engine.Finding) bool {
		asked = append(asked, "keep "+f.Message)
		return f.Message != "to 1"
	}
	request.Review = func(offer engine.Offer) engine.Decision {
		asked = append(asked, "approve "+offer.Findings[0].Message)
		return engine.Decision{Take: strings.Contains(string(offer.Edits[0].After), "_ = 3")}
	}
	wantFindings(t, applyToys(t, request), "5 fixable to 2", "6 fixed to 3")
	wantText(t, request, "\t_ = one(\"to 1\")\n\t_ = one(\"to 2\")\n\t_ = 3\n")
	if got, want := strings.Join(asked, ", "), "keep to 1, keep to 2, keep to 3, approve to 2, approve to 3"; got != want {
		t.Errorf("asked %s, want %s", got, want)
	}
}

func TestACallerThatAppearsDuringTheRunStopsTheWrite(t *testing.T) {
	t.Parallel()
	request := toyRequest(t, "-- a.go --\npackage m\n\nfunc f() int { return one(\"param\") }\n")
	request.Review = func(engine.Offer) engine.Decision {
		err := os.WriteFile(filepath.Join(request.Dir, "b.go"), []byte("package m\n\nvar _ = f()\n"), 0o600)
		return engine.Decision{Take: err == nil}
	}
	result := applyToys(t, request)
	if len(result.Problems) != 1 || !strings.Contains(result.Problems[0].Message, "b.go changed while fixlife was running") {
		t.Errorf("problems %v", result.Problems)
	}
	wantText(t, request, "func f() int")
}

func TestIgnoreDirectives(t *testing.T) {
	t.Parallel()
	request := toyRequest(t, `
-- a.go --
package m

// f is covered whole.
//
//fixlife:ignore one,two deliberate
func f() {
	_ = one("manual") + two("manual")
}

func g() {
	_ = one("manual") //fixlife:ignore one deliberate
	//fixlife:ignore one deliberate
	if true {
		_ = one("manual") + two("manual")
	}
	_ = one("manual") //fixlife:ignore one
	_ = 0             //fixlife:ignore three misspelt
	_ = 0             //fixlife:ignore off cannot tell
	//fixlife:ignore one nothing follows in this block
}

var _ = one("manual")
`)
	wantFindings(t, applyToys(t, request),
		"14 manual manual", "16 manual manual", "16 manual the directive gives no reason",
		`17 manual the directive names the unknown rule "three"`, "19 manual the directive is stale", "22 manual manual")
}

func TestAnInterruptEndsTheRuleUnderWay(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	request := toyRequest(t, "-- a.go --\npackage m\n\nvar _ = one(\"manual\")\n")
	finished := false
	request.Rules[0].Run = func(pass *rule.Pass) {
		cancel()
		for range 1 << 20 {
			pass.FileOf(pass.File.Syntax)
		}
		finished = true
	}
	result, err := engine.Plan(ctx, request)
	if finished || !errors.Is(err, context.Canceled) || len(result.Problems) > 0 {
		t.Errorf("the rule finished: %v; the error is %v, and the problems are %v", finished, err, result.Problems)
	}
}
