package ast

import (
	"go/ast"
	"go/types"
	"strings"
	"testing"
)

const namesFile = `package p

import (
	"example.com/other/internal/secret"
	l "example.com/lib"
)

type local struct{}

type count int

func f[P any](ctx int, table map[string][]*l.T, value l.T, p P, n count, s string, ok bool, own local, hidden secret.T) {
	type inner struct{}
	var in inner
	use(l.F, ctx, value.field, in, func(x int) int { return x })
}

func g(value int) {
	here()
}
`

func TestTypeNameAndZero(t *testing.T) {
	for _, c := range []struct{ variable, name, zero, refusal string }{
		{variable: "table", name: "map[string][]*l.T", zero: "nil"},
		{variable: "value", name: "l.T", zero: "l.T{}"},
		{variable: "p", name: "P", zero: "*new(P)"},
		{variable: "n", name: "count", zero: "0"},
		{variable: "s", name: "string", zero: `""`},
		{variable: "ok", name: "bool", zero: "false"},
		{variable: "own", name: "local", zero: "local{}"},
		{variable: "in", name: "inner", zero: "inner{}"},
		{variable: "hidden", refusal: "secret.T, which is not visible"},
	} {
		e := mustEditor(t, namesFile)
		pos := e.stmt("use(").Pos()
		typ := Lookup(e.prog.files[0], pos, c.variable).Type()
		name, zero := e.TypeName(pos, typ), e.Zero(pos, typ)
		wantRefusal(t, e, c.refusal)
		if c.refusal == "" && (name != c.name || zero != c.zero) {
			t.Errorf("%s has the type %s and the zero %s, want %s and %s", c.variable, name, zero, c.name, c.zero)
		}
	}
}

func TestLocalTypeOutOfScope(t *testing.T) {
	e := mustEditor(t, namesFile)
	e.TypeName(e.stmt("here()").Pos(), Lookup(e.prog.files[0], e.stmt("use(").Pos(), "in").Type())
	wantRefusal(t, e, "p.inner, which is not visible")
}

func TestCopy(t *testing.T) {
	e := mustEditor(t, namesFile, "package p\n\nfunc h() {\n\tthere()\n}\n")
	call := e.call("use(")
	rename := map[types.Object]string{}
	for _, name := range []string{"ctx", "value", "in"} {
		rename[Lookup(e.prog.files[0], call.Pos(), name)] = "c." + name
	}
	want := "use(lib.F, c.ctx, c.value.field, c.in, func(x int) int { return x })"
	if got := e.Copy(call, e.stmt("there()").Pos(), rename); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	wantRefusal(t, e, "")

	e.Copy(find[*ast.SelectorExpr](e, "value.field"), e.stmt("here()").Pos(), nil)
	wantRefusal(t, e, "value where that name means something else")
}

func TestFresh(t *testing.T) {
	e := mustEditor(t, namesFile)
	f := e.fn("f")
	e.Qualify(f.Body.Pos(), "time", "F")
	for _, c := range [][2]string{
		{"ctx", "ctx2"}, {"ctx", "ctx3"}, {"x y", "y"}, {"len", "len2"}, {"l", "l2"}, {"time", "time2"}, {"go", "go2"},
	} {
		if got := e.Fresh(f, strings.Fields(c[0])...); got != c[1] {
			t.Errorf("Fresh(%s) = %s, want %s", c[0], got, c[1])
		}
	}
}

func wantRefusal(t *testing.T, e *editor, part string) {
	t.Helper()
	if err := e.Err(); (err == nil) != (part == "") || err != nil && !strings.Contains(err.Error(), part) {
		t.Errorf("the refusal is %v, want %q", err, part)
	}
}
