package config

import (
	"maps"
	"path/filepath"
	"strings"
	"testing"
)

var sampleSite = Site{Package: "example.com/app", Function: "poll", Rule: "sleep-context", Code: `send("<é>", &v)`}

func TestBaselineRoundTrip(t *testing.T) {
	want := Baseline{sampleSite: 2}
	encoded, err := want.Encode()
	if err != nil {
		t.Fatal(err)
	}
	for _, text := range []string{string(encoded), "\uFEFF" + strings.ReplaceAll(string(encoded), "\n", "\r\n")} {
		got, err := ReadBaseline(writeFile(t, filepath.Join(t.TempDir(), "b.json"), text))
		if err != nil || !maps.Equal(got, want) {
			t.Fatalf("got %v, %v", got, err)
		}
		if taken := [...]bool{got.Take(sampleSite), got.Take(sampleSite), got.Take(sampleSite)}; taken != [...]bool{true, true, false} {
			t.Errorf("two recorded findings accept %v", taken)
		}
	}
}

func TestBaselineWithMergeConflictCanBeRewritten(t *testing.T) {
	path := writeFile(t, filepath.Join(t.TempDir(), "b.json"), "{\n  \"fixlifeBaseline\": 1,\n<<<<<<< HEAD\n")
	if _, err := ReadBaseline(path); err == nil || !strings.Contains(err.Error(), "write it again") {
		t.Errorf("got error %v", err)
	}
	if err := (Baseline{sampleSite: 1}).Write(path); err != nil {
		t.Fatal(err)
	}
	if got, err := ReadBaseline(path); err != nil || got[sampleSite] != 1 {
		t.Errorf("got %v, %v", got, err)
	}
}

func TestBadBaselines(t *testing.T) {
	for text, want := range map[string]string{
		`{"version": 1, "findings": []}`:           "not a fixlife baseline",
		`{"fixlifeBaseline": 1, "findings": [{}]}`: "finding 1 lacks",
		asUTF16(`{"fixlifeBaseline": 1}`):          "not UTF-8",
	} {
		_, err := ReadBaseline(writeFile(t, filepath.Join(t.TempDir(), "b.json"), text))
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got error %v, want one with %q", text, err, want)
		}
	}
}
