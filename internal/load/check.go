package load

import (
	"errors"
	"fmt"
	"go/ast"
	"go/types"
	"slices"
	"strings"

	"github.com/fixlife/fixlife/internal/load/outline"
	"github.com/fixlife/fixlife/internal/source"
)

// openInFull parses a main module's package, and returns what it needs from its imports.
func (s *Snapshot) openInFull(u *unit) needs {
	s.newPackage(u, u.Path, u.Name)
	u.pending = true
	return s.parseFiles(u, u.Paths(), false)
}

func (s *Snapshot) newPackage(u *unit, path, name string) {
	u.types = types.NewPackage(path, name)
	u.pkg = &source.Package{Types: u.types, Info: source.NewInfo()}
	config := s.config(u, func(err error) { s.recordError(u.pkg, err) })
	config.GoVersion = u.GoVersion
	u.checker = types.NewChecker(config, s.fset, u.types, u.pkg.Info)
}

// parseFiles adds files to u's package, and returns what they need from their imports.
func (s *Snapshot) parseFiles(u *unit, paths []string, tests bool) needs {
	next := needs{}
	for _, path := range paths {
		t := s.text(path)
		syntax, errs := t.Parse(s.fset)
		u.pkg.Errors = append(u.pkg.Errors, errs...)
		if syntax == nil || !syntax.Package.IsValid() {
			continue
		}
		u.pkg.Files = append(u.pkg.Files, &source.File{
			Path: path, Text: t.Bytes, Syntax: syntax, Pkg: u.pkg, Test: tests, Generated: ast.IsGenerated(syntax),
		})
		byQualifier := map[string]*unit{}
		for _, spec := range syntax.Imports {
			imported := s.resolve(u, outline.ImportPath(spec), tests)
			switch next.add(imported); {
			case imported == nil:
			case spec.Name == nil:
				byQualifier[imported.Name] = imported
			case spec.Name.Name == ".":
				next.add(imported, everything)
			default:
				byQualifier[spec.Name.Name] = imported
			}
		}
		ast.Inspect(syntax, func(n ast.Node) bool {
			if selector, ok := n.(*ast.SelectorExpr); ok {
				if id, ok := selector.X.(*ast.Ident); ok {
					next.add(byQualifier[id.Name], selector.Sel.Name)
					return false
				}
			}
			return true
		})
	}
	return next
}

func (s *Snapshot) checkInFull(u *unit) {
	s.checkFiles(u, u.pkg.Files)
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

// checkFiles checks files, bodies and all, into u's package.
func (s *Snapshot) checkFiles(u *unit, files []*source.File) {
	var syntax []*ast.File
	words := 0
	for _, f := range files {
		syntax, words = append(syntax, f.Syntax), words+s.text(f.Path).Words()
	}
	known := len(u.pkg.Errors)
	reserve(u.pkg.Info, words)
	_ = u.checker.Files(syntax) // errors go to recordError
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
		pkg.Errors = append(pkg.Errors,
			source.Error{Position: s.fset.PositionFor(typeErr.Pos, false), Message: typeErr.Msg})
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
					Message: fmt.Sprintf("the type of %s is unknown, because a package that it comes from has errors",
						id.Name),
				})
				return
			}
		}
	}
}
