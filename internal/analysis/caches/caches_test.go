package caches_test

import (
	"go/ast"
	"slices"
	"testing"

	"github.com/fixlife/fixlife/internal/analysis/analysistest"
	"github.com/fixlife/fixlife/internal/analysis/caches"
	"github.com/fixlife/fixlife/internal/analysis/index"
	"github.com/fixlife/fixlife/internal/analysis/library"
)

const prelude = `package main
type entry struct { v []byte; err error; until time.Time }
type T struct { m map[string]entry; s sync.Map; ttl time.Duration }
func (t *T) get(k string) (entry, bool) { e, ok := t.m[k]; return e, ok }
func (t *T) put(k string, e entry) { t.m[k] = e }
func (t *T) drop(k string) { delete(t.m, k) }
`

func TestAccessAt(t *testing.T) {
	type seen struct {
		op      library.CacheOp
		cache   string
		wrapped bool
	}
	for code, want := range map[string]seen{
		"_ = /*1*/ t.m[k]":                {library.CacheRead, "t.m", false},
		"m := t.m; /*1*/ m[k] = entry{}":  {library.CacheStore, "t.m", false},
		"_, _ = /*1*/ t.s.Load(k)":        {library.CacheRead, "t.s", false},
		"_, _ = /*1*/ t.get(k)":           {library.CacheRead, "t.m", true},
		"/*1*/ t.put(k, entry{})":         {library.CacheStore, "t.m", true},
		"/*1*/ t.drop(k)":                 {library.CacheEvict, "t.m", true},
		"_ = /*1*/ strings.ToLower(k)[0]": {},
	} {
		c := analysistest.Load(t, prelude+"func (t *T) f(k string) {"+code+"}")
		var got seen
		if access := c.AccessAt(analysistest.Marked[ast.Expr](c, "1")); access != nil {
			got = seen{access.Op, access.Cache.String(), access.Wrapper != nil}
		}
		if got != want {
			t.Errorf("%s: got %+v, want %+v", code, got, want)
		}
	}
}

func TestFailureCanPass(t *testing.T) {
	for body, want := range map[string]index.Truth{
		"_, err := os.ReadFile(k); return err":                     index.Yes,
		"_, err := strconv.Atoi(k); return err":                    index.No,
		"if len(k) > 9 { return look(k[1:]) }; return io.EOF":      index.No,
		"if len(k) > 9 { return look(k[1:]) }; return os.Chdir(k)": index.Yes,
		"if down[k] > 0 { return io.EOF }; return nil":             index.Yes,
	} {
		c := analysistest.Load(t, "var down = map[string]int{}\nfunc look(k string) error {"+body+"}\n"+
			"func f(k string) error { return /*1*/ look(k) }")
		if got := c.FailureCanPass(analysistest.Marked[*ast.CallExpr](c, "1")); got != want {
			t.Errorf("%s: got %v, want %v", body, got, want)
		}
	}
}

func TestOutcomeOfAFailure(t *testing.T) {
	type seen struct{ regardless, carries bool }
	for code, want := range map[string]seen{
		"/*2*/ t.put(k, entry{v: v})":                                     {true, true},
		"if err != nil { return }; /*2*/ t.put(k, entry{v: v})":           {},
		"ok := err == nil; if ok { /*2*/ t.put(k, entry{v: v}) }":         {},
		"if os.IsTimeout(err) { return }; /*2*/ t.put(k, entry{v: v})":    {false, true},
		"v = []byte(k); /*2*/ t.put(k, entry{v: v})":                      {true, false},
		"defer func() { /*2*/ t.put(k, entry{v: v, err: err}) }(); _ = v": {true, true},
	} {
		c := analysistest.Load(t, prelude+"func (t *T) f(k string) { v, err := /*1*/ os.ReadFile(k); _ = err; "+code+"}")
		failure := c.OutcomeOf(c.LookupAt(analysistest.Marked[*ast.CallExpr](c, "1")), caches.Failed)
		store := analysistest.Marked[*ast.CallExpr](c, "2")
		if got := (seen{failure.ReachesRegardless(store), failure.Carries(store, store)}); got != want {
			t.Errorf("%s: got %+v, want %+v", code, got, want)
		}
	}
}

func TestHitTests(t *testing.T) {
	type seen struct{ consults, tellsApart bool }
	for read, want := range map[string]seen{
		"if _, ok := t.get(k); ok { return }":                             {true, false},
		"if e, ok := t.m[k]; ok && time.Now().Before(e.until) { return }": {true, false},
		"if e, ok := t.get(k); ok && e.err == nil { return }":             {true, true},
		"if _, ok := t.get(k); !ok { return }":                            {},
		"if _, ok := t.s.Load(k); ok { return }":                          {},
	} {
		c := analysistest.Load(t, prelude+"func (t *T) f(k string) {"+read+
			"; v, err := /*1*/ os.ReadFile(k); /*2*/ t.put(k, entry{v: v, err: err}) }")
		store := c.AccessAt(analysistest.Marked[ast.Expr](c, "2"))
		found := c.HitTestsOf(store.Cache, c.At("1"))
		if got := (seen{len(found) > 0, len(found) > 0 && c.TellsApart(found[0], store)}); got != want {
			t.Errorf("%s: got %+v, want %+v", read, got, want)
		}
	}
}

func TestEntryLifetimes(t *testing.T) {
	c := analysistest.Load(t, prelude+`func (t *T) f(k string) {
		/*1*/ t.put(k, entry{until: time.Now().Add(time.Minute)})
		/*2*/ t.put(k, entry{until: time.Now().Add(60 * time.Second)})
		/*3*/ t.put(k, entry{until: time.Now().Add(t.ttl)})
	}`)
	of := func(mark string) []string {
		return c.EntryLifetimes(c.AccessAt(analysistest.Marked[ast.Expr](c, mark)))
	}
	if !slices.Equal(of("1"), of("2")) || slices.Equal(of("1"), of("3")) {
		t.Errorf("got %v, %v and %v, want only the first two equal", of("1"), of("2"), of("3"))
	}
}

func TestUsesOfCache(t *testing.T) {
	c := analysistest.Load(t, prelude+`func (t *T) f(k string) {
		/*1*/ t.put(k, entry{})
		for range t.m { _ = len(t.m) }
		json.Marshal(t.m)
	}`)
	uses := c.UsesOfCache(c.AccessAt(analysistest.Marked[ast.Expr](c, "1")))
	got := []int{len(uses.Accesses), len(uses.Scans), len(uses.Counts), len(uses.Others)}
	if want := []int{3, 1, 1, 1}; !slices.Equal(got, want) {
		t.Errorf("accesses, scans, counts and others: got %v, want %v", got, want)
	}
}

func TestOutlivesCall(t *testing.T) {
	for caller, want := range map[string]bool{
		"func g() { m := map[string]int{}; f(m) }":           false,
		"var kept map[string]int\nfunc g() { f(kept) }":      true,
		"func g() { m := map[string]int{}; go f(m); f(m) }":  true,
		"func main() { m := map[string]int{}; f(m); f(m) } ": true,
	} {
		c := analysistest.Load(t, "func f(m map[string]int) { /*1*/ m[``] = 1 }\n"+caller)
		if got := c.OutlivesCall(c.AccessAt(analysistest.Marked[ast.Expr](c, "1")).Cache, c.Func("f")); got != want {
			t.Errorf("%s: got %v, want %v", caller, got, want)
		}
	}
}
