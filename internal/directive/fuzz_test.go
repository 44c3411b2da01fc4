package directive_test

import (
	"go/parser"
	"go/token"
	"slices"
	"strings"
	"testing"

	"github.com/fixlife/fixlife/internal/directive"
	"github.com/fixlife/fixlife/internal/source"
)

// FuzzDirective reads any text as a comment, and as part of a function.
func FuzzDirective(f *testing.F) {
	for _, seed := range []string{
		"//fixlife:ignore", "//fixlife:ignore a", "//fixlife:ignore a why\nwork()", "// fixlife:ignore\ta,,b  two  words\r",
		"//nolint:a,fixlife //fixlife:ignore a why //fixlife:ignore b so",
		"//fixlife:ignored a why", "/*fixlife:ignore a why*/", "//fixlife:ignore , why", "work() //fixlife:ignore a why",
		"_ = `\n//fixlife:ignore a why\n`", "if ok {\n//fixlife:ignore a why\n}\nwork()", "//line b.go:9\n//fixlife:ignore a why\nwork()",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		for _, ignore := range directive.Parse(text, true) {
			checkIgnore(t, text, ignore)
		}

		const head, tail = "package p\n\nfunc f() {\n", "\n}\n\nvar last int\n"
		file := &source.File{Text: []byte(head + text + tail)}
		var err error
		if file.Syntax, err = parser.ParseFile(token.NewFileSet(), "", file.Text, parser.ParseComments|parser.SkipObjectResolution); err != nil {
			return
		}
		function := file.Syntax.Decls[0]
		for _, d := range directive.In(file) {
			for _, rule := range d.Rules {
				for pos := file.Syntax.FileStart; pos < file.Syntax.FileEnd; pos++ {
					escapes := pos <= function.Pos() || d.Comment.Pos() < function.End() && pos >= function.End()
					if d.Silences(rule, pos) && (escapes || d.Reason == "") || d.Silences(rule+",", pos) {
						t.Fatalf("%q silences offset %d of %q", d.Comment.Text, file.Offset(pos), file.Text)
					}
				}
			}
		}
	})
}

func checkIgnore(t *testing.T, text string, ignore directive.Ignore) {
	t.Helper()
	if !ignore.Nolint && !directive.MayHold([]byte(text)) {
		t.Fatalf("the quick test misses %q", text)
	}
	if slices.ContainsFunc(ignore.Rules, func(rule string) bool { return rule == "" || strings.ContainsAny(rule, ", \t\r\n") }) {
		t.Fatalf("%q names the rules %q", text, ignore.Rules)
	}
	if len(ignore.Rules) == 0 {
		return
	}
	tidy := "//fixlife:ignore " + strings.Join(ignore.Rules, ",") + " " + ignore.Reason
	if again := directive.Parse(tidy, false); !slices.ContainsFunc(again, func(other directive.Ignore) bool {
		return slices.Equal(other.Rules, ignore.Rules) && other.Reason == ignore.Reason
	}) {
		t.Fatalf("%q reads as %v, but %q as %v", text, ignore, tidy, again)
	}
}
