package load

import (
	"cmp"
	"errors"
	"fmt"
	"go/ast"
	"go/types"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/fixlife/fixlife/internal/source"
)

// A unit is one package's types, computed at most once. Snapshots share a unit
// until it, or something that it imports, is edited.
type unit struct {
	*node

	once sync.Once
	// done spares a goroutine for a unit that is already checked.
	done  atomic.Bool
	types *types.Package
	// unsound says that the package or something that it imports has errors.
	unsound bool
	// cgo says that the package or something that it imports has types from C.
	cgo bool
	// pkg is set in main modules, and checker where tests may be added to it.
	pkg     *source.Package
	checker *types.Checker
	// imports is what the importer may hand out. It grows when tests are added.
	imports map[string]*unit

	tests *testUnit
}

// checkAll checks units, and first what they import, in parallel.
func (s *Snapshot) checkAll(units []*unit) {
	var group sync.WaitGroup
	for _, u := range units {
		if !u.done.Load() {
			group.Go(func() {
				u.once.Do(func() { s.check(u) })
				u.done.Store(true)
			})
		}
	}
	group.Wait()
}

// compute runs work on u in one of the slots that bound how much is parsed or checked at once.
func (s *Snapshot) compute(u *unit, work func()) {
	s.slots <- struct{}{}
	defer func() {
		<-s.slots
		// No caller could recover, as this is a goroutine of its own.
		if cause := recover(); cause != nil {
			if u.unsound = true; u.pkg != nil {
				u.pkg.Errors = append(u.pkg.Errors, source.Error{Message: fmt.Sprintf("the type checker crashed (%v); please report this", cause)})
			}
		}
	}()
	if s.ctx.Err() == nil {
		work()
	}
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
	if len(s.testPaths[u.Path]) == 0 {
		u.checker = nil
	}
}

// addFiles parses files and checks them into a main module's package.
func (s *Snapshot) addFiles(u *unit, paths []string, tests bool) {
	var files []*ast.File
	words := 0
	s.compute(u, func() {
		for _, path := range paths {
			t := s.text(path)
			syntax, errs := t.parse(s.fset)
			u.pkg.Errors, words = append(u.pkg.Errors, errs...), words+t.words
			if syntax != nil && syntax.Package.IsValid() {
				files = append(files, syntax)
				u.pkg.Files = append(u.pkg.Files, &source.File{
					Path: path, Text: t.bytes, Syntax: syntax, Pkg: u.pkg, Test: tests, Generated: ast.IsGenerated(syntax),
				})
			}
		}
	})
	s.checkImports(u, files, tests)
	known := len(u.pkg.Errors)
	s.compute(u, func() {
		reserve(u.pkg.Info, words)
		_ = u.checker.Files(files) // errors go to recordError
	})
	if u.cgo {
		kept := slices.DeleteFunc(u.pkg.Errors[known:], func(err source.Error) bool { return followsFromCgo(u.pkg, err) })
		u.pkg.Errors = u.pkg.Errors[:known+len(kept)]
	}
}

// reserve sizes the largest tables of an empty Info for so many words of code.
// Growing them step by step takes a third of the time of checking.
func reserve(info *types.Info, words int) {
	if len(info.Defs) == 0 {
		info.Types = make(map[ast.Expr]types.TypeAndValue, words*8/10)
		info.Uses = make(map[*ast.Ident]types.Object, words*6/10)
		info.Defs = make(map[*ast.Ident]types.Object, words/10)
	}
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
			// The installed library exports nothing from C.
			u.cgo = u.cgo || path == "C" && (u.Main || u.Module != "")
			if _, known := u.imports[path]; known || path == "C" {
				continue
			}
			imported := s.units[u.Imports[path]]
			// A test or a fix may import more. go/packages has cut any cycle; do not close it again.
			if other := s.unlisted(u, path); imported == nil && other != nil && u.Main && (tests || !s.dependsOn(other.node, u.node)) {
				imported = other
			}
			if u.imports[path] = imported; imported != nil {
				needed = append(needed, imported)
			}
		}
	}
	s.checkAll(needed)
	u.cgo = u.cgo || slices.ContainsFunc(needed, func(d *unit) bool { return d.cgo })
	if !tests {
		u.unsound = u.unsound || slices.ContainsFunc(needed, func(d *unit) bool { return d.unsound || d.types == nil })
	}
}

// unlisted resolves an import that go list did not see in u.
func (s *Snapshot) unlisted(u *unit, path string) *unit {
	if u.Module != "" {
		return s.units[path]
	}
	// Go's own source vendors under longer paths.
	vendor := "vendor/"
	if strings.HasPrefix(u.Path, "cmd/") {
		vendor = "cmd/vendor/"
	}
	return cmp.Or(s.units[vendor+path], s.units[path])
}

type importerFunc func(path string) (*types.Package, error)

func (f importerFunc) Import(path string) (*types.Package, error) { return f(path) }

func (s *Snapshot) config(u *unit, onError func(error)) *types.Config {
	return &types.Config{
		FakeImportC: true,
		Sizes:       types.SizesFor("gc", s.env["GOARCH"]),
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
