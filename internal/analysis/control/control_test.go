package control_test

import (
	"go/ast"
	"slices"
	"strings"
	"testing"

	"github.com/fixlife/fixlife/internal/analysis/analysistest"
	"github.com/fixlife/fixlife/internal/analysis/control"
	"github.com/fixlife/fixlife/internal/analysis/index"
)

const prelude = `
func a() bool
func b() bool
func try() error
func use(...any)
type byLength []string
func (*byLength) sort()
`

func load(t *testing.T, body string) *analysistest.Code {
	t.Helper()
	return analysistest.Load(t, prelude+"func f(ok bool, ch chan int, v any) (result error) {\n"+body+"\nreturn\n}")
}

func TestOrder(t *testing.T) {
	for body, want := range map[string]struct{ dominates, follows bool }{
		"/*1*/ a(); /*2*/ b()":                                                     {true, true},
		"/*2*/ b(); /*1*/ a()":                                                     {false, false},
		"for ok { /*2*/ b(); /*1*/ a() }":                                          {false, true},
		"if ok { goto L }; /*1*/ a(); L: /*2*/ b()":                                {false, true},
		"goto M; L: /*2*/ b(); return; M: /*1*/ a(); goto L":                       {true, true},
		"if ok { /*1*/ a() } else { /*2*/ b() }":                                   {false, false},
		"if ok { /*1*/ a(); os.Exit(1) }; /*2*/ b()":                               {false, false},
		"_ = ok && /*1*/ a(); /*2*/ b()":                                           {false, true},
		"/*1*/ a(); go func() { /*2*/ b() }()":                                     {true, true},
		"go func() { /*2*/ b() }(); /*1*/ a()":                                     {false, true},
		"func() { /*1*/ a() }(); /*2*/ b()":                                        {false, true},
		"for { if ok { /*1*/ a(); /*2*/ break } }":                                 {true, true},
		"for { select { case <-ch: /*1*/ a(); return; default: /*2*/ continue } }": {false, false},
		"switch { case ok: /*1*/ a(); fallthrough; default: /*2*/ b() }":           {false, true},
		"/*1*/ for range ch {}; /*2*/ b()":                                         {true, true},
	} {
		c := load(t, body)
		if got := c.Dominates(c.At("1"), c.At("2")); got != want.dominates {
			t.Errorf("%s: dominates is %v", body, got)
		}
		if got := c.CanFollow(c.At("1"), c.At("2")); got != want.follows {
			t.Errorf("%s: can follow is %v", body, got)
		}
	}
}

func TestFactsDieOnAssignment(t *testing.T) {
	for body, want := range map[string]string{
		"err := try(); if err != nil { /*1*/ a() }":                                     "err != nil",
		"err := try(); if err != nil { err = try(); /*1*/ a() }":                        "",
		"err := try(); if err == nil { return }; for ok { /*1*/ a(); err = try() }":     "ok",
		"err := try(); if err != nil { goto L }; return; L: /*1*/ a()":                  "err != nil",
		"err := try(); if ok { goto L }; if err != nil { return }; L: /*1*/ a()":        "",
		"err := try(); switch err { case nil: default: /*1*/ a() }":                     "!(err == nil)",
		"err := try(); bad := err != nil; if bad { /*1*/ a() }":                         "bad, err != nil",
		"err := try(); bad := err != nil; err = try(); if bad { /*1*/ a() }":            "bad",
		"err := try(); set := func() { err = nil }; if err != nil { set(); /*1*/ a() }": "",
		"_ = v != nil && /*1*/ a()":                                                     "v != nil",
		"for { if !ok || v == nil { continue }; /*1*/ break }":                          "!(v == nil), ok",
	} {
		c := load(t, body)
		var facts []string
		for _, fact := range c.Facts(c.At("1")) {
			text := c.Text(fact.Expr)
			if fact.Tag != nil {
				text = c.Text(fact.Tag) + " == " + text
			}
			if !fact.Holds {
				text = "!(" + text + ")"
			}
			facts = append(facts, text)
		}
		if slices.Sort(facts); strings.Join(facts, ", ") != want {
			t.Errorf("%s: got %q, want %q", body, facts, want)
		}
	}
}

