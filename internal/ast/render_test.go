package ast

import (
	"flag"
	"fmt"
	"go/format"
	"os"
	"slices"
	"strings"
	"testing"

	"golang.org/x/tools/txtar"
)

var update = flag.Bool("update", false, "rewrite the golden results")

const (
	editsFile = "testdata/edits.txtar"
	refused   = "refused: "
)

type editCase struct{ name, input, want string }

func editCases(tb testing.TB) []editCase {
	tb.Helper()
	archive, err := txtar.ParseFile(editsFile)
	if err != nil {
		tb.Fatal(err)
	}
	var cases []editCase
	for _, f := range archive.Files {
		if name, ok := strings.CutSuffix(f.Name, ".go"); ok {
			cases = append(cases, editCase{name: name, input: string(f.Data)})
		} else {
			cases[len(cases)-1].want = string(f.Data)
		}
	}
	return cases
}

// run makes the case's edit on a variant of its input.
func (c editCase) run(t *testing.T, input string) (result string) {
	t.Helper()
	defer func() {
		if cause := recover(); cause != nil {
			result = fmt.Sprintln("panic:", cause)
		}
	}()
	e := mustEditor(t, strings.Split(strings.ReplaceAll(input, "// ----\r\n", fileBreak), fileBreak)...)
	edits[c.name](e)
	result, err := e.render()
	if err != nil {
		return refused + err.Error() + "\n"
	}
	return result
}

func isFormatted(text string) bool {
	return !slices.ContainsFunc(strings.Split(text, fileBreak), func(file string) bool {
		formatted, err := format.Source([]byte(file))
		return err != nil || string(formatted) != file
	})
}

func TestEdits(t *testing.T) {
	var golden txtar.Archive
	for _, c := range editCases(t) {
		got := c.run(t, c.input)
		golden.Files = append(golden.Files, txtar.File{Name: c.name + ".go", Data: []byte(c.input)}, txtar.File{Name: c.name + ".want", Data: []byte(got)})
		if got != c.want && !*update {
			t.Errorf("%s: got\n%s\nwant\n%s", c.name, got, c.want)
		}
	}
	if *update {
		if err := os.WriteFile(editsFile, txtar.Format(&golden), 0o644); err != nil {
			t.Fatal(err)
		}
	}
}

// TestEncodings checks that an edit commutes with changes to the bytes around the code.
func TestEncodings(t *testing.T) {
	for name, encode := range map[string]func(string) string{
		"CRLF":             func(s string) string { return strings.ReplaceAll(s, "\n", "\r\n") },
		"BOM":              func(s string) string { return "\ufeff" + s },
		"no final newline": func(s string) string { return strings.TrimSuffix(s, "\n") },
		"blank lines":      func(s string) string { return "\n\n" + s + "\n\n" },
		"blanks in groups": func(s string) string {
			return strings.ReplaceAll(s, "\n\n\t\"k8s.io/api/", "\n\t\n\t\"k8s.io/api/")
		},
		"untidy neighbour": func(s string) string { return s + "\nvar  untidy=[]int{ 0X1F,(( 2 )),} ;  \n" },
	} {
		for _, c := range editCases(t) {
			if strings.HasPrefix(c.want, refused) || strings.Contains(c.input, fileBreak) {
				continue
			}
			if got, want := c.run(t, encode(c.input)), encode(c.want); got != want {
				t.Errorf("%s with %s: got\n%s\nwant\n%s", c.name, name, got, want)
			}
		}
	}
}

// TestCommentsEverywhere puts a comment at each token boundary in turn.
func TestCommentsEverywhere(t *testing.T) {
	for _, c := range editCases(t) {
		if strings.HasPrefix(c.want, refused) || strings.Contains(c.input, fileBreak) {
			continue
		}
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			for _, l := range tokenize([]byte(c.input)) {
				if l.comment {
					continue
				}
				for _, comment := range []string{" /* extra */", " // extra\n", "\n// extra\n"} {
					input, err := format.Source([]byte(c.input[:l.end] + comment + c.input[l.end:]))
					if err != nil || code(string(input)) != code(c.input) || !sameStatements(string(input), c.input) {
						continue
					}
					got := c.run(t, string(input))
					if code(got) != code(c.want) || strings.Count(got, "extra") != 1 || isFormatted(string(input)) && !isFormatted(got) {
						t.Fatalf("from\n%s\ngot\n%s", input, got)
					}
				}
			}
		})
	}
}
