package resources_test

import (
	"fmt"
	"go/ast"
	"strings"
	"testing"

	"github.com/fixlife/fixlife/internal/analysis/analysistest"
	"github.com/fixlife/fixlife/internal/analysis/index"
	"github.com/fixlife/fixlife/internal/analysis/resources"
)

const prelude = `
type pump struct{ quit chan struct{} }
func newPump() *pump { return &pump{quit: make(chan struct{})} }
func (p *pump) run() { <-p.quit }
func (p *pump) Start() { go p.run() }
func (p *pump) Stop() { close(p.quit) }
func start() *pump { p := newPump(); go p.run(); return p }
func open() (*pump, error) { if err := load(); err != nil { return nil, err }; return start(), nil }
func load() error { return os.Remove("x") }
var kept *pump
`

func everyCall(*ast.CallExpr) bool { return true }

func TestResources(t *testing.T) {
	for code, want := range map[string]string{
		`func f() { p := start(); _ = p }`:                                 "p.Stop",
		`func f() { p, _ := open(); _ = p }`:                               "p.Stop",
		`func f() { p := newPump(); _ = p }`:                               "",
		`func f() { p := newPump(); p.Start() }`:                           "p.Stop launched",
		`func f() { p := newPump(); go p.run(); go p.run() }`:              "p.Stop launched",
		`func f(p *pump) { p.Start() }`:                                    "",
		`func f() { p := kept; p.Start() }`:                                "",
		`func f() { kept = start() }`:                                      "",
		`func f() { s := struct{ p *pump }{p: start()}; _ = s }`:           "s.p.Stop",
		`func f() { p := get(); _ = p }; func get() *pump { return kept }`: "",
		`func f() { stop := tick(); _ = stop }
		 func tick() func() { c := make(chan struct{}); go func() { <-c }(); return func() { close(c) } }`: "stop()",
		`type deaf struct{ quit chan struct{} }; func (d *deaf) Stop() { close(d.quit) }
		 func f() { d := &deaf{make(chan struct{})}; go func() { select {} }(); _ = d }`: "",
		`type outer struct{ p *pump }; func (o *outer) Close() { o.p.Stop() }
		 func wrap() *outer { return &outer{start()} }; func f() { o := wrap(); _ = o }`: "o.Close",
	} {
		c := analysistest.Load(t, prelude+code)
		var got []string
		for _, r := range c.Resources(c.Func("f"), everyCall) {
			text := r.Place.String() + "()"
			if !r.IsFunc() {
				text = r.Place.String() + "." + r.Stop.Name()
			}
			if r.Launched {
				text += " launched"
			}
			got = append(got, text)
		}
		if got := strings.Join(got, ", "); got != want {
			t.Errorf("%s:\ngot %q, want %q", code, got, want)
		}
	}
}

func TestAbandoning(t *testing.T) {
	for body, want := range map[string]string{
		`p := start(); _ = p; /*at*/ return`:                                                 "current",
		`p := start(); p.Stop(); /*at*/ return`:                                              "",
		`p := start(); defer p.Stop(); /*at*/ return`:                                        "",
		`p := start(); defer func() { p.Stop() }(); /*at*/ return`:                           "",
		`p := start(); close(p.quit); /*at*/ return`:                                         "",
		`p := start(); kept = p; /*at*/ return`:                                              "",
		`p := start(); func(q *pump) { q.Stop() }(p); /*at*/ return`:                         "",
		`p := start(); if b { p.Stop() }; /*at*/ return`:                                     "current settled",
		`p := start(); if b { /*at*/ return }; defer p.Stop()`:                               "current",
		`p, err := open(); if err != nil { /*at*/ return }; p.Stop()`:                        "",
		`p, _ := open(); if p != nil { p.Stop() }; /*at*/ return`:                            "",
		`p, err := open(); if err != nil || b { /*at*/ return }; p.Stop()`:                   "current failed",
		`var all []*pump; for range 3 { p := start(); all = append(all, p) }; /*at*/ return`: "earlier",
		`var all []*pump; for range 3 { p := start(); all = append(all, p) }
		 for _, p := range all { p.Stop() }; /*at*/ return`: "",
	} {
		c := analysistest.Load(t, prelude+"func f(b bool) {"+body+"}")
		r := c.Resources(c.Func("f"), everyCall)[0]
		var exits []string
		for _, exit := range c.Abandoning(r, func(n ast.Node) bool { return n == c.At("at") }) {
			exits = append(exits, describe(exit))
		}
		if got := strings.Join(exits, ""); got != want {
			t.Errorf("%s:\ngot %q, want %q", body, got, want)
		}
	}
}

