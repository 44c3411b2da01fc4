package effects_test

import (
	"go/ast"
	"slices"
	"strings"
	"testing"

	"github.com/fixlife/fixlife/internal/analysis/analysistest"
	"github.com/fixlife/fixlife/internal/analysis/effects"
	"github.com/fixlife/fixlife/internal/analysis/index"
)

var kindNames = map[effects.Kind]string{
	effects.Unknown: "unknown", effects.Exits: "exits", effects.Sleeps: "sleeps", effects.Receives: "receives", effects.Sends: "sends",
	effects.Closes: "closes", effects.Waits: "waits", effects.Counts: "counts", effects.Signals: "signals", effects.Locks: "locks",
	effects.Unlocks: "unlocks", effects.Assigns: "assigns", effects.Writes: "writes", effects.Spawns: "spawns",
	effects.Queries: "queries", effects.Commands: "commands", effects.Logs: "logs",
}

const prelude = `
type T struct {
	sync.Mutex
	n int; m map[int]int; done chan int; wg sync.WaitGroup; flag atomic.Bool; once sync.Once; hook func(); cancel context.CancelFunc
}
func (t *T) one()   { t.two() }
func (t *T) two()   { t.three() }
func (t *T) three() { t.Unlock(); t.one() }
func end(c chan int) { close(c) }
func apply(f func()) { f() }
func scratch() int { m := map[int]int{}; m[1] = 1; var b strings.Builder; b.WriteString(""); n := 0; n++; return n }
func (t T) onCopy() { t.n = 1 }
func fill(m map[int]int) { m[1] = 1 }
`

func TestEffects(t *testing.T) {
	for body, want := range map[string]string{
		"t.one()":                               "unlocks t.Mutex",
		"end(t.done); end(u.done)":              "closes t.done, closes u.done",
		"apply(func() { t.n++ })":               "writes t.n",
		"_ = func() { t.n++ }":                  "",
		"go t.one()":                            "spawns t",
		"t.once.Do(func() { end(t.done) })":     "closes t.done",
		"scratch(); t.onCopy()":                 "",
		"n = 1; fill(t.m)":                      "assigns n, writes t.m[]",
		"m := t.m; delete(m, 1)":                "writes t.m",
		"m := map[int]int{}; fill(m)":           "assigns m[]",
		"t.flag.Store(true)":                    "writes t.flag",
		"t.wg.Add(1); t.wg.Add(-1); t.cancel()": "counts t.wg, signals t.cancel, signals t.wg",
		"for range t.done {}; <-time.After(1)":  "receives t.done, sleeps",
		"log.Print(fmt.Sprint(1)); log.Fatal()": "exits, logs",
		`os.Remove(""); os.Stat("")`:            "commands, queries",
		"switch v := error(nil).(type) {}":      "",
		"t.hook()":                              "unknown",
		"flag.Parse()":                          "unknown",
	} {
		c := analysistest.Load(t, prelude+"func f(t, u *T, n int) { /*1*/ {"+body+"} }")
		var got []string
		for e := range c.Effects(c.At("1")) {
			if e.Kind != effects.Reads {
				got = append(got, strings.TrimSpace(kindNames[e.Kind]+" "+e.Path.String()))
			}
		}
		if slices.Sort(got); strings.Join(slices.Compact(got), ", ") != want {
			t.Errorf("%s: got %q, want %q", body, got, want)
		}
	}
}

func TestOnlyTellsHazardsFromTheUnknown(t *testing.T) {
	c := analysistest.Load(t, prelude+"func f(t *T) { /*yes*/ scratch(); /*no*/ t.one(); /*unknown*/ t.hook() }")
	for _, want := range []index.Truth{index.Yes, index.No, index.Unknown} {
		if got := c.Only(analysistest.Marked[ast.Stmt](c, want.String()), effects.Quiet); got.Truth != want {
			t.Errorf("got %v (%s), want %v", got.Truth, got.Why, want)
		}
	}
}
