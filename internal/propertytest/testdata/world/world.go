// Package world is all that a generated program can see. It runs one program in virtual time, fails its
// calls and cancels it as a scenario says, and prints what happens. The rules never see this package.
package world

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"
)

var (
	name      = flag.String("program", "", "the program to run")
	cancelAt  = flag.Duration("cancel", 0, "when its context ends")
	failFrom  = flag.Duration("fail-from", 0, "when calls begin to fail")
	failUntil = flag.Duration("fail-until", 0, "when they work again")
)

// A Program is one version of a generated package.
type Program struct {
	Main func(context.Context, *World) error
	// Held names the program's own locks and flags that are taken.
	Held func() []string
}

// A World records events, and stands for the server that a program calls.
type World struct {
	start time.Time

	mu      sync.Mutex
	events  int
	fetched map[string]bool
	claims  map[string]bool
}

// Run runs the program that the flags name, and exits.
func Run(t *testing.T, programs map[string]Program) {
	synctest.Test(t, func(*testing.T) {
		w := &World{start: time.Now(), fetched: map[string]bool{}, claims: map[string]bool{}}
		log.SetFlags(0)
		log.SetOutput(w)
		ctx, cancel := context.WithCancel(context.Background())
		go run(ctx, w, programs[*name])
		time.Sleep(*cancelAt)
		cancel()
		time.Sleep(*failUntil + 10*time.Minute)
		for _, state := range w.lasting(programs[*name]) {
			fmt.Println("end", state)
		}
		os.Exit(0)
	})
}

func run(ctx context.Context, w *World, p Program) { w.record("returned ", p.Main(ctx, w)) }

func (w *World) record(parts ...any) {
	w.mu.Lock()
	defer w.mu.Unlock()
	// A loop that never waits would stop the clock.
	if w.events++; w.events > 20000 {
		panic("the program spins")
	}
	fmt.Printf("event %v %s\n", time.Since(w.start), fmt.Sprint(parts...))
}

// Write makes an event of each line that the program logs.
func (w *World) Write(line []byte) (int, error) {
	w.record(strings.TrimSpace(string(line)))
	return len(line), nil
}

// Down reports whether calls fail now.
func (w *World) Down() bool {
	now := time.Since(w.start)
	return *failFrom <= now && now < *failUntil
}

// Read returns a value that changes with time. It goes on working after cancellation.
func (w *World) Read(key string) (string, error) {
	w.record("read ", key)
	if w.Down() {
		return "", errors.New("outage")
	}
	w.set(w.fetched, key, true)
	return fmt.Sprint(key, "@", time.Since(w.start)), nil
}

// Fetch is Read, but fails once ctx has ended.
func (w *World) Fetch(ctx context.Context, key string) (string, error) {
	if err := ctx.Err(); err != nil {
		w.record("refused ", key)
		return "", err
	}
	return w.Read(key)
}

// Ready is false for the first seconds, so that a loop waits with nothing wrong.
func (w *World) Ready(key string) bool {
	_, err := w.Read(key)
	return err == nil && time.Since(w.start) >= 8*time.Second
}

// Assert lets a program state what it relies on, without showing the rules a panic.
func (w *World) Assert(holds bool, claim string) {
	if !holds {
		panic("it is not so that " + claim)
	}
}

// Commit may only follow a read that worked.
func (w *World) Commit(key string) {
	w.record("commit ", key)
	w.Assert(w.set(w.fetched, key, true), key+" was read before it was committed")
}

// Claim takes a lock that the server keeps.
func (w *World) Claim(key string) {
	w.record("claim ", key)
	w.set(w.claims, key, true)
}

// Unclaim gives it back.
func (w *World) Unclaim(key string) {
	w.record("unclaim ", key)
	w.set(w.claims, key, false)
}

func (w *World) set(table map[string]bool, key string, value bool) (was bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	was, table[key] = table[key], value
	return was
}
