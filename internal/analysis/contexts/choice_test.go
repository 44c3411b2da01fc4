package contexts_test

import (
	"go/ast"
	"strings"
	"testing"

	"github.com/fixlife/fixlife/internal/analysis/analysistest"
	"github.com/fixlife/fixlife/internal/analysis/contexts"
)

// Each want is the code that is chosen, or "manual: " and part of the reason, or "none".
type choiceCase struct{ name, want, code string }

const prelude = `
func work() {}
func step(context.Context) error { return nil }
func root() context.Context { ctx, _ := signal.NotifyContext(context.Background(), os.Interrupt); return ctx }
`

func checkChoices(t *testing.T, need contexts.Need, cases []choiceCase) {
	for _, tc := range cases {
		t.Run(tc.name, func(t *testing.T) {
			c := analysistest.Load(t, tc.code+prelude)
			choice := c.ContextAt(analysistest.Marked[*ast.CallExpr](c, "site"), need)
			reason, manual := strings.CutPrefix(tc.want, "manual: ")
			switch {
			case manual && (choice.Verdict == contexts.Usable || !strings.Contains(choice.Reason, reason)),
				tc.want == "none" && choice.Verdict != contexts.NoContext,
				!manual && tc.want != "none" && (choice.Verdict != contexts.Usable || choice.Code != tc.want):
				t.Errorf("got verdict %d, %q, %q; want %s", choice.Verdict, choice.Code, choice.Reason, tc.want)
			}
		})
	}
}

func TestContextForWorkThatOutlivesItsFunction(t *testing.T) {
	const start = "\nfunc start(ctx context.Context) { /*site*/ work() }"
	checkChoices(t, contexts.Need{Outlives: true, Channel: true}, []choiceCase{
		{"signal", "ctx", `func main() { start(root()) }` + start},
		{"background", "manual: nothing ever cancels", `func main() { start(context.TODO()) }` + start},
		{"cancel dropped", "manual: nothing ever cancels", `
			func main() { ctx, cancel := context.WithCancel(context.TODO()); _ = cancel; start(ctx) }` + start},
		{"deferred in main", "ctx", `
			func main() { ctx, cancel := context.WithCancel(context.TODO()); defer cancel(); start(ctx); select {} }` + start},
		{"cancelled after start-up in main", "manual: as soon as start-up is over", `
			func main() { ctx, cancel := context.WithCancel(root()); start(ctx); cancel(); select {} }` + start},
		{"cancelled after a wait in main", "ctx", `
			func main() { ctx, cancel := context.WithCancel(context.TODO()); start(ctx); <-make(chan os.Signal); cancel(); work() }` + start},
		{"cancelled on failure", "ctx", `
			func Boot(parent context.Context) error {
				ctx, cancel := context.WithCancel(parent)
				start(ctx)
				if err := step(parent); err != nil { cancel(); return err }
				return nil
			}` + start},
		{"cancelled in a branch", "manual: cancelled when boot returns", `
			func boot(quick bool) { ctx, cancel := context.WithCancel(root()); start(ctx); if quick { cancel() } }` + start},
		{"cancelled by a helper", "manual: cancelled when boot returns", `
			func finish(f func()) { f() }
			func boot() { ctx, cancel := context.WithCancel(root()); defer finish(cancel); start(ctx) }` + start},
		{"cancelled by a closure", "manual: cancelled when boot returns", `
			func boot() { ctx, cancel := context.WithCancel(root()); done := func() { cancel() }; defer done(); start(ctx) }` + start},
		{"cancelled by a local object", "manual: cancelled when boot returns", `
			type session struct{ cancel func() }
			func (s *session) end() { s.cancel() }
			func boot() { ctx, cancel := context.WithCancel(root()); s := &session{cancel}; defer s.end(); start(ctx) }` + start},
		{"cancelled by a timer", "manual: has a timeout", `
			func boot() { ctx, cancel := context.WithCancel(root()); time.AfterFunc(time.Second, cancel); start(ctx) }` + start},
		{"through options", "manual: has a timeout", `
			type options struct{ Ctx context.Context }
			func begin(o options) { ctx := o.Ctx; start(ctx) }
			func main() { ctx, _ := context.WithTimeout(root(), 1); begin(options{Ctx: ctx}) }` + start},
		{"through a channel", "manual: has a timeout", `
			var jobs = make(chan context.Context)
			func main() { ctx, _ := context.WithTimeout(root(), 1); jobs <- ctx }
			func serve() { start(<-jobs) }` + start},
		{"through a function value", "manual: has a timeout", `
			var hook = start
			func main() { ctx, _ := context.WithTimeout(root(), 1); hook(ctx) }` + start},
		{"from code out of sight", "manual: cannot be traced", `
			func boot(s interface{ Scope() context.Context }) { start(s.Scope()) }` + start},
		{"channel that nothing closes", "manual: nothing ever cancels", `
			func main() { run(make(chan struct{})) }
			func run(stop <-chan struct{}) { /*site*/ work() }`},
		{"channel that is closed", "stop", `
			func main() { c := make(chan struct{}); run(c); func(d chan struct{}) { close(d) }(c) }
			func run(stop <-chan struct{}) { /*site*/ work() }`},
	})
}

