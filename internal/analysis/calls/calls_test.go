package calls_test

import (
	"go/ast"
	"strings"
	"testing"

	"github.com/fixlife/fixlife/internal/analysis/analysistest"
	"github.com/fixlife/fixlife/internal/analysis/calls"
	"github.com/fixlife/fixlife/internal/analysis/index"
)

// marked returns the function whose declaration or literal follows /*f*/.
func marked(c *analysistest.Code) *index.Func {
	if decl := c.FuncAt(c.At("f")); decl != nil {
		return decl
	}
	return c.FuncAt(analysistest.Marked[*ast.FuncLit](c, "f"))
}

func texts[T ast.Node](c *analysistest.Code, nodes []T) string {
	var all []string
	for _, n := range nodes {
		all = append(all, c.Text(n))
	}
	return strings.Join(all, "; ")
}

func TestCallers(t *testing.T) {
	for code, want := range map[string]struct{ calls, values string }{
		"/*f*/ func f() {}; func g() { f(); go (f)(); defer f() }":                       {"f(); (f)(); f()", ""},
		"/*f*/ func f() {}; var hook = f; func g() { time.AfterFunc(0, f) }":             {"", "f; f"},
		"/*f*/ func f[T, U any]() {}; func g() { f[int, int](); _ = f[int, bool] }":      {"f[int, int]()", "f"},
		"type s[T any] int; /*f*/ func (s[T]) m() {}; func g(v s[int]) { v.m() }":        {"v.m()", ""},
		"type s int; /*f*/ func (s) m() {}; func g(v struct{ s }) { v.m(); s.m(0) }":     {"v.m(); s.m(0)", ""},
		"type s int; /*f*/ func (s) m() {}; func g(v s) { _ = v.m }":                     {"", "v.m"},
		"func g() { /*f*/ func() {}() }":                                                 {"func() {}()", ""},
		"func g() { var h func(int); h = /*f*/ func(int) { h(1) }; h(2) }":               {"h(1); h(2)", ""},
		"func g() func() { h := /*f*/ func() {}; h(); return h }":                        {"h()", "h"},
		"func g() (h func()) { h = /*f*/ func() {}; return }":                            {"", "func() {}"},
		"func g() { h := /*f*/ func() {}; p := &h; (*p)() }":                             {"", "h"},
		"/*f*/ func f() {}; func g() { f := func() {}; f() }; type s struct{ f func() }": {"", ""},
	} {
		c := analysistest.Load(t, code)
		callers := c.Callers(marked(c))
		if calls, values := texts(c, callers.Calls), texts(c, callers.Values); calls != want.calls || values != want.values {
			t.Errorf("%s: got the calls %q and the values %q", code, calls, values)
		}
	}
}

func TestCallersKnown(t *testing.T) {
	const run = "type s struct{}; /*f*/ func (*s) run() {}; "
	for code, obstacle := range map[string]string{
		"/*f*/ func F() {}":                    "",
		"package lib; /*f*/ func f() {}":       "",
		"package lib; /*f*/ func F() {}":       "other modules",
		"/*f*/ func f() {}; var hook = f":      "used as a value",
		"\n//export f\n/*f*/ func f() {}":      "//export",
		"func g() { go /*f*/ func() {}() }":    "",
		"var hook = /*f*/ func() {}":           "used as a value",
		run:                                    "",
		run + "type i interface{ run() }":      "main.i",
		run + "func g(interface{ run() }) {}":  "the interface at",
		run + "type i interface{ run(n int) }": "",

		run + "type i interface{ run(); stop() }":                                                                                              "",
		run + "type i interface{ run(); stop() }; type o struct{ *s }; func (o) stop() {}":                                                     "main.i",
		run + "type i interface{ run(); stop() }; type m struct{ s }; type o struct{ m; stopper }; type stopper int; func (stopper) stop() {}": "main.i",
		run + "type i interface{ run(); stop() }; type o struct{ *s }; func (o) stop() {}; func (o) run() {}":                                  "",

		"type s int; /*f*/ func (s) get() int { return 0 }; type i[T any] interface{ get() T }": "main.i",
		"var _ io.Reader; type s int; /*f*/ func (s) Close() error { return nil }":              "io.Closer",
		"type s int; /*f*/ func (s) Error() string { return \"\" }":                             "error",
		"type s int; /*f*/ func (s) Unwrap() error { return nil }":                              "errors.Unwrap",
		"type s int; /*f*/ func (s) Error(err error, message string) {}":                        "",
	} {
		c := analysistest.Load(t, code)
		if got := c.CallersKnown(marked(c)); got.Holds() != (obstacle == "") || !strings.Contains(got.Why, obstacle) {
			t.Errorf("%s: got %q, want %q", code, got.Why, obstacle)
		}
	}
}

