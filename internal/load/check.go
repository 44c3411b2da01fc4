package load

import (
	"errors"
	"fmt"
	"go/ast"
	"go/parser"
	"go/types"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/fixlife/fixlife/internal/source"
)

// A unit is one package's types, computed at most once. Snapshots share a unit
// until it, or something that it imports, is edited.
type unit struct {
	*node

	once  sync.Once
	types *types.Package
	// unsound says that the package or something that it imports has errors.
	unsound bool
	// pkg and checker are set in main modules.
	pkg     *source.Package
	checker *types.Checker
	// imports is what the importer may hand out. It grows when tests are added.
	imports map[string]*unit

	tests *testUnit
}

func (u *unit) paths() []string {
	paths := make([]string, len(u.Files))
	for i, name := range u.Files {
		paths[i] = filepath.Join(u.Dir, name)
	}
	return paths
}

// checkAll checks units, and first what they import, in parallel.
func (s *Snapshot) checkAll(units []*unit) {
	var group sync.WaitGroup
	for _, u := range units {
		group.Go(func() { u.once.Do(func() { s.check(u) }) })
	}
	group.Wait()
}

// compute runs work in one of the slots that bound how much is parsed or checked at once.
func (s *Snapshot) compute(work func()) {
	s.slots <- struct{}{}
	defer func() { <-s.slots }()
	work()
}

func (s *Snapshot) check(u *unit) {
	switch {
	case u.Path == "unsafe":
		u.types = types.Unsafe
		return
	case u.Main:
		s.checkMain(u)
	case len(u.Files) > 0:
		s.checkDependency(u)
	}
	if progress := s.options.Progress; progress != nil {
		progress(u.Path)
	}
}

func (s *Snapshot) checkDependency(u *unit) {
	var files []*ast.File
	s.compute(func() {
		for _, path := range u.paths() {
			src, err := os.ReadFile(path)
			if err != nil || s.ctx.Err() != nil {
				u.unsound = true
				continue
			}
			f, err := parser.ParseFile(s.fset, path, skeleton(src), parser.SkipObjectResolution)
			u.unsound = u.unsound || err != nil
			files = append(files, f)
		}
		prune(files, func(path string) string {
			if imported := s.nodes[u.Imports[path]]; imported != nil {
				return imported.Name
			}
			return ""
		})
	})
	s.checkImports(u, files, false)
	config := s.config(u, func(error) {})
	config.IgnoreFuncBodies = true
	u.types = types.NewPackage(u.Path, u.Name)
	s.compute(func() {
		// Errors are expected: a skeleton lacks code. What matters shows as an invalid type.
		_ = types.NewChecker(config, s.fset, u.types, nil).Files(files)
	})
	u.imports = nil
}

func (s *Snapshot) checkMain(u *unit) {
	u.types = types.NewPackage(u.Path, u.Name)
	u.pkg = &source.Package{Types: u.types, Info: source.NewInfo()}
	config := s.config(u, func(err error) { s.recordError(u.pkg, err) })
	config.GoVersion = u.GoVersion
	u.checker = types.NewChecker(config, s.fset, u.types, u.pkg.Info)
	s.addFiles(u, u.paths(), false)
	if len(u.pkg.Errors) == 0 {
		for _, message := range u.Errors {
			u.pkg.Errors = append(u.pkg.Errors, source.Error{Message: message})
		}
	}
	if u.unsound && len(u.pkg.Errors) == 0 {
		s.reportUnresolved(u.pkg)
	}
	u.unsound = u.unsound || len(u.pkg.Errors) > 0
}

// addFiles parses files and checks them into a main module's package.
func (s *Snapshot) addFiles(u *unit, paths []string, tests bool) {
	var files []*ast.File
	s.compute(func() {
		for _, path := range paths {
			t := s.text(path)
			syntax, errs := t.parse(s.fset)
			u.pkg.Errors = append(u.pkg.Errors, errs...)
			if syntax != nil && syntax.Package.IsValid() && s.ctx.Err() == nil {
				files = append(files, syntax)
				u.pkg.Files = append(u.pkg.Files, &source.File{
					Path: path, Text: t.bytes, Syntax: syntax, Pkg: u.pkg, Test: tests, Generated: ast.IsGenerated(syntax),
				})
			}
		}
	})
	s.checkImports(u, files, tests)
	s.compute(func() { _ = u.checker.Files(files) }) // errors go to recordError
}

// checkImports checks what the files import, and makes it available to u's importer.
func (s *Snapshot) checkImports(u *unit, files []*ast.File, tests bool) {
	if u.imports == nil {
		u.imports = map[string]*unit{}
	}
	var needed []*unit
	for _, f := range files {
		for _, spec := range f.Imports {
			path, _ := strconv.Unquote(spec.Path.Value)
			if _, known := u.imports[path]; known || path == "C" {
				continue
			}
			imported := s.units[u.Imports[path]]
			// A test or a fix may import more. go/packages has cut any cycle; do not close it again.
			if other := s.units[path]; imported == nil && other != nil && u.Main && (tests || !s.dependsOn(other.node, u.node)) {
				imported = other
			}
			if u.imports[path] = imported; imported != nil {
				needed = append(needed, imported)
			}
		}
	}
	s.checkAll(needed)
	if !tests {
		u.unsound = u.unsound || slices.ContainsFunc(needed, func(d *unit) bool { return d.unsound || d.types == nil })
	}
}

type importerFunc func(path string) (*types.Package, error)

func (f importerFunc) Import(path string) (*types.Package, error) { return f(path) }

func (s *Snapshot) config(u *unit, onError func(error)) *types.Config {
	return &types.Config{
		FakeImportC: true,
		Sizes:       types.SizesFor("gc", s.env.Arch),
		Error:       onError,
		Importer: importerFunc(func(path string) (*types.Package, error) {
			switch imported := u.imports[path]; {
			case imported == nil:
				return nil, errors.New("it is missing, or part of an import cycle")
			case imported.types == nil:
				return nil, fmt.Errorf("missing dependency: %s", strings.Join(imported.Errors, "; "))
			default:
				return imported.types, nil
			}
		}),
	}
}

func (s *Snapshot) recordError(pkg *source.Package, err error) {
	if typeErr, ok := errors.AsType[types.Error](err); ok && !strings.HasPrefix(typeErr.Msg, "\t") {
		pkg.Errors = append(pkg.Errors, source.Error{Position: s.fset.PositionFor(typeErr.Pos, false), Message: typeErr.Msg})
	}
}

// reportUnresolved gives an error to a package that has none of its own, but
// uses types that a broken dependency left invalid.
func (s *Snapshot) reportUnresolved(pkg *source.Package) {
	for _, f := range pkg.Files {
		for _, decl := range f.Syntax.Decls {
			if id := pkg.Unresolved(decl); id != nil {
				pkg.Errors = append(pkg.Errors, source.Error{
					Position: s.fset.PositionFor(id.Pos(), false),
					Message:  fmt.Sprintf("the type of %s is unknown, because a package that it comes from has errors", id.Name),
				})
				return
			}
		}
	}
}
