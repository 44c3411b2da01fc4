package values_test

import (
	"go/ast"
	"slices"
	"strings"
	"testing"

	"github.com/fixlife/fixlife/internal/analysis/analysistest"
	"github.com/fixlife/fixlife/internal/analysis/values"
)

var useNames = map[values.UseKind]string{
	values.Opaque: "opaque", values.Lent: "lent", values.Inspected: "inspected", values.Exposed: "exposed", values.Stored: "stored",
	values.Returned: "returned", values.Sent: "sent", values.Spawned: "spawned", values.Deferred: "deferred", values.Captured: "captured",
	values.Called: "called", values.Compared: "compared", values.Method: "method", values.Selected: "selected", values.Indexed: "indexed",
	values.Ranged: "ranged", values.Received: "received", values.SentOn: "sent-on", values.Builtin: "builtin", values.Computed: "computed",
}

func summary(names []string) string {
	slices.Sort(names)
	return strings.Join(slices.Compact(names), " ")
}

func TestUses(t *testing.T) {
	const prelude = `
type T struct{ n int }
func (t *T) Get() int { return t.n }
type box struct{ a, b *T }
func (x *box) set(t *T) { x.a = t }
var global *T
func id(t *T) *T { return t }
func ping(t *T, n int) *T { if n == 0 { return t }; return pong(t, n) }
func pong(t *T, n int) *T { return ping(t, n-1) }
func unseen(...any)
`
	for code, want := range map[string]struct{ local, everywhere string }{
		"func f() { t := /*1*/ new(T); _ = t }":                                                  {"", ""},
		"func f() { t := /*1*/ new(T); t = nil; unseen(t) }":                                     {"", ""},
		"func f() { t := /*1*/ new(T); unseen(id(id(t))) }":                                      {"lent", "lent"},
		"func f() { t := /*1*/ new(T); id(t); unseen(id(nil)) }":                                 {"", ""},
		"func f() { t := /*1*/ new(T); _ = pong(t, 3) == nil }":                                  {"compared", "compared"},
		"func f() { t := /*1*/ new(T); log.Print(t); t.Get() }":                                  {"inspected method selected", "inspected method selected"},
		"func f() { x := box{a: /*1*/ new(T)}; unseen(x.b) }":                                    {"", "stored"},
		"func f() { x := new(box); x.set(/*1*/ new(T)); unseen(x.a) }":                           {"lent", "lent stored"},
		"func f(x *box) { x.set(/*1*/ new(T)) }; func g(x box) { unseen(x.a) }":                  {"stored", "lent stored"},
		"func f(x *box) { y := x; y.a = /*1*/ new(T) }":                                          {"stored", "stored"},
		"func f() { global = /*1*/ new(T) }; func g() { _ = *global }":                           {"stored", "indexed stored"},
		"func f() *T { return /*1*/ new(T) }; func g() { _ = f().n }":                            {"returned", "returned selected"},
		"func f() (t *T) { t = /*1*/ new(T); return }":                                           {"returned", "returned"},
		"func f() { t := /*1*/ new(T); go func() { _ = t.n }() }":                                {"called captured selected spawned", "called captured selected spawned"},
		"func f() { t := /*1*/ new(T); unseen(t.Get) }":                                          {"captured lent method", "captured lent method selected"},
		"func f() { c := make(chan *T, 1); c <- /*1*/ new(T); unseen(<-c) }":                     {"sent", "lent sent"},
		"func f() { var l []*T; l = append(l, /*1*/ new(T)); for _, t := range l { _ = t.n } }":  {"selected", "selected"},
		"func f() { var v any = /*1*/ new(T); switch t := v.(type) { case *T: _ = t.n } }":       {"selected", "selected"},
		"type L struct{ next any }; func f() { var v any = /*1*/ new(T); for { v = []any{v} } }": {"opaque", "opaque"},
	} {
		c := analysistest.Load(t, prelude+code)
		for everywhere, want := range map[bool]string{false: want.local, true: want.everywhere} {
			var got []string
			for _, u := range c.UsesOf(analysistest.Marked[ast.Expr](c, "1"), values.Query{Everywhere: everywhere}) {
				if u.Kind != values.Held {
					got = append(got, useNames[u.Kind])
				}
			}
			if summary(got) != want {
				t.Errorf("%s (everywhere: %v): got %q, want %q", code, everywhere, summary(got), want)
			}
		}
	}
}