func TestContextOfCallersOutOfSight(t *testing.T) {
	checkChoices(t, contexts.Need{Outlives: true}, []choiceCase{
		{"no other use", "ctx", `package p
			func New(ctx context.Context) *int { /*site*/ work(); return nil }`},
		{"bounds a step", "manual: only for dial(ctx)", `package p
			func New(ctx context.Context, dial func(context.Context) error) *int { dial(ctx); /*site*/ work(); return nil }`},
		{"bounds a helper's step", "manual: only for connect(ctx, d)", `package p
			func New(ctx context.Context, d net.Dialer) *int { return connect(ctx, d) }
			func connect(ctx context.Context, d net.Dialer) *int { d.DialContext(ctx, "", ""); /*site*/ work(); return nil }`},
		{"bounds a wait", "manual: callers out of sight", `package p
			func Connect(ctx context.Context, ready chan int) error {
				/*site*/ work()
				select {
				case <-ready: return nil
				case <-ctx.Done(): return ctx.Err()
				}
			}`},
		{"already serves lasting work", "ctx", `package p
			func New(ctx context.Context, dial func(context.Context) error) *int {
				dial(ctx)
				go func() { <-ctx.Done() }()
				/*site*/ work()
				return nil
			}`},
		{"the module's callers show what to pass", "ctx", `package p
			func Main() { New(root(), step) }
			func New(ctx context.Context, dial func(context.Context) error) *int { dial(ctx); /*site*/ work(); return nil }`},
		{"the function lasts", "ctx", `package p
			func Run(ctx context.Context, dial func(context.Context) error) { dial(ctx); /*site*/ work(); <-ctx.Done() }`},
	})
}

