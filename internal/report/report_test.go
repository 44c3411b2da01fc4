package report

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/fixlife/fixlife/internal/engine"
)

func sampleFinding() engine.Finding {
	return engine.Finding{
		Place: engine.Place{Path: "/repo/svc/a.go", Line: 2, Column: 2, EndLine: 2, EndColumn: 9, Source: "\tsleep()"},
		Rule:  "sleep-context", Function: "poll", Message: "it never ends", Status: engine.Fixable, Plan: "select on ctx",
	}
}

func reportOf(findings ...engine.Finding) *Report {
	return &Report{Result: &engine.Result{Findings: findings, Analysed: 1}, Dir: "/repo/svc", StartDir: "/repo/svc", Root: "/repo"}
}

func render(t *testing.T, r *Report, format string) (stdout, stderr string) {
	t.Helper()
	var out, errs strings.Builder
	if err := r.Write(format, Stream{Writer: &out}, Stream{Writer: &errs}); err != nil {
		t.Fatal(err)
	}
	return out.String(), errs.String()
}

func decode[T any](t *testing.T, r *Report, format string) (value T) {
	t.Helper()
	out, _ := render(t, r, format)
	if err := json.Unmarshal([]byte(out), &value); err != nil {
		t.Fatal(err)
	}
	return value
}

func expect[T comparable](t *testing.T, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("got:\n%+v\nwant:\n%+v", got, want)
	}
}

func TestText(t *testing.T) {
	f := sampleFinding()
	f.Files = []string{f.Path, "/repo/main.go"}
	f.Trace = []engine.Step{{Place: engine.Place{Path: "/repo/svc/b.go", Line: 7, Column: 3}, Text: "started here"}}
	out, _ := render(t, reportOf(f), Text)
	expect(t, out, `a.go:2:2: sleep-context: it never ends
      2 | sleep()
  via b.go:7:3: started here
  fix: select on ctx
  also edits: ../main.go

`)
}

func TestTextGroupsLikeFindings(t *testing.T) {
	var findings []engine.Finding
	for i, reason := range []string{"many", "pair", "many", "pair", "many"} {
		f := sampleFinding()
		f.Line, f.Source, f.Status, f.Reason = i+1, "", engine.Manual, reason
		findings = append(findings, f)
	}
	out, summary := render(t, reportOf(findings...), Text)
	expect(t, out, `a.go:1:2: sleep-context: it never ends
  manual: many
  the same in 2 more places:
    a.go:3:2 poll
    a.go:5:2 poll

a.go:2:2: sleep-context: it never ends
  manual: pair

a.go:4:2: sleep-context: it never ends
  manual: pair

`)
	expect(t, summary, "Checked 1 file: 5 findings (5 manual).\n")
}

func TestTextGroupsFindingsThatDifferInFunctionAndCitedPlace(t *testing.T) {
	var findings []engine.Finding
	for i, function := range []string{"pods", "jobs", "Store.nodes"} {
		f := sampleFinding()
		f.Line, f.Source, f.Function, f.Status = i+1, "", function, engine.Manual
		f.Reason = fmt.Sprintf("%s is used as a value at svc/b.go:%d; wrap it", function, 10+i)
		findings = append(findings, f)
	}
	out, _ := render(t, reportOf(findings...), Text)
	expect(t, out, `a.go:1:2: sleep-context: it never ends
  manual: pods is used as a value at svc/b.go:10; wrap it
  the same in 2 more places:
    a.go:2:2 jobs (see svc/b.go:11)
    a.go:3:2 Store.nodes (see svc/b.go:12)

`)
}

func TestNoFormatPassesControlCharacters(t *testing.T) {
	const nasty = "x\x1b[2J\r\a\x7f\u009b\u202e\xff"
	f := sampleFinding()
	f.Path, f.Source, f.Function, f.Message, f.Plan = "/repo/"+nasty, nasty, nasty, nasty, nasty
	f.Trace, f.Files = []engine.Step{{Place: f.Place, Text: nasty}}, []string{"/other/" + nasty}
	r := reportOf(f)
	r.Notes = []engine.Note{{Step: f.Trace[0]}}
	r.Problems = []engine.Problem{{Package: nasty, Path: f.Path, Message: nasty}}
	r.Recovered, r.Remarks = []string{nasty}, []string{nasty}
	for _, format := range Formats() {
		out, errs := render(t, r, format)
		for _, raw := range []string{"\x1b", "\r", "\a", "\x7f", "\u009b", "\u202e", "\xff"} {
			if strings.Contains(out+errs, raw) {
				t.Errorf("%s prints %q raw", format, raw)
			}
		}
	}
	// Escaping loses nothing that JSON can hold.
	expect(t, decode[jsonReport](t, r, "json").Findings[0].Message, strings.ToValidUTF8(nasty, "\uFFFD"))
}

