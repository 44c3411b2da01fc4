package report

import (
	"strings"
	"testing"

	"github.com/fixlife/fixlife/internal/engine"
	"github.com/fixlife/fixlife/internal/linediff"
)

// reportOfFix has one finding, at line 2, with a fix of its file.
func reportOfFix(before, after string) *Report {
	f := sampleFinding()
	f.Suggestions = []engine.Suggestion{{Path: f.Path, Replacements: linediff.Replacements([]byte(before), []byte(after))}}
	r := reportOf(f)
	r.Edits = []engine.Edit{{Path: f.Path, Before: []byte(before), After: []byte(after)}}
	return r
}

func TestGitHubEscapes(t *testing.T) {
	f := sampleFinding()
	f.Path, f.Message = "/repo/a,b:100%.go", "50%\n::error::made up"
	out, _ := render(t, reportOf(f), "github")
	expect(t, out, "::warning file=a%2Cb%3A100%25.go,line=2,col=2,endColumn=9,title=fixlife sleep-context::50%25%0A::error::made up%0Afix: select on ctx\n")
}

func TestSARIFEscapesAndCountsUTF16(t *testing.T) {
	f := sampleFinding()
	f.Path, f.Message = "/repo/c:d/ü #1.go", "go func() {0} calls m[k](x)"
	f.Source = `f("é😀", bad)`
	f.Column = strings.Index(f.Source, "bad") + 1
	f.EndColumn = f.Column + len("bad")
	result := decode[sarifLog](t, reportOf(f), "sarif").Runs[0].Results[0]
	expect(t, result.Message.Text, `go func() {{0}} calls m\[k\](x)`+"\nfix: select on ctx")
	expect(t, result.Locations[0].Physical.Artifact.URI, "./c:d/%C3%BC%20%231.go")
	expect(t, result.Locations[0].Physical.Region, sarifRegion{StartLine: 2, StartColumn: 10, EndLine: 2, EndColumn: 13})
}

func TestSARIFFix(t *testing.T) {
	r := reportOfFix("a\nsleep()\nb\nend", "a\nwait()\nb\nEND")
	replacements := decode[sarifLog](t, r, "sarif").Runs[0].Results[0].Fixes[0].Changes[0].Replacements
	expect(t, replacements[0].Deleted, sarifRegion{StartLine: 2, StartColumn: 1, EndLine: 3, EndColumn: 1})
	expect(t, replacements[0].Inserted.Text, "wait()\n")
	expect(t, replacements[1].Deleted, sarifRegion{StartLine: 4, StartColumn: 1, EndLine: 4})
}

func TestFingerprintsSurviveMovesAndTellTwinsApart(t *testing.T) {
	first, moved := sampleFinding(), sampleFinding()
	moved.Line, moved.Source = 40, "\t\tsleep() // moved"
	issues := decode[[]gitlabIssue](t, reportOf(first, moved), "gitlab")
	if issues[0].Fingerprint == issues[1].Fingerprint {
		t.Error("twins share a fingerprint, so GitLab would show only one")
	}
	expect(t, decode[[]gitlabIssue](t, reportOf(moved), "gitlab")[0].Fingerprint, issues[0].Fingerprint)
}

func TestSARIFLeavesGitHubsFingerprintToItsAction(t *testing.T) {
	prints := decode[sarifLog](t, reportOf(sampleFinding()), "sarif").Runs[0].Results[0].Fingerprints
	if len(prints) != 1 || prints["fixlife/v1"] == "" {
		t.Errorf("got %v", prints)
	}
}

func TestSuggestionIsTheWholeFix(t *testing.T) {
	tests := map[string]struct {
		after       string
		first, last int
		text        string
	}{
		"replacement":       {"a\nwait()\nb\nc\n", 2, 2, "wait()"},
		"insertion above":   {"a\nx\nsleep()\nb\nc\n", 2, 2, "x\nsleep()"},
		"insertion below":   {"a\nsleep()\nb\nc\nx\n", 2, 4, "sleep()\nb\nc\nx"},
		"removal":           {"a\nb\nc\n", 2, 2, ""},
		"two places in one": {"A\nsleep()\nb\nC\n", 1, 4, "A\nsleep()\nb\nC"},
	}
	for name, test := range tests {
		t.Run(name, func(t *testing.T) {
			r := reportOfFix("a\nsleep()\nb\nc\n", test.after)
			suggestions := decode[rdResult](t, r, "rdjson").Diagnostics[0].Suggestions
			expect(t, len(suggestions), 1)
			expect(t, suggestions[0], rdSuggestion{rdRange{rdPosition{Line: test.first}, rdPosition{Line: test.last}}, test.text})
		})
	}
}

func TestNoSuggestionForPartOfAFix(t *testing.T) {
	r := reportOfFix("a\nsleep()\n", "a\nwait()\n")
	other := r.Findings[0].Suggestions[0]
	other.Path = "/repo/svc/b.go"
	r.Findings[0].Suggestions = append(r.Findings[0].Suggestions, other)
	r.Edits = append(r.Edits, engine.Edit{Path: other.Path, Before: r.Edits[0].Before})
	expect(t, len(decode[rdResult](t, r, "rdjson").Diagnostics[0].Suggestions), 0)
}

func TestNoSuggestionBeyondTheContextOfTheFinding(t *testing.T) {
	const before = "a\nsleep()\nb\nc\nd\ne\n"
	for changed, want := range map[string]int{"d\n": 1, "e\n": 0} {
		r := reportOfFix(before, strings.Replace(before, changed, "X\n", 1))
		expect(t, len(decode[rdResult](t, r, "rdjson").Diagnostics[0].Suggestions), want)
	}
}

func TestDotSharesNodes(t *testing.T) {
	first, second := sampleFinding(), sampleFinding()
	first.Trace = []engine.Step{{Place: engine.Place{Path: "/repo/svc/b.go", Line: 7}, Function: "spawn", Text: `sends &v on "c\n"`}}
	second.Line, second.Trace = 3, first.Trace
	out, _ := render(t, reportOf(first, second), "dot")
	expect(t, out, `digraph fixlife {
	node [shape=box, fontname="monospace"];
	n1 [label="a.go:2:2 poll\lsleep-context: it never ends\l", color=red];
	n2 [label="b.go:7 spawn\lsends &amp;v on \"c\\n\"\l"];
	n1 -> n2;
	n3 [label="a.go:3:2 poll\lsleep-context: it never ends\l", color=red];
	n3 -> n2;
}
`)
}
