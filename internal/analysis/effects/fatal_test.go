package effects_test

import (
	"testing"

	"github.com/fixlife/fixlife/internal/analysis/analysistest"
)

func TestFailureEndsProcess(t *testing.T) {
	const prelude = `
func open() (int, error) { return 0, io.EOF }
func run() error { _, err := open(); return err }
func work() { os.Remove("x") }
`
	for code, want := range map[string]bool{
		`func main() { run() }`:            true,
		`func main() { run(); work() }`:    false,
		`func main() { log.Fatal(run()) }`: true,
		`func main() { if err := run(); err != nil { work(); os.Exit(1) }; work() }`:                          true,
		`func main() { if err := run(); err != nil { log.Print(err) }; work(); os.Exit(0) }`:                  false,
		`func main() { if err := run(); err != nil { log.Print(err) }; select {} }`:                           false,
		`func main() { err := run(); work(); if err != nil { os.Exit(1) } }`:                                  true,
		`func main() { for run() != nil { work() } }`:                                                         false,
		`func main() { for { if err := run(); err != nil { return }; work() } }`:                              true,
		`func main() { go run(); work() }`:                                                                    false,
		`func main() { switch err := run(); { case err != nil: panic(err) }; work() }`:                        true,
		`func main() { if err := run(); errors.Is(err, io.EOF) { panic(err) }; work() }`:                      false,
		`func main() { os.Exit(code()) }; func code() int { if run() != nil { return 1 }; work(); return 0 }`: true,
		`func main() { if !ok() { return }; work() }; func ok() bool { return run() == nil }`:                 true,
		`func main() { log.Fatal(wrap()) }
		 func wrap() error { if err := run(); err != nil { return fmt.Errorf("%w", err) }; return nil }`: true,
		`func main() { if drop() != nil { return }; work() }; func drop() error { run(); return nil }`: false,
		`var table = map[string]func() error{"run": run}
		 func main() { if err := table["run"](); err != nil { log.Fatal(err) }; work() }`: true,
		`type job interface{ do() error }; type T struct{}; func (T) do() error { return run() }
		 func main() { var j job = T{}; if j.do() != nil { return }; work() }`: true,
		`func must(n int, err error) int { if err != nil { panic(err) }; return n }
		 var n = must(open()); func main() { run() }`: true,
		`func main() { c := make(chan error); go func() { c <- run() }(); work(); log.Fatal(<-c) }`: true,
		`func main() { c := make(chan error); go func() { c <- run() }(); for { log.Print(<-c) } }`: false,
		`func serve(c chan<- error) { if err := run(); err != nil { c <- err } }
		 func main() { c := make(chan error); go serve(c); if err := <-c; err != nil { return }; work() }`: true,
		`func main() { http.HandleFunc("/", func(http.ResponseWriter, *http.Request) { run() }); work() }`: false,
		`type job interface{ do() error }; type T struct{ next job }; func main() {}
		 func (t T) do() error { if err := run(); err != nil { return err }; return t.next.do() }`: false,
		`func main() {}`: false,
	} {
		c := analysistest.Load(t, prelude+code)
		if got := c.FailureEndsProcess(c.Func("open")); got != want {
			t.Errorf("%s: got %v", code, got)
		}
	}
}
