package ast

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

// renderInExcerpts is render, by way of an Excerpter.
func (e *editor) renderInExcerpts(x *Excerpter) (string, error) {
	byPath, err := x.Replacements(e.Change)
	var parts []string
	for _, f := range e.Files() {
		text := slices.Clone(f.Text)
		for _, r := range slices.Backward(byPath[f.Path]) {
			if line := strings.Count(string(f.Text[:r.Offset]), "\n") + 1; line != r.Line {
				return "", fmt.Errorf("%+v is at line %d", r, line)
			}
			text = slices.Replace(text, r.Offset, r.EndOffset, []byte(r.Text)...)
		}
		parts = append(parts, string(text))
	}
	return strings.Join(parts, fileBreak), err
}

func TestExcerptsGiveWhatTheWholeFileDoes(t *testing.T) {
	for _, c := range editCases(t) {
		t.Run(c.name, func(t *testing.T) {
			e := mustEditor(t, strings.Split(c.input, fileBreak)...)
			edits[c.name](e)
			want, wantErr := e.render()
			if got, err := e.renderInExcerpts(NewExcerpter()); (err != nil) != (wantErr != nil) || err == nil && got != want {
				t.Errorf("got %v and:\n%s\nwant %v and:\n%s", err, got, wantErr, want)
			}
		})
	}
}

func TestExcerptsAreSmallAndKeepImportsThatOthersUse(t *testing.T) {
	var functions strings.Builder
	for i := range 100 {
		body := map[int]string{50: "once.F(twice.F)", 90: "twice.F()"}[i]
		fmt.Fprintf(&functions, "\n// f%d is a function.\nfunc f%[1]d() {\n\t%s\n}\n", i, strings.TrimSpace(body+" // step"))
	}
	text := "package p\n\nimport (\n\t\"once\"\n\t\"twice\"\n)\n" + functions.String()
	for _, text := range []string{text, strings.ReplaceAll(text, "\n", "\r\n"), strings.ReplaceAll(text, "\t", "  ")} {
		e, x := mustEditor(t, text), NewExcerpter()
		call := e.call("once.F")
		e.Replace(call, e.Qualify(call.Pos(), "fresh", "F")+"()")
		e.InsertAfter(e.fn("f50"), "func added() {\n}")
		want, _ := e.render()
		if got, err := e.renderInExcerpts(x); got != want || strings.Contains(got, `"once"`) || !strings.Contains(got, `"twice"`) {
			t.Errorf("got %v and:\n%s\nwant:\n%s", err, got, want)
		}
		if x.Rendered["a.go"] > len(text)/10 {
			t.Errorf("rendered %d bytes of %d", x.Rendered["a.go"], len(text))
		}
	}
}
