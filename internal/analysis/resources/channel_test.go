package resources_test

import (
	"go/ast"
	"testing"

	"github.com/fixlife/fixlife/internal/analysis/analysistest"
	"github.com/fixlife/fixlife/internal/analysis/resources"
)

type channelEnds struct {
	sends, receives, closes, cases int
	seen                           bool
}

func countEnds(c *resources.Channel) channelEnds {
	got := channelEnds{sends: len(c.Sends), receives: len(c.Receives), closes: len(c.Closes), seen: c.Seen.Holds()}
	for _, end := range append(c.Sends, c.Receives...) {
		if end.Case != nil {
			got.cases++
		}
	}
	return got
}

func TestChannelEnds(t *testing.T) {
	const helpers = `
var kept chan int
func produce(out chan<- int) { defer close(out); out <- 1 }
func later() { <-kept }
`
	for body, want := range map[string]struct{ local, everywhere channelEnds }{
		"go produce(ch); for range ch {}":                         {channelEnds{1, 1, 1, 0, true}, channelEnds{1, 1, 1, 0, true}},
		"go func() { ch <- 1 }(); select { case <-ch: default: }": {channelEnds{1, 1, 0, 1, true}, channelEnds{1, 1, 0, 1, true}},
		"select { case ch <- <-ch: default: }":                    {channelEnds{1, 1, 0, 1, true}, channelEnds{1, 1, 0, 1, true}},
		"time.AfterFunc(1, func() { ch <- 1 })":                   {channelEnds{1, 0, 0, 0, true}, channelEnds{1, 0, 0, 0, true}},
		"kept = ch; ch <- 1":                                      {channelEnds{1, 0, 0, 0, false}, channelEnds{1, 1, 0, 0, true}},
		"var sink func(chan int); sink(ch)":                       {channelEnds{}, channelEnds{}},
	} {
		c := analysistest.Load(t, helpers+"func main() { ch := /*make*/make(chan int);"+body+"}")
		maker := analysistest.Marked[*ast.CallExpr](c, "make")
		if got := countEnds(c.LocalChannel(maker)); got != want.local {
			t.Errorf("%s: locally %+v, want %+v", body, got, want.local)
		}
		if got := countEnds(c.ChannelOf(maker)); got != want.everywhere {
			t.Errorf("%s: everywhere %+v, want %+v", body, got, want.everywhere)
		}
	}
}

func TestAbandoned(t *testing.T) {
	type sends struct {
		fixed, perPass int
		uncounted      bool
	}
	const prelude = "func f(on bool, list []int, run func(func())) { ch := /*make*/make(chan int);"
	for body, want := range map[string]sends{
		"go func() { ch <- 1 }(); <-ch":                                     {},
		"go func() { ch <- 1 }(); if on { <-ch }":                           {fixed: 1},
		"go func() { if on { ch <- 1 } else { ch <- 2 } }(); <-ch":          {},
		"go func() { ch <- 1; ch <- 2 }(); <-ch":                            {fixed: 2},
		"for range list { go func() { ch <- 1 }() }; <-ch":                  {perPass: 1},
		"for range list { go func() { ch <- 1 }() }; for range list {<-ch}": {},
		"for on { go func() { ch <- 1 }() }; <-ch":                          {uncounted: true},
		"run(func() { ch <- 1 })":                                           {fixed: 1, uncounted: true},
		"go func() { <-ch }(); ch <- 1":                                     {},
	} {
		c := analysistest.Load(t, prelude+body+"}")
		var got sends
		if found := c.Abandoned(analysistest.Marked[*ast.CallExpr](c, "make")); found != nil {
			got = sends{found.Tally.Fixed, len(found.Tally.PerPass), found.Tally.Uncounted != nil}
		}
		if got != want {
			t.Errorf("%s: %+v, want %+v", body, got, want)
		}
	}
}
