package load

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/tools/go/packages"
)

// fixImports are packages that a fix may import although nothing in the module does yet.
var fixImports = []string{"context", "errors", "log", "sync", "sync/atomic", "time", "k8s.io/apimachinery/pkg/util/wait"}

// A node is a package in the import graph. Its fields are exported for the cache's encoding.
type node struct {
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

// listPackages returns the import graph of the target's modules and of the extra packages.
// complete is false if some module could not be fetched, which may be different next time.
func listPackages(ctx context.Context, t *Target, flags, extra []string) (nodes []*node, complete bool, err error) {
	var patterns []string
	for _, m := range t.modules {
		patterns = append(patterns, filepath.Join(m.dir, "..."))
	}
	patterns = append(patterns, extra...)

	missing := unavailableModules{target: t}
	defer missing.cleanUp()
	for {
		roots, err := list(ctx, t, slices.Concat(flags, missing.flags), patterns)
		if err == nil {
			for p := range packages.Postorder(roots) {
				nodes = append(nodes, missing.explain(newNode(p, t)))
			}
			return nodes, len(missing.causes) == 0, nil
		}
		if complaint := goComplaint(err.Error()); ctx.Err() != nil || !missing.standIn(complaint) {
			return nil, false, fmt.Errorf("cannot list the packages; make sure that go mod download succeeds here: %s", complaint)
		}
	}
}

// list asks go/packages for names, files and imports only: any more would compile.
func list(ctx context.Context, t *Target, flags, patterns []string) ([]*packages.Package, error) {
	roots, err := packages.Load(&packages.Config{
		Context:    ctx,
		Mode:       packages.NeedName | packages.NeedFiles | packages.NeedImports | packages.NeedDeps | packages.NeedModule,
		Dir:        t.Root,
		Env:        t.environment(),
		BuildFlags: flags,
	}, patterns...)
	// The patterns always include "context", so its absence means that go list gave up.
	if err == nil && !slices.ContainsFunc(roots, func(p *packages.Package) bool { return p.ID == "context" }) {
		err = whyListFails(ctx, t, flags, patterns)
	}
	return roots, err
}

func newNode(p *packages.Package, t *Target) *node {
	n := &node{Path: p.ID, Name: p.Name, Dir: p.Dir, Imports: map[string]string{}}
	for _, file := range p.GoFiles {
		// go/packages lists under a missing package the file that imports it.
		if filepath.Dir(file) == p.Dir {
			n.Files = append(n.Files, filepath.Base(file))
		}
	}
	for written, imported := range p.Imports {
		n.Imports[written] = imported.ID
	}
	for _, err := range p.Errors {
		n.Errors = append(n.Errors, goComplaint(err.Msg))
	}
	if p.Module != nil {
		n.Module, n.Main = p.Module.Path, p.Module.Main
		n.GoVersion = "go1.16" // what the go command assumes without a go line
		if p.Module.GoVersion != "" {
			n.GoVersion = "go" + p.Module.GoVersion
		}
	} else {
		// The standard library has no module, even when it is the one being analysed.
		n.Main = slices.ContainsFunc(t.modules, func(m module) bool {
			return m.path == "std" && within(m.dir, p.Dir) && !strings.HasPrefix(p.ID, "vendor/")
		})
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
	lines := slices.DeleteFunc(strings.Split(output, "\n"), func(line string) bool { return strings.HasPrefix(line, "go: downloading ") })
	return strings.Join(strings.Fields(strings.Join(lines, " ")), " ")
}
