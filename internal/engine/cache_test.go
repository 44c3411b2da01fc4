package engine_test

import (
	"context"
	"fmt"
	"go/ast"
	"go/types"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"golang.org/x/tools/txtar"

	"github.com/fixlife/fixlife/internal/analysis/index"
	"github.com/fixlife/fixlife/internal/engine"
	"github.com/fixlife/fixlife/internal/rule"
)

const cachedModule = `
-- m/go.mod --
module example.com/m

go 1.26

require example.com/lib v0.0.0

replace example.com/lib => ../lib
-- m/a/a.go --
package a

import "example.com/lib"

func Subject() any { return lib.Value }
-- m/b/b.go --
package b

import "example.com/m/a"

var _ = a.Subject()
-- m/b/tagged.go --
//go:build extra

package b

import "example.com/m/a"

var _ = a.Subject()
-- m/c/c.go --
package c
-- lib/go.mod --
module example.com/lib

go 1.21
-- lib/lib.go --
package lib

var Value int
-- fork/go.mod --
module example.com/lib
-- fork/lib.go --
package lib

var Value bool
`

// A cacheProbe runs a rule that tells what it sees from the function Subject.
type cacheProbe struct {
	t       *testing.T
	root    string
	request engine.Request
	// ran says whether the last plan ran the rule.
	ran bool
}

func newCacheProbe(t *testing.T) *cacheProbe {
	t.Setenv("GOFLAGS", "")
	root, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	p := &cacheProbe{t: t, root: root}
	p.write(cachedModule)
	probe := &rule.Rule{Name: "probe", Candidate: rule.Mentions("func Subject"), Run: func(pass *rule.Pass) {
		p.ran = true
		for decl := range index.All[*ast.FuncDecl](pass.File.Syntax) {
			info := pass.File.Pkg.Info
			returned := decl.Body.List[0].(*ast.ReturnStmt).Results[0]
			pass.Report(rule.Finding{Node: decl, Reason: "it is a probe", Message: fmt.Sprintf("%d callers, %s, new loops %t, keep %t",
				len(pass.Uses(info.Defs[decl.Name])), types.TypeString(info.TypeOf(returned), nil), pass.File.GoAtLeast("go1.22"), pass.Options.KeepNotFound)})
		}
	}}
	p.request = engine.Request{Dir: filepath.Join(root, "m"), Args: []string{"a/a.go"}, Rules: []*rule.Rule{probe}, CacheDir: filepath.Join(root, "cache")}
	return p
}

func (p *cacheProbe) write(archive string) {
	for _, f := range txtar.Parse([]byte(archive)).Files {
		path := filepath.Join(p.root, f.Name)
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			p.t.Fatal(err)
		}
		if err := os.WriteFile(path, f.Data, 0o644); err != nil {
			p.t.Fatal(err)
		}
	}
}

func (p *cacheProbe) replace(name, old, replacement string) {
	text, err := os.ReadFile(filepath.Join(p.root, name))
	if err != nil {
		p.t.Fatal(err)
	}
	p.write("-- " + name + " --\n" + strings.Replace(string(text), old, replacement, 1))
}

// plan returns the messages of the findings and problems.
func (p *cacheProbe) plan() string {
	p.ran = false
	result, err := engine.Plan(p.t.Context(), p.request)
	if err != nil {
		p.t.Fatal(err)
	}
	var messages []string
	for _, f := range result.Findings {
		messages = append(messages, f.Message)
	}
	for _, problem := range result.Problems {
		messages = append(messages, problem.Message)
	}
	return strings.Join(messages, "\n")
}

const unchanged = "1 callers, int, new loops true, keep false"