func TestDiffIsExactUnlessOnTerminal(t *testing.T) {
	r := reportOf()
	r.Mode = DryRun
	r.Edits = []engine.Edit{{Path: "/repo/svc/a.go", Before: []byte("-- old\r\n"), After: []byte("\x1b[2J\r\n")}}
	out, _ := render(t, r, Text)
	expect(t, out, Diff("svc/a.go", r.Edits[0].Before, r.Edits[0].After))

	var screen strings.Builder
	if err := r.Preview(Stream{Writer: &screen, Terminal: true, Colour: true}, engine.Offer{Edits: r.Edits}, true); err != nil {
		t.Fatal(err)
	}
	if want := "\x1b[31m--- old\x1b[0m\n\x1b[32m+\\x1b[2J\x1b[0m\n"; !strings.HasSuffix(screen.String(), want) {
		t.Errorf("got %q, want it to end in %q", screen.String(), want)
	}
}

func TestDiffThatLeavesTheFolder(t *testing.T) {
	r := reportOf()
	r.Mode = DryRun
	r.Edits = []engine.Edit{{Path: "/repo/main.go", Before: []byte("a\n"), After: []byte("b\n")}}
	if _, summary := render(t, r, Text); !strings.Contains(summary, "at the top of the repository") {
		t.Errorf("no warning that git apply would skip main.go:\n%s", summary)
	}
	r.Root = r.Dir
	out, summary := render(t, r, Text)
	if !strings.HasPrefix(out, "diff --git a/main.go ") {
		t.Errorf("git apply refuses a name with \"..\":\n%s", out)
	}
	if !strings.Contains(summary, "names start at ..: run git apply in that folder") {
		t.Errorf("outside a repository, nothing says where the diff applies:\n%s", summary)
	}
	r.StartDir, r.Edits[0].Path = "/repo", "/repo/svc/a.go"
	if _, summary := render(t, r, Text); !strings.Contains(summary, "names start at svc: ") {
		t.Errorf("with -C, nothing says where the diff applies:\n%s", summary)
	}
}

func TestNoFormatPassesARunnersCommands(t *testing.T) {
	const quoted = "::error::one\n \u00a0::error::two ##[error]three ##vso[task.complete]"
	f := sampleFinding()
	f.Path, f.Source, f.Message, f.Plan = "/repo/svc/::error::a.go", quoted, quoted, quoted
	r := reportOf(f)
	r.Problems, r.Warnings = []engine.Problem{{Message: quoted}}, []engine.Warning{{Message: quoted}}
	for _, format := range Formats() {
		out, errs := render(t, r, format)
		for line := range strings.Lines(out + errs) {
			ours := format == "github" && strings.Contains(line, "title=fixlife")
			if strings.HasPrefix(strings.TrimSpace(line), "::") && !ours || strings.Contains(line, "##[") || strings.Contains(line, "##vso[") {
				t.Errorf("%s prints %q", format, line)
			}
		}
	}
	expect(t, decode[jsonReport](t, r, "json").Findings[0].Message, quoted)
}

type failingWriter struct{ err error }

func (w failingWriter) Write([]byte) (int, error) { return 0, w.err }

func TestSummarySurvivesFailingStdout(t *testing.T) {
	closed := errors.New("closed")
	var errs strings.Builder
	err := reportOf(sampleFinding()).Write(Text, Stream{Writer: failingWriter{closed}}, Stream{Writer: &errs})
	if !errors.Is(err, closed) || !strings.Contains(errs.String(), "1 finding") {
		t.Errorf("got error %v and summary %q", err, errs.String())
	}
}

func TestCode(t *testing.T) {
	f := sampleFinding()
	f.Source = "\tWatch:   get(\"http://x\"), // why"
	expect(t, Code(f), `Watch: get("http://x"),`)
	f.Rule, f.Source = engine.DirectiveRule, "\t//fixlife:ignore x"
	expect(t, Code(f), "//fixlife:ignore x")
}
