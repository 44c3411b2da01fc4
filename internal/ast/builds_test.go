package ast

import (
	"go/ast"
	"go/importer"
	"go/parser"
	"go/token"
	"go/types"
	"strings"
	"testing"

	"github.com/fixlife/fixlife/internal/source"
)

const builtFile = "package p\n\ntype T struct{ n int }\n\nfunc f(local int, m map[string]any) {\n\there()\n}\n"

func withUnbuilt(t *testing.T, declarations string) *editor {
	t.Helper()
	e := mustEditor(t, builtFile)
	syntax, err := parser.ParseFile(token.NewFileSet(), "", "package p\n"+declarations, 0)
	if err != nil {
		t.Fatal(err)
	}
	e.prog.unbuilt = append(e.prog.unbuilt, syntax)
	return e
}

func TestImportIsFreeInEveryBuild(t *testing.T) {
	for unbuilt, want := range map[string]string{
		"var a, log int":             "stdlog.F",
		"func log() {}":              "stdlog.F",
		"type log int":               "stdlog.F",
		"const log, stdlog = 1, 2":   "log2.F",
		"func (T) log() {}":          "log.F",
		"func g() { var log int }":   "log.F",
		`import "example.com/a/log"`: "log.F",
	} {
		e := withUnbuilt(t, unbuilt)
		if got := e.Qualify(e.stmt("here()").Pos(), "log", "F"); got != want {
			t.Errorf("beside %q: got %s, want %s", unbuilt, got, want)
		}
	}
}

func TestFreshGlobal(t *testing.T) {
	e := withUnbuilt(t, "import (\n\"example.com/go-yaml/v3\"\nalias \"os\"\n)\nvar mu int")
	at := []token.Pos{e.stmt("here()").Pos()}
	for name, want := range map[string]string{
		"mu": "mu2", "yaml": "yaml2", "alias": "alias2", "local": "local2", "f": "f2", "len": "len2", "os": "os",
	} {
		if got := e.FreshGlobal(at, name); got != want {
			t.Errorf("FreshGlobal(%s) = %s, want %s", name, got, want)
		}
	}
}

func TestFreshMember(t *testing.T) {
	for _, c := range []struct{ unbuilt, name, want, refusal string }{
		{name: "n", want: "n2"},
		{unbuilt: "func (t *T) sweep() {}", name: "sweep", want: "sweep2"},
		{unbuilt: "func (u *U) sweep() { u.sweep() }", name: "sweep", want: "sweep"},
		{unbuilt: "type I interface{ sweep() }", name: "sweep", want: "sweep2"},
		{unbuilt: "type U struct{ *T; V }\nfunc g(u U) { u.sweep() }", name: "sweep", want: "sweep2"},
		{unbuilt: "type T struct{}", name: "sweep", want: "sweep", refusal: "other builds declare"},
	} {
		e := withUnbuilt(t, c.unbuilt)
		owner := e.prog.files[0].Pkg.Types.Scope().Lookup("T").Type().(*types.Named)
		if got := e.FreshMember(owner, c.name); got != c.want {
			t.Errorf("beside %q: got %s, want %s", c.unbuilt, got, c.want)
		}
		wantRefusal(t, e, c.refusal)
	}
}

func TestQualifyKeepsToTheModulesGo(t *testing.T) {
	for _, c := range []struct{ module, text, refusal string }{
		{"go1.19", builtFile, ""},
		{"go1.18.3", builtFile, "sync/atomic.Bool, which came with go1.19, and the module builds with go1.18"},
		{"go1.16", "//go:build go1.16\n\n" + builtFile, "came with go1.19"},
		{"go1.16", "//go:build go1.19\n\n" + builtFile, ""},
		{"go1.16", strings.Replace(builtFile, "\n", "\nimport \"log/slog\"\n", 1), ""},
	} {
		e, err := newEditorFor(c.module, c.text)
		if err != nil {
			t.Fatal(err)
		}
		e.Qualify(e.stmt("here()").Pos(), "sync/atomic", "Bool")
		wantRefusal(t, e, c.refusal)
	}
}

func TestTypeNameBeforeAny(t *testing.T) {
	e, err := newEditorFor("go1.17", builtFile)
	if err != nil {
		t.Fatal(err)
	}
	table := types.NewMap(types.Typ[types.String], types.Universe.Lookup("any").Type())
	if got := e.TypeName(e.stmt("here()").Pos(), table); got != "map[string]interface{}" {
		t.Errorf("got %s", got)
	}
}

func TestCheckAPI(t *testing.T) {
	fset := token.NewFileSet()
	config := types.Config{Importer: importer.ForCompiler(fset, "gc", nil), GoVersion: "go1.22"}
	check := func(body string) *source.File {
		text := `package p; import ("sync"; "testing"); func f(t *testing.T, wg *sync.WaitGroup) {` + body + "}"
		syntax, err := parser.ParseFile(fset, "", text, 0)
		if err != nil {
			t.Fatal(err)
		}
		pkg := &source.Package{Info: source.NewInfo()}
		if pkg.Types, err = config.Check("example.com/p", fset, []*ast.File{syntax}, pkg.Info); err != nil {
			t.Fatal(err)
		}
		return &source.File{Syntax: syntax, Pkg: pkg}
	}
	for _, c := range []struct{ before, after, complaint string }{
		{"", "wg.Wait(); t.Cleanup(sync.OnceFunc(nil))", ""},
		{"", "wg.Go(nil)", "sync.WaitGroup.Go"},
		{"", "t.Context()", "testing.T.Context"},
		{"wg.Go(nil)", "wg.Go(nil); wg.Go(nil)", ""},
	} {
		err := CheckAPI(check(c.before), check(c.after))
		if (err == nil) != (c.complaint == "") || err != nil && !strings.Contains(err.Error(), c.complaint) {
			t.Errorf("%s: got %v, want %q", c.after, err, c.complaint)
		}
	}
}