func TestCallees(t *testing.T) {
	const (
		both   = "type a int; func (a) Close() error { return nil }; type b int; func (*b) Close() error { return nil }; "
		open   = both + "type i interface{ Close() error }; "
		sealed = both + "type i interface{ Close() error; seal() }; func (a) seal() {}; "
		call   = "func g(v i) { /*1*/ v.Close() }"
	)
	for code, want := range map[string]struct {
		callees string
		known   bool
	}{
		"func f() {}; func g() { h := f; /*1*/ h() }":                           {"f", true},
		"func f[T any]() {}; func g() { /*1*/ f[int]() }":                       {"f", true},
		"func f() {}; func g(ok bool) { h := f; if ok { h = nil }; /*1*/ h() }": {"", false},
		"func g(h func()) { /*1*/ h() }":                                        {"", false},
		"func f(); func g() { /*1*/ f() }":                                      {"", false},
		"func g() { /*1*/ time.Now() }":                                         {"", false},

		open + call: {"a.Close b.Close", false},
		open + "func g() { var v i = a(0); /*1*/ v.Close() }":     {"a.Close", true},
		open + "func g() { var v i = os.Stdin; /*1*/ v.Close() }": {"", false},
		open + "func g[T i](v T) { /*1*/ v.Close() }":             {"", false},
		both + "func g(v io.Closer) { /*1*/ v.Close() }":          {"", false},

		sealed + call: {"a.Close", true},
		sealed + "func g(v struct{ i }) { /*1*/ v.Close() }":                                                    {"a.Close", true},
		sealed + "type o struct{ b }; func (o) seal() {}; " + call:                                              {"a.Close b.Close", true},
		sealed + "type o struct{ *os.File }; func (o) seal() {}; " + call:                                       {"a.Close", false},
		sealed + "type o struct{ io.Closer }; func (o) seal() {}; " + call:                                      {"a.Close", false},
		"type i interface{ Get() a }; type a int; func (a) Get() a { return 0 }; func g(v i) { /*1*/ v.Get() }": {"a.Get", true},
	} {
		c := analysistest.Load(t, code)
		call := analysistest.Marked[*ast.CallExpr](c, "1")
		var names []string
		for _, fn := range c.Callees(call) {
			names = append(names, c.Describe(fn))
		}
		if got, known := strings.Join(names, " "), c.CalleesKnown(call).Holds(); got != want.callees || known != want.known {
			t.Errorf("%s: got %q, known: %v", code, got, known)
		}
	}
}

func TestInterfaceCalls(t *testing.T) {
	const run = "type s struct{}; /*f*/ func (*s) run() {}; type runner interface{ run() }; "
	const service = "type service interface{ runner; stop() }; func g(v service) { v.run() }; "
	for code, want := range map[string]string{
		run + "func g(v runner, w *s) { v.run(); w.run() }": "v.run()",
		run + "func g(v struct{ runner }) { v.run() }":      "v.run()",
		run + "func g[T runner](v T) { v.run() }":           "v.run()",
		run + service: "",
		run + service + "type o struct{ *s }; func (o) stop() {}": "v.run()",
	} {
		c := analysistest.Load(t, code)
		if got := texts(c, c.InterfaceCalls(marked(c))); got != want {
			t.Errorf("%s: got %q, want %q", code, got, want)
		}
	}
}