func TestCacheNoticesChanges(t *testing.T) {
	vendor := func(p *cacheProbe) {
		p.write("-- m/vendor/modules.txt --\n# example.com/lib v0.0.0 => ../lib\n## explicit; go 1.21\nexample.com/lib\n# example.com/lib => ../lib\n" +
			"-- m/vendor/example.com/lib/lib.go --\npackage lib\n\nvar Value int\n")
	}
	importSub := func(p *cacheProbe) {
		p.write("-- lib/sub/sub.go --\npackage sub\n-- m/a/sub.go --\npackage a\nimport _ \"example.com/lib/sub\"")
	}
	for name, c := range map[string]struct {
		prepare, change func(*cacheProbe)
		want            string
	}{
		"a caller": {want: "2 callers", change: func(p *cacheProbe) { p.replace("m/b/b.go", "_ = a.Subject()", "_ = a.Subject() == a.Subject()") }},
		"a new importer": {want: "2 callers", change: func(p *cacheProbe) {
			p.write("-- m/c/c.go --\npackage c\nimport \"example.com/m/a\"\nvar _ = a.Subject()")
		}},
		"a new package": {want: "2 callers", change: func(p *cacheProbe) {
			p.write("-- m/d/d.go --\npackage d\nimport \"example.com/m/a\"\nvar _ = a.Subject()")
		}},
		"a constraint":     {want: "2 callers", change: func(p *cacheProbe) { p.replace("m/b/tagged.go", "extra", "!extra") }},
		"a deleted caller": {want: "0 callers", change: func(p *cacheProbe) { _ = os.RemoveAll(filepath.Join(p.root, "m", "b")) }},
		"a dependency":     {want: ", any,", change: func(p *cacheProbe) { p.replace("lib/lib.go", "int", "any") }},
		"a dependency's files": {want: ", rune,", change: func(p *cacheProbe) {
			p.write("-- lib/lib.go --\npackage lib\n-- lib/new.go --\npackage lib\nvar Value rune")
		}},
		"a dependency's go.mod": {want: "cannot list", change: func(p *cacheProbe) { p.replace("lib/go.mod", "go 1.21", "go 1.999") }},
		"a C file":              {want: "C source files not allowed", change: func(p *cacheProbe) { p.write("-- m/a/a.c --") }},
		"a module inside a dependency": {want: "example.com/lib/sub", prepare: importSub, change: func(p *cacheProbe) {
			p.write("-- lib/sub/go.mod --\nmodule example.com/lib/sub")
		}},
		"vendored code": {want: ", any,", prepare: vendor, change: func(p *cacheProbe) { p.replace("m/vendor/example.com/lib/lib.go", "int", "any") }},
		"the go line":   {want: "new loops false", change: func(p *cacheProbe) { p.replace("m/go.mod", "go 1.26", "go 1.21") }},
		"a replacement": {want: ", bool,", change: func(p *cacheProbe) { p.replace("m/go.mod", "../lib", "../fork") }},
		"go.work":       {want: ", bool,", change: func(p *cacheProbe) { p.write("-- go.work --\ngo 1.26\nuse ./m\nuse ./fork") }},
		"an option":     {want: "keep true", change: func(p *cacheProbe) { p.request.Options.KeepNotFound = true }},
		"the tags":      {want: "2 callers", change: func(p *cacheProbe) { p.request.Tags = []string{"extra"} }},
		"GOFLAGS":       {want: "2 callers", change: func(p *cacheProbe) { p.t.Setenv("GOFLAGS", "-tags=extra") }},
		"the selection": {change: func(p *cacheProbe) { p.request.Args = []string{"./b"} }},
		"the rules": {change: func(p *cacheProbe) {
			p.request.Rules = []*rule.Rule{{Name: "other", Candidate: rule.Mentions("Subject"), Run: func(*rule.Pass) {}}}
		}},
		"a filter": {change: func(p *cacheProbe) {
			p.request.Keep, p.request.FilterKey = func(engine.Finding) bool { return false }, "none"
		}},
		"a filter with no key": {change: func(p *cacheProbe) { p.request.Keep = func(engine.Finding) bool { return false } }},
	} {
		t.Run(name, func(t *testing.T) {
			p := newCacheProbe(t)
			if c.prepare != nil {
				c.prepare(p)
			}
			if first, second := p.plan(), p.plan(); first != unchanged || second != unchanged || p.ran {
				t.Fatalf("got %q and then %q; the rule ran again: %t", first, second, p.ran)
			}
			c.change(p)
			if got := p.plan(); !strings.Contains(got, c.want) || c.want == "" && got != "" {
				t.Errorf("got %q, want %q", got, c.want)
			}
		})
	}
}

func TestDamagedCacheIsRebuilt(t *testing.T) {
	p := newCacheProbe(t)
	p.plan()
	entries, _ := filepath.Glob(filepath.Join(p.request.CacheDir, "*"))
	for _, entry := range entries {
		if err := os.Truncate(entry, 40); err != nil {
			t.Fatal(err)
		}
	}
	for _, wantRun := range []bool{true, false} {
		if got := p.plan(); got != unchanged || p.ran != wantRun {
			t.Errorf("got %q; the rule ran: %t", got, p.ran)
		}
	}
}

func TestInterruptedRunIsNotCached(t *testing.T) {
	p := newCacheProbe(t)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	interrupted := p.request
	interrupted.Progress = func(string) { cancel() }
	if _, err := engine.Plan(ctx, interrupted); err == nil {
		t.Fatal("the run was not interrupted")
	}
	if got := p.plan(); got != unchanged {
		t.Errorf("got %q", got)
	}
}

func TestHookStartsFewGoProcesses(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("the go command's wrapper is a shell script")
	}
	p := newCacheProbe(t)
	goCommand, err := exec.LookPath("go")
	if err != nil {
		t.Fatal(err)
	}
	log := filepath.Join(p.root, "log")
	p.write(fmt.Sprintf("-- bin/go --\n#!/bin/sh\necho \"$1\" >>'%s'\nexec '%s' \"$@\"\n", log, goCommand))
	if err := os.Chmod(filepath.Join(p.root, "bin", "go"), 0o755); err != nil {
		t.Fatal(err)
	}
	t.Setenv("PATH", filepath.Join(p.root, "bin"))
	started := func(file string) string {
		p.write("-- log --\n")
		p.request.Args = []string{file}
		p.plan()
		text, _ := os.ReadFile(log)
		return string(text)
	}

	if got := started("b/b.go"); got != "" {
		t.Errorf("a file with no candidate started go %q", got)
	}
	if got := started("a/a.go"); !strings.Contains(got, "list") {
		t.Errorf("the first run started only go %q", got)
	}
	p.replace("m/a/a.go", "lib.Value", "&lib.Value")
	if got := started("a/a.go"); got != "env\n" || !p.ran {
		t.Errorf("an edit below the imports started go %q; the rule ran: %t", got, p.ran)
	}
}
