package caches_test

import (
	"go/ast"
	"strings"
	"testing"

	"github.com/fixlife/fixlife/internal/analysis/analysistest"
	"github.com/fixlife/fixlife/internal/analysis/caches"
)

func TestWritesThroughAParameter(t *testing.T) {
	const types = `type Spec struct { N int; Tags map[string]string; List []int }
type Obj struct { Spec; Next *Obj }
func tag(s Spec) { s.N = 1; s.Tags["a"] = "" }
func (s *Spec) reset() { s.N = 0 }
func next(o *Obj) *Obj { return o.Next }
`
	for code, want := range map[string]string{
		"o.N = 1":                          ".Spec.N",
		"s := &o.Spec; s.N++":              ".Spec.N",
		"o.reset()":                        ".Spec.N",
		"next(o).N = 1":                    ".Next.Spec.N",
		"tag(o.Spec)":                      ".Spec.Tags",
		"c := *o; c.Tags[``] = ``":         ".Spec.Tags",
		"sort.Ints(o.List)":                ".Spec.List",
		"_ = append(o.List[:0], 1)":        ".Spec.List",
		"c := &Obj{Next: o}; c.Next.N = 1": ".Spec.N",
		"c := *o; if o.N > 0 { c.Tags = nil }; delete(c.Tags, ``)": ".Spec.Tags",

		"c := *o; c.N = 1; c.reset()":                       "",
		"_ = append(o.List, 1)":                             "",
		"c := *o; c.Tags = maps.Clone(c.Tags); tag(c.Spec)": "",
		"o = &Obj{}; o.N = 1":                               "",
	} {
		c := analysistest.Load(t, types+"func f(o *Obj) {"+code+"}")
		var places []string
		for _, w := range c.WritesIn(c.Func("f"), func(r caches.Referent) bool { return r.Owner == caches.Caller }) {
			places = append(places, w.Referent.Place().String())
		}
		if got := strings.Join(places, ""); got != want {
			t.Errorf("%s: writes %q, want %q", code, got, want)
		}
	}
}

func TestIsLockedAt(t *testing.T) {
	for code, want := range map[string]bool{
		"mu.Lock(); defer mu.Unlock()": true,
		"mu.Lock(); mu.Unlock()":       false,
		"mu.RLock()":                   false,
		"if n > 0 { mu.Lock() }":       false,
	} {
		c := analysistest.Load(t, "var mu sync.RWMutex\nfunc f(n int) {"+code+"; /*1*/ n++ }")
		if got := c.IsLockedAt(analysistest.Marked[ast.Stmt](c, "1")); got != want {
			t.Errorf("%s: got %v, want %v", code, got, want)
		}
	}
}