func TestReachingThroughClosuresAndAddresses(t *testing.T) {
	for body, want := range map[string]string{
		"x := 1; x = 2; use(/*1*/ x); x = 3":                                                          "x = 2",
		"x := 1; go func() { use(/*1*/ x) }(); x = 2":                                                 "x := 1; x = 2",
		"x := 1; func() { use(/*1*/ x) }(); x = 2":                                                    "x := 1",
		"x := 1; set := func() { x = 2 }; x = 3; set(); use(/*1*/ x)":                                 "x = 2; x = 3",
		"x := 1; defer func() { x = 2 }(); use(/*1*/ x)":                                              "x := 1",
		"x := 1; p := &x; x = 2; *p = 3; use(/*1*/ x)":                                                "&x; x = 2",
		"x := 1; defer func() { x = 2; use(/*1*/ x) }(); x = 3":                                       "x = 2",
		"var x byLength; x.sort(); use(/*1*/ x)":                                                      "x byLength; x.sort",
		"_ = func() (x int) { x = 1; defer func() { use(/*1*/ x) }(); return 2 }":                     "x = 1; return 2",
		"_ = func() (x int) { x = 1; defer func() { x = 3; use(/*1*/ x) }(); return 2 }":              "x = 3",
		"_ = func() (x int) { x = 1; func() { use(/*1*/ x) }(); return 2 }":                           "x = 1",
		"_ = func() (x int) { if ok { return 0 }; x = 1; defer func() { use(/*1*/ x) }(); return x }": "x = 1",
		"for ok { x := 1; x = /*1*/ x + 1 }":                                                          "x := 1",
	} {
		c := load(t, body)
		reaching, fromEntry := c.Reaching(c.Var("x"), analysistest.Marked[*ast.Ident](c, "1"))
		var got []string
		for _, each := range reaching {
			got = append(got, c.Text(each.Node))
		}
		if strings.Join(got, "; ") != want || fromEntry {
			t.Errorf("%s: got %q (from the entry: %v), want %q", body, got, fromEntry, want)
		}
	}
}

func TestSimulateFollowsAFailure(t *testing.T) {
	for body, want := range map[string]bool{
		"err := /*1*/ try(); if err != nil { return }; /*2*/ a()":                                                                   false,
		"err := /*1*/ try(); if err != nil && ok { return }; /*2*/ a()":                                                             true,
		"if /*1*/ try() == nil { /*2*/ a() }":                                                                                       false,
		"err := /*1*/ try(); good := err == nil; if good { /*2*/ a() }":                                                             false,
		"err := /*1*/ try(); e := fmt.Errorf(\"%w\", err); err = nil; if e == nil { /*2*/ a() }":                                    false,
		"err := /*1*/ try(); err = errors.Unwrap(err); if err == nil { /*2*/ a() }":                                                 true,
		"must := func(e error) { if e != nil { panic(e) } }; err := /*1*/ try(); must(err); /*2*/ a()":                              false,
		"/*1*/ try();" + strings.Repeat("if e := try(); e != nil { return };", 9) + "err := io.EOF; if err == nil { /*2*/ a() }":    false,
		"err := /*1*/ try();" + strings.Repeat("{ x := true; if a() { x = false }; use(x) };", 100) + "if err == nil { /*2*/ a() }": false,
	} {
		c := load(t, body)
		call, reached := analysistest.Marked[*ast.CallExpr](c, "1"), false
		control.Simulate(c.Control, call, c.Failing(call), func(m control.Move, _ control.Scenario) bool {
			reached = reached || m.Runs(c.At("2"))
			return true
		})
		if reached != want {
			t.Errorf("%.100s: reached is %v", body, reached)
		}
	}
}

func TestIsFailure(t *testing.T) {
	for body, want := range map[string]bool{
		"if err := try(); err != nil { /*1*/ return err }":                                      true,
		"if err := try(); err != nil { err = try(); /*1*/ return err }":                         false,
		"if result = try(); result != nil { /*1*/ return }":                                     true,
		"if ok { err := errors.New(\"x\"); /*1*/ return err }":                                  true,
		"if ok { /*1*/ return io.EOF }":                                                         true,
		"if ok { /*1*/ return errors.Join(try()) }":                                             false,
		"ctx := context.TODO(); select { case <-ctx.Done(): /*1*/ return ctx.Err(); default: }": true,
		"ctx := context.TODO(); if ok { /*1*/ return ctx.Err() }":                               false,
	} {
		if c := load(t, body); c.IsFailure(analysistest.Marked[*ast.ReturnStmt](c, "1")) != want {
			t.Errorf("%s: want %v", body, want)
		}
	}
}

func TestExits(t *testing.T) {
	c := analysistest.Load(t, `
func die()       { fatal() }
func fatal()     { log.Fatal() }
func either(b bool) { if b { die() } else { panic(b) } }
func maybe(b bool)  { if b { return }; die() }
func rescued()   { defer func() { recover() }(); panic(1) }
func ping()      { pong() }
func pong()      { ping() }
func f() { /*yes1*/ die(); /*yes2*/ either(true); /*no1*/ maybe(true); /*no2*/ rescued(); /*no3*/ ping() }`)
	for _, mark := range []string{"yes1", "yes2", "no1", "no2", "no3"} {
		if got := c.Exits(index.CallStatement(analysistest.Marked[ast.Stmt](c, mark))); got != strings.HasPrefix(mark, "yes") {
			t.Errorf("%s: got %v", c.Text(c.At(mark)), got)
		}
	}
}

func TestGuardsSince(t *testing.T) {
	c := load(t, "if !ok { return }; /*1*/ use(); if a() { return }; if b() { /*2*/ use() }")
	var guards []string
	for _, guard := range c.GuardsSince(c.At("1"), c.At("2")) {
		guards = append(guards, c.Text(guard.Expr))
	}
	if !slices.Equal(guards, []string{"b()", "a()"}) {
		t.Errorf("got %q", guards)
	}
}
