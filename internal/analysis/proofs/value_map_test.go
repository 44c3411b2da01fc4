package proofs_test

import (
	"go/ast"
	"testing"

	"github.com/fixlife/fixlife/internal/analysis/analysistest"
	"github.com/fixlife/fixlife/internal/analysis/index"
)

func TestEmptyLikeNil(t *testing.T) {
	const prelude = `package lib
type M = map[string]int
type T struct{ m M }
func New(m M) *T { return &T{ /*1*/ m} }
func unseen(any)
`
	const lazy = "func (t *T) put() { if t.m == nil { t.m = M{} }; t.m[``]++ }\n"
	for code, want := range map[string]index.Truth{
		"func (t *T) f() { for k := range t.m { delete(t.m, k) }; t.m[``] = len(t.m) }":    index.Yes,
		"func (t *T) f() { log.Print(t); fmt.Sprintf(`%v`, t.m); maps.Keys(t.m) }":         index.Yes,
		"func (t *T) f() { json.Marshal(t); io.Copy(nil, struct{ io.Reader; *T }{T: t}) }": index.Yes,
		"func (t *T) get() M { return t.m }\nfunc (t *T) f() { _ = t.get()[``] }":          index.Yes,
		lazy: index.Yes,
		lazy + "func (t *T) clone() *T { c := *t; return &c }":              index.No,
		"func (t *T) f() bool { return maps.Clone(t.m) == nil }":            index.No,
		"func (t *T) f() { if t.m == nil { t.m = M{`a`: 1} } }":             index.No,
		"func (t *T) f() { json.Marshal([]M{t.m}) }":                        index.No,
		"func (t *T) f() { unseen(t) }":                                     index.Unknown,
		"func (t *T) f() { unseen(t.m) }":                                   index.Unknown,
		"func (t *T) f(format string) { fmt.Sprintf(format, t) }":           index.Unknown,
		"func (t *T) Get() M { return t.m }":                                index.Unknown,
		"type U struct{ t *T }\nfunc (u U) f() { reflect.DeepEqual(u, u) }": index.Unknown,
	} {
		c := analysistest.Load(t, prelude+code)
		if got := c.EmptyLikeNil(analysistest.Marked[ast.Expr](c, "1"), ""); got.Truth != want {
			t.Errorf("%s: got %v (%s), want %v", code, got.Truth, got.Why, want)
		}
	}
}
