package effects_test

import (
	"testing"

	"github.com/fixlife/fixlife/internal/analysis/analysistest"
)

func TestBlocking(t *testing.T) {
	const helpers = `
var on bool
func try() error
func hold(ctx context.Context) { <-ctx.Done() }
func optional(ctx context.Context) { if !on { return }; <-ctx.Done() }
func fallible(ctx context.Context) error { if err := try(); err != nil { return err }; <-ctx.Done(); return nil }
func ping(ctx context.Context) { pong(ctx) }
func pong(ctx context.Context) { ping(ctx) }
`
	for body, want := range map[string]struct{ may, sure bool }{
		"<-ctx.Done()":          {true, true},
		"select {}":             {true, true},
		"hold(ctx)":             {true, true},
		"_ = fallible(ctx)":     {true, true},
		"optional(ctx)":         {true, false},
		"go hold(ctx)":          {false, false},
		"ping(ctx)":             {false, false},
		"if on { hold(ctx) }":   {true, false},
		"return; <-ctx.Done()":  {false, false},
		"for range 3 { try() }": {false, false},
		"if on { hold(ctx) } else { <-ctx.Done() }":                               {true, true},
		"for ctx.Err() == nil { try() }":                                          {true, true},
		"for { if try() != nil { return } }":                                      {true, true},
		"for { if on { break } }":                                                 {false, false},
		"for { if try() != nil { continue }; return }":                            {false, false},
		"for range time.Tick(1) {}":                                               {true, true},
		"select { case <-ctx.Done(): case <-time.After(1): }":                     {false, false},
		"var wg sync.WaitGroup; wg.Go(func() { hold(ctx) }); wg.Wait()":           {true, true},
		"var wg sync.WaitGroup; wg.Go(func() { try() }); go wg.Wait(); wg.Wait()": {false, false},
	} {
		c := analysistest.Load(t, helpers+"func f(ctx context.Context) {"+body+"}")
		if may, sure := c.Blocks(c.Func("f")), c.BlockingStatement(c.Func("f")) != nil; may != want.may || sure != want.sure {
			t.Errorf("%s: may block: %v, surely: %v", body, may, sure)
		}
	}
}
