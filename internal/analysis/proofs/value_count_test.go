package proofs_test

import (
	"fmt"
	"go/ast"
	"testing"

	"github.com/fixlife/fixlife/internal/analysis/analysistest"
)

func TestAnsweringWithNoCount(t *testing.T) {
	const code = `
type counter interface{ Count() int; Status() (int, bool); Blocks(string) bool }
var (most int; off bool; mu sync.Mutex)
func over(n int) bool { return n > most }
func f(jobs counter) { _ = /*1*/ func() bool { %s } }`
	for body, want := range map[string]string{
		"return jobs.Count() > most":                                            "false",
		"return most-jobs.Count()*2 > 0":                                        "true",
		"return !over(jobs.Count())":                                            "true",
		"n, ok := jobs.Status(); if !ok { return true }; return n > most":       "false",
		"mu.Lock(); defer mu.Unlock(); return jobs.Count() <= most":             "true",
		"if jobs.Count() > most { goto shed }; return false; shed: return true": "false",
		"return jobs.Count() == most":                                           "unclear",
		"return jobs.Count() >= 1":                                              "unclear",
		"n := jobs.Count(); return n < 3 || n > 9":                              "unclear",
		"return jobs.Count() > most || off":                                     "refused",
		"return jobs.Count() > most || jobs.Blocks(``)":                         "refused",
		"off = true; return jobs.Count() > most":                                "refused",
		"mu.Lock(); return jobs.Count() > most":                                 "refused",
	} {
		c := analysistest.Load(t, fmt.Sprintf(code, body))
		reading := c.ReadCounter(c.FuncAt(c.At("1")), c.Var("jobs"), func(*ast.CallExpr) bool { return true })
		answer, shown := reading.Permissive(nil)
		got := fmt.Sprint(answer)
		if !shown.Holds() {
			got = "unclear"
		} else if !reading.CanAnswerEarly(nil, true, answer).Holds() {
			got = "refused"
		}
		if got != want {
			t.Errorf("%s: got %s, want %s", body, got, want)
		}
	}
}

func TestOnlyGuardsLoad(t *testing.T) {
	const code = `
type Breaker struct{ open func() bool }
type Janitor struct{ unused func() bool }
func newLimiter(func() bool) any { return nil }
func f() any { p := /*1*/ func() bool { return true }; %s }`
	for body, want := range map[string]bool{
		"return Breaker{p}":                      true,
		"var b Breaker; b.open = p; return &b":   true,
		"q := p; return newLimiter(q)":           true,
		"return Janitor{p}":                      false,
		"return []any{Breaker{p}, Janitor{p}}":   false,
		"go func() { p() }(); return Breaker{p}": false,
		"return p":                               false,
	} {
		c := analysistest.Load(t, fmt.Sprintf(code, body))
		if got := c.OnlyGuardsLoad(analysistest.Marked[ast.Expr](c, "1")); got.Holds() != want {
			t.Errorf("%s: got %v (%s)", body, got.Truth, got.Why)
		}
	}
}