func TestFieldsAsCandidates(t *testing.T) {
	const (
		holder = "type T struct { ctx context.Context; cancel func(); stop, ready chan struct{}; mu sync.Mutex }\n"
		loop   = "\nfunc (t *T) loop() { for { /*site*/ work() } }"
	)
	checkChoices(t, contexts.Need{Channel: true}, []choiceCase{
		{"set by the constructor", "t.ctx", holder + `func main() { (&T{ctx: root()}).loop() }` + loop},
		{"set just after", "t.ctx", holder + `
			func newT() *T { t := &T{}; t.ctx, t.cancel = context.WithCancel(context.TODO()); return t }` + loop},
		{"set on one path", "manual: may still be nil", holder + `
			func newT(on bool) *T { t := &T{}; if on { t.ctx = root() }; return t }` + loop},
		{"left out by another constructor", "manual: may still be nil", holder + `
			var a, b = &T{ctx: root()}, &T{}` + loop},
		{"replaced in use", "manual: assigned while the object is in use", holder + `
			func newT() *T { return &T{ctx: root()} }
			func (t *T) reset() { t.ctx = root() }` + loop},
		{"replaced, but the loop reads it already", "t.ctx", holder + `
			func (t *T) start() { t.ctx = root(); go t.loop() }
			func (t *T) loop() { for { step(t.ctx); /*site*/ work() } }`},
		{"read only under a lock", "manual: assigned while the object is in use", holder + `
			func (t *T) start() { t.ctx = root(); go t.loop() }
			func (t *T) loop() { for { t.mu.Lock(); step(t.ctx); t.mu.Unlock(); /*site*/ work() } }`},
		{"holds Background", "none", holder + `var a = &T{ctx: context.Background()}` + loop},
		{"holds a request's", "manual: belongs to one request", holder + `
			func serve(r *http.Request) *T { return &T{ctx: r.Context()} }` + loop},
		{"closed by Close", "t.stop", holder + `
			var a = &T{stop: make(chan struct{}), ready: make(chan struct{})}
			func (t *T) Close() { t.end() }
			func (t *T) end() { close(t.stop) }
			func (t *T) sync() { close(t.ready) }` + loop},
		{"closed by other code too", "none", holder + `
			var a = &T{stop: make(chan struct{})}
			func (t *T) Close() { close(t.stop) }
			func (t *T) finish() { close(t.stop) }` + loop},
		{"sent to", "none", holder + `
			var a = &T{stop: make(chan struct{})}
			func (t *T) Close() { close(t.stop) }
			func (t *T) pause() { t.stop <- struct{}{} }` + loop},
		{"two signals", "manual: both t.ctx and t.stop", holder + `
			var a = &T{ctx: root(), stop: make(chan struct{})}
			func (t *T) Close() { close(t.stop) }` + loop},
		{"of a borrowed object", "none", holder + `
			func main() { poll(&T{ctx: root()}) }
			func poll(t *T) { for { /*site*/ work() } }`},
		{"of options", "o.ctx", holder + `
			func main() { poll(T{ctx: root()}) }
			func poll(o T) { for { /*site*/ work() } }`},
		{"beside a parameter", "ctx", holder + `
			func main() { (&T{ctx: root()}).loop(root()) }
			func (t *T) loop(ctx context.Context) { for { /*site*/ work() } }`},
		{"beside a parameter that the loop does not use", "t.ctx", holder + `
			func main() { (&T{ctx: root()}).loop(root()) }
			func (t *T) loop(ctx context.Context) { for { step(t.ctx); /*site*/ work() } }`},
		{"after it has ended", "manual: may already be cancelled", holder + `
			func main() { (&T{ctx: root()}).loop() }
			func (t *T) loop() { <-t.ctx.Done(); for { /*site*/ work() } }`},
	})
}

func TestContextForWorkWithinTheCall(t *testing.T) {
	checkChoices(t, contexts.Need{}, []choiceCase{
		{"whatever the caller passes", "ctx", `
			func boot(s interface{ Scope() context.Context }) { run(s.Scope()) }
			func run(ctx context.Context) { /*site*/ work() }`},
		{"a local that cannot be traced", "manual: cannot be traced past s.Scope()", `
			func boot(s interface{ Scope() context.Context }) { ctx := s.Scope(); step(ctx); /*site*/ work() }`},
		{"behind a loop that its end leaves", "manual: one way past", `
			func run(ctx context.Context, n int) {
				for range n { if ctx.Err() != nil { break } }
				/*site*/ work()
			}`},
		{"behind a loop that returns on its end", "ctx", `
			func run(ctx context.Context, n int) {
				for range n { if ctx.Err() != nil { return } }
				/*site*/ work()
			}`},
		{"behind its own cancel", "manual: already cancelled here", `
			func run() { ctx, cancel := context.WithCancel(root()); step(ctx); cancel(); /*site*/ work() }`},
	})
}