func TestDetached(t *testing.T) {
	const helpers = `
func now(f func())         { if f != nil { f() } }
func onward(f func())      { now(f) }
func again(n int, f func()) { if n > 0 { again(n-1, f) }; f() }
func later(f func())       { go f() }
func keep(f func())        { kept = f }
func inGroup(_ *sync.WaitGroup, f func()) { go f() }
func each(all ...func())   { for _, f := range all { go f() } }
type runner int
func (runner) second(first, second func()) { first(); go second() }
func (runner) first(first, second func())  { go first(); second() }
var kept func()
func work()
`
	const literal = "func() { /*1*/ work() }"
	for body, want := range map[string]bool{
		"$()": false, "defer $()": false, "h := $; h()": false, "h := $; func() { h() }()": false,
		"go $()": true, "kept = $": true, "h := $; go h()": true, "h := $; go func() { h() }()": true,
		"go func() { $() }()": true,

		"now($)": false, "onward($)": false, "again(2, $)": false, "new(sync.Once).Do($)": false,
		"later($)": true, "keep($)": true, "go now($)": true, "each($)": true, "time.AfterFunc(0, $)": true,
		"runner.second(0, $, work)": false, "runner.first(0, $, work)": true,
		"_ = slices.Insert([]func(){}, 0, $)": true,

		"var wg sync.WaitGroup; wg.Go($); wg.Wait()":                              false,
		"var wg sync.WaitGroup; defer wg.Wait(); wg.Go($); if ok { return }":      false,
		"var wg sync.WaitGroup; wg.Go($); defer wg.Wait(); if ok { return }":      false,
		"var wg sync.WaitGroup; go func() { defer wg.Done(); $() }(); wg.Wait()":  false,
		"var wg sync.WaitGroup; wg.Go($); if ok { wg.Wait(); return }; wg.Wait()": false,
		"var wg sync.WaitGroup; wg.Go($); if ok { return }; wg.Wait()":            true,
		"var wg sync.WaitGroup; wg.Go($); if ok { return }; defer wg.Wait()":      true,
		"var wg sync.WaitGroup; wg.Wait(); wg.Go($)":                              true,
		"var wg sync.WaitGroup; wg.Go($); go wg.Wait()":                           true,
		"var wg, other sync.WaitGroup; wg.Go($); other.Wait()":                    true,
		"var wg sync.WaitGroup; go inGroup(&wg, $); wg.Wait()":                    true,
	} {
		c := analysistest.Load(t, helpers+"func f(ok bool) {\n"+strings.ReplaceAll(body, "$", literal)+"\n}")
		if got := c.Detached(c.At("1"), c.Func("f").Decl.Name); got != want {
			t.Errorf("%s: got %v", body, got)
		}
	}
}

func TestFrames(t *testing.T) {
	c := analysistest.Load(t, "func f() { /*1*/ g() }; func g() { /*2*/ h() }; func h() { /*3*/ print() }")
	var none *calls.Frame
	outer := &calls.Frame{Call: analysistest.Marked[*ast.CallExpr](c, "1"), Callee: c.Func("g")}
	inner := &calls.Frame{Call: analysistest.Marked[*ast.CallExpr](c, "2"), Callee: c.Func("h"), Outer: outer}
	if none.Depth() != 0 || none.Entered(c.Func("g")) || none.Site(c.At("3")) != c.At("3") {
		t.Error("the empty stack is not empty")
	}
	if inner.Depth() != 2 || !inner.Entered(c.Func("g")) || inner.Entered(c.Func("f")) || inner.Site(c.At("3")) != outer.Call {
		t.Error("the stack does not hold its two calls")
	}
}