func describe(exit resources.Exit) string {
	var words []string
	for i, is := range []bool{exit.Current, exit.Earlier, exit.Settled, exit.Failed} {
		if is {
			words = append(words, []string{"current", "earlier", "settled", "failed"}[i])
		}
	}
	return strings.Join(words, " ")
}

func TestLeaks(t *testing.T) {
	const check = `if err := load(); err != nil { return nil, err }; `
	for body, exits := range map[string]int{
		`p := start(); ` + check + `return p, nil`:                                      1,
		`p := start(); ` + check + check + `return p, nil`:                              2,
		check + `p := start(); return p, nil`:                                           0,
		`p, err := open(); if err != nil { return nil, err }; return p, nil`:            0,
		`p := start(); if err := calm(); err != nil { return nil, err }; return p, nil`: 0,
	} {
		c := analysistest.Load(t, prelude+"func calm() error { println(); return nil }\n"+
			"func f() (*pump, error) {"+body+"}\nfunc g() { /*call*/ f() }")
		got := 0
		for _, leak := range c.Leaks(c.Func("f")) {
			got += len(leak.Exits)
		}
		if got != exits {
			t.Errorf("%s: %d exits, want %d", body, got, exits)
		}
		if leak := c.AbandonsOnFailure(analysistest.Marked[*ast.CallExpr](c, "call")); (leak != nil) != (exits > 0) {
			t.Errorf("%s: AbandonsOnFailure gives %v", body, leak)
		}
	}
}

func TestNilness(t *testing.T) {
	for code, want := range map[string]string{
		`func create() *pump { return start() }`:                                  "false false",
		`func create() *pump { if kept == nil { return nil }; return start() }`:   "true true",
		`func create() stopper { if kept == nil { return nil }; return start() }`: "true false",
	} {
		c := analysistest.Load(t, prelude+"type stopper interface{ Stop() }\nfunc f() { p := create(); _ = p }\n"+code)
		mayBeNil, typed := c.Nilness(c.Resources(c.Func("f"), everyCall)[0])
		if got := fmt.Sprint(mayBeNil, typed); got != want {
			t.Errorf("%s: got %s, want %s", code, got, want)
		}
	}
}

func TestServiceOwns(t *testing.T) {
	for channel, want := range map[string]index.Truth{`make(chan struct{})`: index.Yes, `lent`: index.No, `shared`: index.No} {
		c := analysistest.Load(t, prelude+`
var shared = make(chan struct{})
func with(quit chan struct{}) *pump { p := &pump{quit}; go p.run(); return p }
func f(lent chan struct{}) { p := with(`+channel+`); _ = p }`)
		s := c.Resources(c.Func("f"), everyCall)[0].Service
		if len(s.Signals) != 1 || len(s.Goroutines) != 1 || len(s.Goroutines[0].Wakes) != 1 {
			t.Fatalf("%s: signals %v, goroutines %v", channel, s.Signals, s.Goroutines)
		}
		if got := s.Owns(s.Parts(index.StepsOf(c.Var("quit")))[0]); got.Truth != want {
			t.Errorf("%s: got %v (%s), want %v", channel, got.Truth, got.Why, want)
		}
	}
}

func TestUnstopped(t *testing.T) {
	const workers = `c := make(chan int); go func() { for range c {} }(); c <- 1; `
	for body, want := range map[string]string{
		`p := start(); if b { return }; p.Stop()`:                     "return",
		`p := start(); if b { p.Stop(); return }`:                     "",
		`p := start(); if b { return }; kept = p`:                     "",
		`p := start(); defer p.Stop()`:                                "",
		`for range 3 { p := start(); if b { continue }; p.Stop() }`:   "continue",
		`for range 3 { p := start(); if b { break }; p.Stop() }`:      "break",
		workers + `if b { return }; close(c)`:                         "return",
		workers + `close(c)`:                                          "",
		workers + `go func() { c <- 2 }(); if b { return }; close(c)`: "",
	} {
		c := analysistest.Load(t, prelude+"func f(b bool) {"+body+"}")
		var got []string
		for _, r := range c.Locals(c.Func("f")) {
			if o, _ := c.Unstopped(r); o != nil {
				for _, exit := range o.Exits {
					got = append(got, c.Text(exit.Node))
				}
			}
		}
		if got := strings.Join(got, " "); got != want {
			t.Errorf("%s:\ngot %q, want %q", body, got, want)
		}
	}
}
