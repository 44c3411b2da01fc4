package effects_test

import (
	"go/ast"
	"testing"

	"github.com/fixlife/fixlife/internal/analysis/analysistest"
	"github.com/fixlife/fixlife/internal/analysis/effects"
)

func TestPhaseOf(t *testing.T) {
	const step = `func step() { /*at*/ println() }; `
	for code, want := range map[string]effects.Phase{
		`func main() { step() }`:                                                                    effects.StartUp,
		`func main() { go func() { step() }() }`:                                                    effects.StartUp,
		`func main() { for range os.Args { step() } }`:                                              effects.StartUp,
		`func main() { for range make(chan int) { step() } }`:                                       effects.Serving,
		`func main() { for range make(chan int) { mustStep() } }; func mustStep() { step() }`:       effects.StartUp,
		`func main() { http.HandleFunc("/", func(http.ResponseWriter, *http.Request) { step() }) }`: effects.Serving,
	} {
		c := analysistest.Load(t, step+code)
		if got := c.PhaseOf(c.At("at"), 4); got != want {
			t.Errorf("%s: got %v, want %v", code, got, want)
		}
	}
}

func TestMayFailInPassing(t *testing.T) {
	const helpers = `
func read() error { _, err := os.ReadFile("x"); return err }
func parse() error { _, err := strconv.Atoi("x"); os.Remove("x"); return err }
`
	for call, want := range map[string]bool{
		`os.Remove("x")`: true, `read()`: true, `parse()`: false, `http.ListenAndServe("", nil)`: false, `strconv.Atoi("1")`: false,
	} {
		c := analysistest.Load(t, helpers+"func main() { /*at*/ "+call+" }")
		if got := c.MayFailInPassing(analysistest.Marked[*ast.CallExpr](c, "at")); got != want {
			t.Errorf("%s: got %v", call, got)
		}
	}
}
