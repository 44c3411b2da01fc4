package contexts_test

import (
	"go/ast"
	"testing"

	"github.com/fixlife/fixlife/internal/analysis/analysistest"
	"github.com/fixlife/fixlife/internal/analysis/contexts"
)

func TestHandlingOf(t *testing.T) {
	const declarations = `
		type store interface { Get(context.Context) error; Put(context.Context) error }
		var (s store; kept context.Context)
		func ping(ctx context.Context, n int) error { if n > 0 { return pong(ctx, n) }; return s.Get(ctx) }
		func pong(ctx context.Context, n int) error { return ping(ctx, n-1) }
		func tag(ctx context.Context) context.Context { return context.WithValue(ctx, 1, 1) }
		func ignore(context.Context) error { return nil }
		type pacer struct{ ctx context.Context }
		func newPacer(ctx context.Context) *pacer { return &pacer{ctx} }
		func (p *pacer) begin() { go func() { <-p.ctx.Done() }() }
		func keep(ctx context.Context) { kept = ctx }
		func name(ctx context.Context) (any, error) { return ctx.Value(1), nil }`
	reads, writes := contexts.Conduct{Waits: true}, contexts.Conduct{Waits: true, Writes: true, Imperative: true}
	for name, tc := range map[string]struct {
		body string
		want contexts.Conduct
	}{
		"read":             {`s.Get(ctx)`, reads},
		"write":            {`s.Put(ctx)`, writes},
		"cycle of calls":   {`pong(ctx, 1)`, reads},
		"derived":          {`s.Put(tag(ctx))`, writes},
		"done":             {`<-ctx.Done()`, reads},
		"values only":      {`name(ctx); slog.InfoContext(ctx, "")`, contexts.Conduct{}},
		"unnamed":          {`ignore(ctx)`, contexts.Conduct{}},
		"held by a local":  {`p := newPacer(ctx); s.Get(ctx); _ = p`, reads},
		"held and started": {`newPacer(ctx).begin()`, contexts.Conduct{Keeps: true}},
		"stored":           {`keep(ctx)`, contexts.Conduct{Keeps: true}},
		"goroutine":        {`go func() { s.Get(ctx) }()`, contexts.Conduct{Waits: true, Keeps: true}},
		"joined":           {`var wg sync.WaitGroup; wg.Go(func() { s.Get(ctx) }); wg.Wait()`, reads},
		"GET":              {`r, _ := http.NewRequestWithContext(ctx, "GET", "", nil); http.DefaultClient.Do(r)`, reads},
		"POST":             {`r, _ := http.NewRequestWithContext(ctx, "POST", "", nil); http.DefaultClient.Do(r)`, writes},
	} {
		t.Run(name, func(t *testing.T) {
			c := analysistest.Load(t, "func f() { ctx := /*root*/ context.TODO(); "+tc.body+" }"+declarations)
			if got := c.HandlingOf(analysistest.Marked[*ast.CallExpr](c, "root")).Conduct; got != tc.want {
				t.Errorf("got %+v, want %+v", got, tc.want)
			}
		})
	}
}

func TestCommentsOnContexts(t *testing.T) {
	for code, want := range map[string][2]bool{
		"/*site*/ work() //nolint:errcheck,contextcheck":   {true, true},
		"//nolint:contextcheck\n/*site*/ work()":           {true, true},
		"work() //nolint:contextcheck\n/*site*/ work()":    {false, false},
		"// It must outlive the request.\n/*site*/ work()": {false, true},
		"// TODO: pass a context.\n/*site*/ work()":        {false, false},
	} {
		c := analysistest.Load(t, "func f() {\n"+code+"\n}"+prelude)
		site := analysistest.Marked[*ast.CallExpr](c, "site")
		if got := [2]bool{c.IsExcused(site), c.IsExplained(site)}; got != want {
			t.Errorf("%q: excused and explained are %v, want %v", code, got, want)
		}
	}
}

func TestRequestInFrameworkArgument(t *testing.T) {
	c := analysistest.LoadAs(t, "github.com/gin-gonic/gin", `package gin
		type Context struct{ Request *http.Request }
		func handle(c *Context) { /*site*/ work() }`+prelude)
	if choice := c.ContextAt(analysistest.Marked[*ast.CallExpr](c, "site"), contexts.Need{}); choice.Code != "c.Request.Context()" || !choice.Answer().Holds() {
		t.Errorf("got %+v", choice)
	}
}

func TestClosedChannelAt(t *testing.T) {
	c := analysistest.Load(t, `func main() {
		stop, quit := make(chan struct{}), make(chan struct{})
		defer close(stop)
		/*site*/ work()
		<-quit
	}`+prelude)
	if got := c.ClosedChannelAt(c.At("site")); got != c.Var("stop") {
		t.Errorf("got %v", got)
	}
}
