package proofs_test

import (
	"go/ast"
	"testing"

	"github.com/fixlife/fixlife/internal/analysis/analysistest"
	"github.com/fixlife/fixlife/internal/analysis/index"
	"github.com/fixlife/fixlife/internal/analysis/proofs"
)

func TestEndlessGoroutine(t *testing.T) {
	for body, endless := range map[string]bool{
		"for { time.Sleep(1) }":                                       true,
		"for range time.Tick(1) {}":                                   true,
		"for { select { case <-t.never: return; case <-t.closed: } }": true,
		"for { select { case <-t.unmade: return; case <-t.never: } }": true,
		"again: for { <-time.After(1); goto again }":                  true,
		"for { if t.ok { break }; time.Sleep(1) }; t.loop()":          true,
		"for { select { case <-t.closed: return; case <-t.never: } }": false,
		"for range t.closed {}":                                       false,
		"for { if t.ok { return }; time.Sleep(1) }":                   false,
		"for { <-time.After(1); goto out }; out: println()":           false,
	} {
		c := analysistest.Load(t, `
type T struct{ never, closed, unmade chan int; ok bool }
func (t *T) loop() { for { time.Sleep(1) } }
func main() {
	t := &T{never: make(chan int), closed: make(chan int)}
	/*go*/ go func() { `+body+` }()
	close(t.closed)
}`)
		if got := c.EndlessGoroutine(analysistest.Marked[*ast.GoStmt](c, "go")) != nil; got != endless {
			t.Errorf("%s: endless is %v", body, got)
		}
	}
}

func TestGoroutineMayEndWithItsPeers(t *testing.T) {
	for _, test := range []struct {
		channel, peer string
		may           bool
	}{
		{"make(chan int)", "select { case in <- 1: case <-ctx.Done(): }", true},
		{"make(chan int)", "select { case in <- 1: default: }", true},
		{"make(chan int)", "for room := true; room; { select { case in <- 1: default: room = false } }", true},
		{"make(chan int)", "in <- 1", false},
		{"make(chan int)", "select { case in <- 1: case <-other.Done(): }", false},
		{"make(chan int)", "for { select { case in <- 1: return; default: } }", false},
		{"make(chan int)", "reflect.ValueOf(in).Send(reflect.ValueOf(1))", false},
		{"make(chan int, 8)", "select { case in <- 1: case <-ctx.Done(): }", false},
	} {
		c := analysistest.Load(t, `
func run(ctx, other context.Context) {
	in := `+test.channel+`
	/*go*/ go func() { for { select { case <-in: case <-time.After(1): } } }()
	`+test.peer+`
}`)
		g := c.EndlessGoroutine(analysistest.Marked[*ast.GoStmt](c, "go"))
		if got := c.GoroutineMayEnd(g, index.Path{Root: c.Var("ctx")}); got.Holds() != test.may {
			t.Errorf("%s, %s: got %+v", test.channel, test.peer, got)
		}
	}
}

func TestHowOften(t *testing.T) {
	for body, want := range map[string]proofs.Frequency{
		"start()":                               proofs.Once,
		"go func() { start() }()":               proofs.Once,
		"for { once.Do(start) }":                proofs.Once,
		"for { if one == nil { start() } }":     proofs.Once,
		"start(); start()":                      proofs.Few,
		"for range os.Args { start() }":         proofs.Few,
		"":                                      proofs.Unseen,
		"for { start() }":                       proofs.Many,
		"for range time.Tick(1) { start() }":    proofs.Many,
		"for { t := new(T); t.once.Do(start) }": proofs.Many,
		`http.HandleFunc("/", func(http.ResponseWriter, *http.Request) { start() })`: proofs.Many,
	} {
		c := analysistest.Load(t, `
type T struct{ once sync.Once }
var ( once sync.Once; one *T )
func start() { /*site*/ println() }
func main() { `+body+` }`)
		if got := c.HowOften(c.At("site")); got != want {
			t.Errorf("%s: got %v, want %v", body, got, want)
		}
	}
}

func TestCallersExpectReturn(t *testing.T) {
	for body, expects := range map[string]bool{
		"go run(ctx)": true,
		"if err := run(ctx); err != nil { log.Fatal(err) }": true,
		"for ctx.Err() == nil { run(ctx) }":                 true,
		"for { run(ctx) }":                                  false,
		"log.Fatal(run(ctx))":                               false,
		`run(ctx); panic("it returned")`:                    false,
		"for { func() { run(ctx) }() }":                     false,
	} {
		c := analysistest.Load(t, `
func run(ctx context.Context) error { select {} }
func serve(ctx context.Context) { `+body+` }`)
		if got := c.CallersExpectReturn(c.Func("run")); got.Holds() != expects {
			t.Errorf("%s: got %+v", body, got)
		}
	}
}