func TestAnExportedFieldIsExposed(t *testing.T) {
	c := analysistest.Load(t, "package lib\ntype T struct{ Open, closed map[int]int }")
	for name, want := range map[string]bool{"Open": true, "closed": false} {
		if got := slices.ContainsFunc(c.UsesOfVar(c.Var(name), values.Query{Everywhere: true}), values.Use.Escapes); got != want {
			t.Errorf("%s escapes: %v", name, got)
		}
	}
}

func TestOrigins(t *testing.T) {
	const prelude = "func use(...any)\nfunc id(s string) string { return s }\n"
	for code, want := range map[string]string{
		`func f(ok bool) { s := "a"; if ok { s = "b" }; use(/*1*/ s); s = "c" }`:                   `"a" "b"`,
		`func f(ok bool) { var s string; if ok { s = "b" }; use(/*1*/ s) }`:                        `"b" zero`,
		`func f() { id("a"); use(/*1*/ id(id("b"))) }`:                                             `"b"`,
		`func f(s string) { use(/*1*/ s) }; func g() { f("a"); h := f; h("b") }`:                   `"a" "b"`,
		`func f(p ...string) { use(/*1*/ p[0]) }; func g() { f("a", "b") }`:                        `"a" "b"`,
		`func f() { use(/*1*/ os.Getenv("a")) }`:                                                   `foreign`,
		`func f() { sort.Search(1, func(i int) bool { use(/*1*/ i); return true }) }`:              `supplied`,
		`func f() { s := "a"; fmt.Sscan("", &s); use(/*1*/ s) }`:                                   `"a" untraced`,
		`type T struct{ s, u string }; func f() { t := T{s: "a"}; _ = T{s: "b"}; use(/*1*/ t.s) }`: `"a"`,
		`type T struct{ s, u string }; func (t *T) f() { use(/*1*/ t.s) }
		 func g(t *T) { t.s = "a"; _ = T{"b", "c"}; _ = []T{{u: "d"}} }`: `"a" "b" zero`,
		`func two() (n int, s string) { s = "a"; return }; func f() { _, s := two(); use(/*1*/ s) }`:                      `"a"`,
		`func f() { c := make(chan string); go func() { c <- "a" }(); use(/*1*/ <-c) }`:                                   `"a"`,
		`func r(s string, n int) string { if n > 0 { return r("b", n-1) }; return s }; func f() { use(/*1*/ r("a", 1)) }`: `"a" "b"`,
		"package lib\n" + `func F(s string) { print(/*1*/ s) }; func g() { F("a") }`:                                      `"a" unseen`,
	} {
		if !strings.HasPrefix(code, "package") {
			code = prelude + code
		}
		c := analysistest.Load(t, code)
		var got []string
		for _, origin := range c.Origins(values.Value{Expr: analysistest.Marked[ast.Expr](c, "1")}) {
			name, isOdd := map[values.EdgeKind]string{
				values.Untraced: "untraced", values.UnseenCaller: "unseen", values.Supplied: "supplied", values.Foreign: "foreign", values.Zero: "zero",
			}[origin.Kind]
			if !isOdd {
				name = c.Text(origin.From.Expr)
			}
			got = append(got, name)
		}
		if summary(got) != want {
			t.Errorf("%s: got %s, want %s", code, summary(got), want)
		}
	}
}

func TestTargetsOfFunctionValuesAndInterfaces(t *testing.T) {
	c := analysistest.Load(t, `
type closer interface{ Close() error }
type file struct{}
func (file) Close() error { return nil }
type server struct{ hook func(); own, any closer }
func hook() {}
func build() *server { return &server{hook: hook, own: file{}, any: os.Stdin} }
func (s *server) stop() { /*hook*/ s.hook(); /*own*/ s.own.Close(); /*any*/ s.any.Close() }`)
	for mark, want := range map[string]bool{"hook": true, "own": true, "any": false} {
		if funcs, known := c.Targets(analysistest.Marked[*ast.CallExpr](c, mark)); len(funcs) != 1 || known.Holds() != want {
			t.Errorf("%s: %d targets, known: %v", mark, len(funcs), known.Truth)
		}
	}
}
