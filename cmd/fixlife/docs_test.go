package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/fixlife/fixlife/rewrites"
)

func readDoc(t *testing.T, name string) string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(checkoutDir(t), name))
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func TestRulePages(t *testing.T) {
	dir := filepath.Join(checkoutDir(t), "docs", "rules")
	for _, r := range rewrites.All() {
		page := "docs/rules/" + r.Name + ".md"
		if *update {
			if err := os.WriteFile(filepath.Join(dir, r.Name+".md"), []byte(r.Doc), 0o644); err != nil {
				t.Fatal(err)
			}
		}
		if readDoc(t, page) != r.Doc {
			t.Errorf("%s differs from the rule's doc.md; edit that, and run: go test ./cmd/fixlife -run RulePages -update", page)
		}
		if !strings.Contains(readDoc(t, "README.md"), "("+page+")") {
			t.Errorf("README.md does not link to %s", page)
		}
	}
	if pages, err := os.ReadDir(dir); err != nil || len(pages) != len(rewrites.All()) {
		t.Errorf("docs/rules has %d pages for %d rules (%v)", len(pages), len(rewrites.All()), err)
	}
}

func TestEveryCommandAndFlagIsDocumented(t *testing.T) {
	manual := readDoc(t, "docs/cli.md")
	for _, command := range (process{}).newApp().Commands {
		for _, word := range append(flagSpellings(command), "fixlife "+command.Name) {
			if !strings.Contains(manual, "`"+word) {
				t.Errorf("docs/cli.md does not mention %s", word)
			}
		}
	}
}
