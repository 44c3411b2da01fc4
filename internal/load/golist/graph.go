// Package golist asks the go command for its settings and for the import graph, in such a way that it writes nothing.
package golist

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"go/token"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/tools/go/packages"

	"github.com/fixlife/fixlife/internal/load/layout"
)

// A Request says what to list, and how.
type Request struct {
	*layout.Target

	Env Env
	// Tags are the user's build tags, beside those in GOFLAGS.
	Tags []string
	// TestImports lists what the tests import. Naming these costs far less
	// than having go list build a test variant of every package.
	TestImports []string
	// Unlistable lists the folders that cannot be read.
	Unlistable []string
}

// A Node is a package in the import graph.
type Node struct {
	Path string
	Name string
	Dir  string
	// Files and Ignored hold base names: those in the build, and those that build constraints leave out.
	Files   []string
	Ignored []string
	// Imports maps import paths as written to the paths of nodes.
	Imports   map[string]string
	Errors    []string
	Module    string // "" for the standard library
	GoVersion string
	Main      bool
}

// Paths returns the paths of Files.
func (n *Node) Paths() []string {
	paths := make([]string, len(n.Files))
	for i, name := range n.Files {
		paths[i] = filepath.Join(n.Dir, name)
	}
	return paths
}

// graphMode asks go/packages for names, files and imports only: any more would compile.
const graphMode = packages.NeedName | packages.NeedFiles | packages.NeedImports | packages.NeedDeps | packages.NeedModule

// List returns the import graph of the workspace's modules, their tests and what fixes may import.
// lasting is false if the answer could differ next time with the same files, as when a download failed.
func List(ctx context.Context, request Request) (nodes []*Node, lasting bool, err error) {
	l, err := newLister(request)
	if err != nil {
		return nil, false, err
	}
	defer l.close()
	testImports, fixImports := l.TestImports, l.fixImports()
	roots, err := l.load(ctx, packages.Config{Mode: graphMode}, slices.Concat(testImports, fixImports))
	if err != nil {
		return nil, false, err
	}

	needed := map[*packages.Package]bool{}
	forFixes := func(p *packages.Package) bool {
		return slices.Contains(fixImports, p.ID) && !slices.Contains(testImports, p.ID)
	}
	for p := range packages.Postorder(slices.DeleteFunc(slices.Clone(roots), forFixes)) {
		needed[p] = true
	}
	lasting = len(l.unavailable) == 0
	for p := range packages.Postorder(roots) {
		n := l.newNode(p)
		nodes = append(nodes, n)
		lasting = lasting && !slices.ContainsFunc(n.Errors, func(message string) bool {
			// go.sum and vendor rightly lack what only a fix would import.
			return needed[p] || !strings.Contains(message, "go.sum") && !strings.Contains(message, "-mod=vendor")
		})
	}
	return nodes, lasting, nil
}

// LoadAllSyntax is the slow, standard way to load the packages that List returns.
func LoadAllSyntax(ctx context.Context, request Request, fset *token.FileSet) ([]*packages.Package, error) {
	l, err := newLister(request)
	if err != nil {
		return nil, err
	}
	defer l.close()
	return l.load(ctx, packages.Config{Mode: packages.LoadAllSyntax, Fset: fset},
		slices.Concat(l.TestImports, l.fixImports()))
}

// fixImports lists the packages that a fix may import although nothing in the module does yet.
func (l *lister) fixImports() []string {
	imports := []string{"context", "errors", "fmt", "log", "log/slog", "sync", "sync/atomic", "time"}
	// Naming a package of a module that go.mod does not list can make go list fail outright.
	const apimachinery = "k8s.io/apimachinery"
	if slices.ContainsFunc(l.Modules, func(m layout.Module) bool {
		return m.Requires[apimachinery] != layout.Unrequired
	}) {
		imports = append(imports, apimachinery+"/pkg/util/wait")
	}
	return imports
}

