package main

import (
	"os"
	"path/filepath"
	"runtime"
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

func pageOf(rule string) string { return "rewrites/" + strings.ReplaceAll(rule, "-", "") + "/doc.md" }

func TestRulePages(t *testing.T) {
	for _, r := range rewrites.All() {
		page := pageOf(r.Name)
		if readDoc(t, page) != r.Doc {
			t.Errorf("%s does not embed %s", r.Name, page)
		}
		if !strings.Contains(readDoc(t, "README.md"), "("+page+")") {
			t.Errorf("README.md does not link to %s", page)
		}
	}
}

// docs/rules holds symbolic links, for the addresses that the first release gave its rules' pages.
func TestFirstAddressesOfRulePages(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("git may check out a link as a file")
	}
	for name := range strings.FieldsSeq(`watch-context constructor-goroutine exit-on-counter cache-on-success
		sleep-context init-cleanup loopvar-escape nil-map`) {
		target, err := os.Readlink(filepath.Join(checkoutDir(t), "docs", "rules", name+".md"))
		if target != "../../"+pageOf(name) {
			t.Errorf("docs/rules/%s.md must be a symbolic link to %s (%v)", name, pageOf(name), err)
		}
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
