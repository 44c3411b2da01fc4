package control_test

import (
	"testing"

	"github.com/fixlife/fixlife/internal/analysis/analysistest"
)

func TestCanChangeAfter(t *testing.T) {
	for body, want := range map[string]bool{
		"v := 0; /*site*/ print(v); /*write*/ v++":                           true,
		"v := 0; /*write*/ v++; /*site*/ print(v)":                           false,
		"v := 0; for { /*write*/ v++; /*site*/ print(v) }":                   true,
		"for { v := 0; /*write*/ v++; /*site*/ print(v) }":                   false,
		"for v := 0; ; /*write*/ v++ { /*site*/ print(v) }":                  false,
		"v := 0; if v > 0 { /*site*/ print(v) } else { /*write*/ v++ }":      false,
		"v := 0; go func() { /*write*/ v++ }(); /*site*/ print(v)":           true,
		"v := 0; g := func() { /*write*/ v++; /*site*/ print(v) }; g(); g()": true,
		"v := 0; again: /*write*/ v++; /*site*/ print(v); goto again":        true,
	} {
		c := analysistest.Load(t, "func f() {"+body+"}")
		if c.CanChangeAfter(c.At("site"), c.At("write"), c.Var("v")) != want {
			t.Errorf("%s: want %t", body, want)
		}
	}
}
