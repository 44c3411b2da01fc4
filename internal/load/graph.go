package load

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/tools/go/packages"
)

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

func (n *node) paths() []string {
	paths := make([]string, len(n.Files))
	for i, name := range n.Files {
		paths[i] = filepath.Join(n.Dir, name)
	}
	return paths
}

// graphMode asks go/packages for names, files and imports only: any more would compile.
const graphMode = packages.NeedName | packages.NeedFiles | packages.NeedImports | packages.NeedDeps | packages.NeedModule

// listPackages returns the import graph of the workspace's modules, their tests and what fixes may import.
// lasting is false if the answer could differ next time with the same files, as when a download failed.
func (w *Workspace) listPackages(ctx context.Context) (nodes []*node, lasting bool, err error) {
	l, err := newLister(w)
	if err != nil {
		return nil, false, err
	}
	defer l.close()
	testImports, fixImports := w.testImports(), w.fixImports()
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

// load lists the workspace's modules and the extra packages, standing in for modules that cannot be fetched.
func (l *lister) load(ctx context.Context, config packages.Config, extra []string) ([]*packages.Package, error) {
	var patterns []string
	for _, m := range l.modules {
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

func (l *lister) newNode(p *packages.Package) *node {
	n := &node{Path: p.ID, Name: p.Name, Dir: l.fromListed(p.Dir), Imports: map[string]string{}}
	for _, file := range p.GoFiles {
		// go/packages lists under a missing package the file that imports it.
		if filepath.Dir(file) == p.Dir && !isTestFile(file) {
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
		n.Main = within(l.Root, n.Dir) && p.ID != "unsafe" && !slices.Contains(strings.Split(p.ID, "/"), "vendor")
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