// load lists the workspace's modules and the extra packages, standing in for modules that cannot be fetched.
func (l *lister) load(ctx context.Context, config packages.Config, extra []string) ([]*packages.Package, error) {
	var patterns []string
	for _, m := range l.Modules {
		patterns = append(patterns, l.pattern(m))
	}
	patterns = append(patterns, extra...)
	config.Context, config.Dir, config.Env = ctx, l.toListed(l.Root), l.environment()
	for {
		config.BuildFlags = l.flags()
		roots, err := packages.Load(&config, patterns...)
		// The patterns always include "context", so its absence means that go list gave up.
		if err == nil && !slices.ContainsFunc(roots, func(p *packages.Package) bool { return p.ID == "context" }) {
			err = whyListFails(&config, patterns)
		}
		if err == nil {
			err = patternError(roots)
		}
		if err == nil {
			return roots, nil
		}
		if complaint := goComplaint(err.Error()); ctx.Err() != nil || !l.standIn(complaint) {
			return nil, fmt.Errorf("cannot list the packages; make sure that go list ./... succeeds here: %s", complaint)
		}
	}
}

// patternError returns why go list could not expand a pattern. The module's files would otherwise pass for left out.
func patternError(roots []*packages.Package) error {
	for _, p := range roots {
		if strings.HasSuffix(p.ID, "/...") && len(p.Errors) > 0 {
			return errors.New(p.Errors[0].Msg)
		}
	}
	return nil
}

// whyListFails recovers the go command's complaint, which go/packages can drop.
func whyListFails(config *packages.Config, patterns []string) error {
	args := slices.Concat([]string{"list", "-e", "-deps", "-f={{if false}}{{end}}"}, config.BuildFlags, patterns)
	cmd := exec.CommandContext(config.Context, "go", args...)
	cmd.Dir, cmd.Env = config.Dir, config.Env
	out, _ := cmd.CombinedOutput()
	return errors.New(cmp.Or(strings.TrimSpace(string(out)), "go list found nothing"))
}

func (l *lister) newNode(p *packages.Package) *Node {
	n := &Node{Path: p.ID, Name: p.Name, Dir: l.fromListed(p.Dir), Imports: map[string]string{}}
	for _, file := range p.GoFiles {
		// go/packages lists under a missing package the file that imports it.
		if filepath.Dir(file) == p.Dir && !layout.IsTestFile(file) {
			n.Files = append(n.Files, filepath.Base(file))
		}
	}
	for written, imported := range p.Imports {
		n.Imports[written] = imported.ID
	}
	for _, err := range p.Errors {
		n.Errors = append(n.Errors, goComplaint(err.Msg))
	}
	if cause := l.whyUnavailable(n.Path); cause != "" && len(n.Files) == 0 {
		n.Errors = []string{cause}
	}
	if p.Module != nil {
		// The go command assumes 1.16 where go.mod has no go line.
		n.Module, n.Main, n.GoVersion = p.Module.Path, p.Module.Main, "go"+cmp.Or(p.Module.GoVersion, "1.16")
	} else if l.goSource != "" {
		// Go's own packages have no module, even when they are the ones being analysed.
		n.Main = layout.Within(l.Root, n.Dir) && p.ID != "unsafe" && !slices.Contains(strings.Split(p.ID, "/"), "vendor")
	}
	if n.Main {
		for _, file := range p.IgnoredFiles {
			n.Ignored = append(n.Ignored, filepath.Base(file))
		}
	}
	return n
}

// goComplaint reduces the go command's output to one line that names the cause.
func goComplaint(output string) string {
	if _, stderr, ok := strings.Cut(output, "stderr: "); ok {
		output = stderr
	}
	lines := slices.DeleteFunc(strings.Split(output, "\n"), func(line string) bool {
		return strings.HasPrefix(line, "go: downloading ")
	})
	return strings.Join(strings.Fields(strings.Join(lines, " ")), " ")
}
