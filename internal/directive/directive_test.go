package directive_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/fixlife/fixlife/internal/directive"
)

func TestParse(t *testing.T) {
	for _, c := range []struct {
		comment   string
		afterCode bool
		want      string
	}{
		{"//fixlife:ignore a,b two  words", false, "[{[a b] two words false}]"},
		{"//nolint:errcheck //fixlife:ignore a why", false, "[{[a] why false}]"},
		{"// #nosec G104 // fixlife:ignore a why", false, "[{[a] why false}]"},
		{"//fixlife:ignore a why //fixlife:ignore b so", false, "[{[a] why false} {[b] so false}]"},
		{"// rest a while //fixlife:ignore a why", true, "[{[a] why false}]"},
		{"// Write //fixlife:ignore RULE reason to silence it.", false, "[]"},
		{"//fixlife:ignored a why", false, "[]"},
		{"//nolint:fixlife", false, "[{[]  true}]"},
		{"// nolint:errcheck, fixlife,gosec // why", true, "[{[]  true}]"},
		{"//nolint:fixlifer", true, "[]"},
		{"//nolint:errcheck // not fixlife", true, "[]"},
		{"//nolint", true, "[]"},
	} {
		if got := fmt.Sprint(directive.Parse(c.comment, c.afterCode)); got != c.want {
			t.Errorf("%s: got %s, want %s", c.comment, got, c.want)
		}
	}
}

func TestInsert(t *testing.T) {
	const before = "package p\n\nfunc f() {\n\tuse(`a\n\tb`, wait())\n}\n"
	const after = "package p\n\nfunc f() {\n\t//fixlife:ignore a one two */ three\n\tuse(`a\n\tb`, wait())\n}\n"
	for _, lineEnd := range []string{"\n", "\r\n"} {
		text := []byte(strings.ReplaceAll(before, "\n", lineEnd))
		got, err := directive.Insert(text, 5, 6, "a", "one\ntwo */\x00\ufeff\xff three")
		if want := strings.ReplaceAll(after, "\n", lineEnd); string(got) != want {
			t.Errorf("got %q, %v", got, err)
		}
	}
}
