package proofs_test

import (
	"go/ast"
	"testing"

	"github.com/fixlife/fixlife/internal/analysis/analysistest"
	"github.com/fixlife/fixlife/internal/analysis/index"
	"github.com/fixlife/fixlife/internal/analysis/proofs"
)

const endingPrelude = `
type T struct{ in chan int; next func(context.Context) error; job func(context.Context) }
func fresh() *T { return /*start*/ &T{} }
func (t *T) flush() { t.save() }
func (t *T) save()  { /*use*/ println() }
func (t *T) run(ctx context.Context) { for { select { case <-ctx.Done(): return; case <-t.in: } } }
func (t *T) pause(ctx context.Context) error {
	select { case <-ctx.Done(): return ctx.Err(); case <-time.After(1): return nil }
}
func (t *T) offer(ctx context.Context) { select { case <-ctx.Done(): case t.in <- 1: } }
`

func TestNotLate(t *testing.T) {
	for body, late := range map[string]bool{
		"t.flush(); <-ctx.Done()":                                                 false,
		"<-ctx.Done(); t.flush()":                                                 true,
		"defer t.flush(); <-ctx.Done()":                                           true,
		"defer func() { t.flush() }(); t.run(ctx)":                                true,
		"defer t.flush()":                                                         false,
		"t.run(ctx); t.flush()":                                                   true,
		"go t.run(ctx); t.flush()":                                                false,
		"go func() { <-ctx.Done(); t.flush() }()":                                 true,
		"<-ctx.Done(); go t.flush()":                                              true,
		"context.AfterFunc(ctx, t.flush)":                                         true,
		"for ctx.Err() == nil { t.flush() }":                                      false,
		"for ctx.Err() == nil {}; t.flush()":                                      true,
		"if err := ctx.Err(); err != nil { return }; t.flush()":                   false,
		"for { select { case <-ctx.Done(): return; case <-t.in: t.flush() } }":    false,
		"for { select { case <-ctx.Done(): println(); case <-t.in: t.flush() } }": true,
		"for on := true; on; { select { case <-ctx.Done(): on = false; case <-t.in: t.flush() } }": false,
		"if t.pause(ctx) != nil { return }; t.flush()":                                             false,
		"if t.pause(ctx) != nil { t.flush() }":                                                     true,
		"for range 3 { t.offer(ctx); t.flush() }":                                                  false,
		"for { if err := t.next(ctx); err != nil { break } }; t.flush()":                           true,
		"t.job(ctx); t.flush()":                                                                    true,
		"cancel(); t.flush()":                                                                      true,
		"defer cancel(); t.flush()":                                                                false,
		"defer t.flush(); defer cancel()":                                                          true,
		"_, stop := context.WithTimeout(ctx, 1); stop(); t.flush()":                                false,
		"c, _ := context.WithTimeout(context.Background(), 1); <-c.Done(); t.flush()":              false,
		"var g sync.WaitGroup; g.Go(func() { t.run(ctx) }); g.Wait(); t.flush()":                   true,
		"var g sync.WaitGroup; g.Go(func() {}); g.Wait(); t.flush()":                               false,
		"over := make(chan struct{}); go func() { t.run(ctx); close(over) }(); <-over; t.flush()":  true,
		"for { t.flush(); t.run(ctx) }":                                                            true,
		"for { t := fresh(); t.flush(); t.run(ctx) }":                                              false,
		"again: t.flush(); <-ctx.Done(); goto again":                                               true,
	} {
		c := analysistest.Load(t, "func f(t *T) { ctx, cancel := context.WithCancel(context.Background()); _ = cancel\n"+body+"}"+endingPrelude)
		got := c.NotLate(analysistest.Marked[*ast.CallExpr](c, "use"), proofs.Ending{Signal: index.Path{Root: c.Var("ctx")}, Start: c.At("start")})
		if got.Holds() == late {
			t.Errorf("%s: got %v (%s)", body, got.Truth, got.Why)
		}
	}
}
