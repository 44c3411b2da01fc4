package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/tools/go/packages"
)

// loadAllArgument makes this program act as the LoadAllSyntax peer, so that
// the peer is measured as a process like every other.
const loadAllArgument = "load-all-syntax"

type tool struct {
	name    string
	command []string
	env     []string
	// hook gives the command that a pre-commit hook would run on one file.
	hook func(file string) []string
	// server is its language server, if it has one.
	server []string
}

func allTools(fixlife, self string) []tool {
	golangci := func(linters string) []string {
		return []string{
			"golangci-lint", "run", "--no-config", "--allow-parallel-runners",
			"--default=none", "--enable=" + linters, "./...",
		}
	}
	// The loader's shortcuts must each earn their place, so fixlife is also measured without each.
	taking := func(name, shortcuts string) tool {
		return tool{
			name:    name,
			command: []string{fixlife, "apply", "--dry-run", "./..."},
			env:     []string{"FIXLIFE_SHORTCUTS=" + shortcuts},
			hook:    func(file string) []string { return []string{fixlife, "apply", "--dry-run", file} },
			server:  []string{fixlife, "lsp"},
		}
	}
	return []tool{
		taking("fixlife", ""),
		taking("fixlife-plain", "none"),
		taking("fixlife-no-outlines", "tables,noindex"),
		taking("fixlife-no-trim", "outlines,tables,noindex"),
		taking("fixlife-no-tables", "outlines,trim,noindex"),
		taking("fixlife-with-index", "outlines,trim,tables"),
		// The floor under the rules: all is loaded and checked for one that has nothing to look at from Go 1.22.
		{name: "fixlife-load", command: []string{fixlife, "apply", "--dry-run", "--only", "loopvar-escape", "./..."}},
		{name: "loadall", command: []string{self, loadAllArgument}},
		{name: "golangci", command: golangci("contextcheck,noctx,fatcontext,containedctx,govet,staticcheck")},
		{name: "contextcheck", command: golangci("contextcheck")},
		{
			name:    "vet",
			command: []string{"go", "vet", "./..."},
			hook:    func(file string) []string { return []string{"go", "vet", "./" + filepath.Dir(file)} },
		},
		{name: "fix", command: []string{"go", "fix", "-diff", "./..."}},
	}
}

func toolNames() []string {
	var names []string
	for _, t := range allTools("", "") {
		names = append(names, t.name)
	}
	return names
}

func selectTools(names []string, fixlife string) ([]tool, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	all := allTools(fixlife, self)
	var tools []tool
	for _, name := range names {
		i := slices.IndexFunc(all, func(t tool) bool { return t.name == name })
		if i < 0 {
			return nil, fmt.Errorf("unknown tool %q; choose from %s", name, strings.Join(toolNames(), ", "))
		}
		if _, err := exec.LookPath(all[i].command[0]); err != nil {
			return nil, fmt.Errorf("%w; install it or leave %s out of -tools", err, name)
		}
		tools = append(tools, all[i])
	}
	return tools, nil
}

func loadAllSyntax() error {
	_, err := packages.Load(&packages.Config{Mode: packages.LoadAllSyntax}, "./...")
	return err
}
