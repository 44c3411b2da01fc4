package config

import (
	"encoding/binary"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode/utf16"

	"github.com/fixlife/fixlife/internal/rule"
)

var testRules = []string{"nil-map", "sleep-context"}

func writeFile(t *testing.T, path, text string) string {
	t.Helper()
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func load(t *testing.T, text string) (*Config, error) {
	t.Helper()
	return Load(writeFile(t, filepath.Join(t.TempDir(), FileName), text), testRules)
}

func expectConfig(t *testing.T, text string, want Config) {
	t.Helper()
	got, err := load(t, text)
	if err != nil {
		t.Fatal(err)
	}
	if want.Path = got.Path; !reflect.DeepEqual(*got, want) {
		t.Errorf("got  %+v\nwant %+v", *got, want)
	}
}

func asUTF16(text string) string {
	var encoded []byte
	for _, unit := range utf16.Encode([]rune("\uFEFF" + text)) {
		encoded = binary.LittleEndian.AppendUint16(encoded, unit)
	}
	return string(encoded)
}

func TestSpellingsAgree(t *testing.T) {
	const clean = `version: 1
only: [nil-map, sleep-context]
skip: [nil-map]
exclude:
  - pkg/old
tests: true
tags: [e2e]
allow-api-change: true
fallback: reject
retry-interval: 500ms
breaker-words: [shedder, AdmissionValve]
keep-not-found: true
watch-functions: [example.com/app/store.Client.Watch]
cache-functions: [example.com/app.Remember]
fatal-functions: [example.com/app/log.Die]
`
	want := Config{
		Only: testRules, Skip: []string{"nil-map"}, Exclude: []string{"pkg/old"}, Tests: true, Tags: []string{"e2e"},
		Options: rule.Options{
			AllowAPIChange: true, RejectUntilCounting: true, RetryInterval: 500 * time.Millisecond, KeepNotFound: true,
			WatchFunctions: []string{"example.com/app/store.Client.Watch"},
			CacheFunctions: []string{"example.com/app.Remember"},
			FatalFunctions: []string{"example.com/app/log.Die"},
			BreakerWords:   []string{"shedder", "AdmissionValve"},
		},
	}
	swap := func(pairs ...string) string { return strings.NewReplacer(pairs...).Replace(clean) }
	for name, text := range map[string]string{
		"clean":            clean,
		"CRLF":             swap("\n", "\r\n"),
		"BOM":              "\uFEFF" + clean,
		"BOM and comment":  "\uFEFF# ours\r\n" + clean,
		"UTF-16":           asUTF16(clean),
		"quotes":           swap("true", `"true"`, "500ms", "'500ms'", "version: 1", `"version": "1"`),
		"yes":              swap("true", "Yes"),
		"no brackets":      swap("[", "", "]", ""),
		"document markers": "---\n" + clean + "---\n",
		"alias":            swap("only: [nil-map", "only: [&n nil-map", "skip: [nil-map]", "skip: [*n]"),
		"package pattern":  swap("pkg/old", "./pkg/old/..."),
		"major version":    swap("app/", "app/v2/", "app.", "app/v2."),
		"receiver":         swap("example.com/app/store.Client", "(*example.com/app/store.Client)"),
	} {
		t.Run(name, func(t *testing.T) { expectConfig(t, text, want) })
	}
}

func TestNoContentIsTheDefault(t *testing.T) {
	for _, text := range []string{"", "\uFEFF", "\r\n", "# nothing yet\n", "---\n", "{}", "exclude:\ntests:\n"} {
		expectConfig(t, text, *Default())
	}
}

func TestErrorsNameLineAndCause(t *testing.T) {
	for text, want := range map[string]string{
		"tests: true\nretry_interval: 2s": `:2: unknown key "retry_interval"; did you mean retry-interval?`,
		"linters: {}":                     `:1: unknown key "linters"; use one of allow-api-change, `,
		"nil-map: false":                  `:1: nil-map is a rule, not a key`,
		"skip:\n- nil-map\n- sleep":       `:3: unknown rule "sleep"; did you mean sleep-context?`,
		"tests: true\ntests: false":       ":2: tests is already set on line 1",
		"tests: true\n---\ntags: [a]":     ":3: a second YAML document",
		"tests:true":                      `:1: expected lines of the form "key: value"`,
		"tests: maybe":                    `:1: "maybe" is neither true nor false`,
		"tests: [true]":                   ":1: expected a single value",
		"skip: {nil-map: true}":           ":1: expected a list",
		"skip: &s [*s]":                   ":1: expected a single value",
		"version: 2":                      "upgrade fixlife",
		"retry-interval: 2":               "with a unit",
		"retry-interval: 0s":              "not a positive duration",
		"fallback: deny":                  "either allow or reject",
		"tags: ['!linux']":                "not a build tag",
		"breaker-words: [pkg.Valve]":      "not a word or a name",
		"fatal-functions: [Die]":          "not a function's full name",
		"exclude:\n\t- a":                 "indent with spaces",
		"exclude:\n- *.pb.go":             "in quotes",
		"a:\u00a0b\nc: d":                 "no-break space",
		"```yaml\ntests: true\n```":       "Markdown fence",
		"exclude: [“a”]":                  "curly quotes",
		"exclude: ['']":                   "an empty pattern",
		`exclude: [pkg\old]`:              "forward slashes",
		"exclude: ['!a']":                 "negated",
		"exclude: ['^pkg/']":              "regular expression",
		"exclude: ['a[']":                 "not a valid glob",
	} {
		if _, err := load(t, text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got error %v, want one with %q", text, err, want)
		}
	}
	if _, err := load(t, strings.Repeat("#", maxConfigSize+1)); err == nil || !strings.Contains(err.Error(), "larger than") {
		t.Errorf("a huge file: got error %v", err)
	}
}

func TestExcludes(t *testing.T) {
	files := []string{"main.go", "gen/a.go", "general/a.go", "pkg/gen/a.go", "pkg/x.pb.go"}
	for pattern, want := range map[string]string{
		"gen":            "gen/a.go pkg/gen/a.go",
		"gen/":           "gen/a.go pkg/gen/a.go",
		"/gen":           "gen/a.go",
		"./gen/...":      "gen/a.go",
		"*.pb.go":        "pkg/x.pb.go",
		"pkg/*.go":       "pkg/x.pb.go",
		"pkg/**":         "pkg/gen/a.go pkg/x.pb.go",
		"**/gen/*.go":    "gen/a.go pkg/gen/a.go",
		"/gen, *.pb.go":  "gen/a.go pkg/x.pb.go",
		"/{gen,general}": "gen/a.go general/a.go",
		"./...":          strings.Join(files, " "),
	} {
		c, err := load(t, "exclude: ['"+pattern+"']")
		if err != nil {
			t.Fatal(err)
		}
		got := slices.DeleteFunc(slices.Clone(files), func(name string) bool { return !c.Excludes(filepath.Join(filepath.Dir(c.Path), name)) })
		if strings.Join(got, " ") != want {
			t.Errorf("%s excludes %v, want %s", pattern, got, want)
		}
	}
}

func TestFindTakesTheNearest(t *testing.T) {
	top := t.TempDir()
	writeFile(t, filepath.Join(top, FileName), "tags: [top]")
	writeFile(t, filepath.Join(top, "a", otherFileName), "tags: [a]")
	for dir, want := range map[string]string{"": "top", "b/c": "top", "a/b": "a"} {
		if c, err := Find(filepath.Join(top, dir), testRules); err != nil || !slices.Equal(c.Tags, []string{want}) {
			t.Errorf("from %q: got %+v, %v", dir, c, err)
		}
	}
	writeFile(t, filepath.Join(top, otherFileName), "")
	if _, err := Find(top, testRules); err == nil || !strings.Contains(err.Error(), "both") {
		t.Errorf("two config files: got error %v", err)
	}
}
