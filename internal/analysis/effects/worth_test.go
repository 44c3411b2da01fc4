package effects_test

import (
	"testing"

	"github.com/fixlife/fixlife/internal/analysis/analysistest"
)

func TestCannotMatter(t *testing.T) {
	const dead, tests = "this code cannot run", "only tests run this"
	for code, want := range map[string]string{
		"func main() { /*1*/ print() }":                                                   "",
		"func main() { if false { go func() { /*1*/ print() }() } }":                      dead,
		"const on = false\nfunc main() { if len(os.Args) > 1 && on { /*1*/ print() } }":   dead,
		"const on = false\nfunc main() { if len(os.Args) > 1 || on { /*1*/ print() } }":   "",
		"const on = true\nfunc main() { if on { return }; /*1*/ print() }":                dead,
		"func main() { return; /*1*/ print() }":                                           dead,
		"func main() { if runtime.GOOS == `plan9` { /*1*/ print() } }":                    "",
		"const odd = runtime.GOOS == `plan9`\nfunc main() { if odd { /*1*/ print() } }":   "",
		"var on = false\nfunc main() { if on { /*1*/ print() } }":                         "",
		"var v = /*1*/ len(os.Args)":                                                      "",
		"package lib\nfunc Setup(t testing.TB) { fill() }\nfunc fill() { /*1*/ print() }": tests,
	} {
		c := analysistest.Load(t, code)
		if got := c.CannotMatter(c.At("1")); got != want {
			t.Errorf("%s: got %q, want %q", code, got, want)
		}
	}
}
