package load

import (
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"path/filepath"
	"slices"

	"github.com/fixlife/fixlife/internal/load/gofile"
	"github.com/fixlife/fixlife/internal/load/outline"
	"github.com/fixlife/fixlife/internal/load/shortcut"
)

// everything is the name by which all that a package exports is asked for.
const everything = "."

// A partial is the state of a package that is checked from its outline, group by group.
type partial struct {
	// taken says of each group whether it has been asked for, and waiting lists those that are yet to be checked.
	taken   []bool
	waiting []outline.Group
	// faulty says that a check gave an error.
	faulty bool
	// parsed has a position in each file that its checks have added to the file set.
	parsed []token.Pos
}

// take adds to u's waiting groups those that the names lead to, and returns what they need from other packages.
func (s *Snapshot) take(u *unit, names []string) needs {
	if len(names) == 0 {
		return nil
	}
	o, p := s.outline(u), u.partial
	known := len(p.waiting)
	add := func(groups ...outline.Group) {
		for _, g := range groups {
			if !p.taken[g] {
				p.taken[g], p.waiting = true, append(p.waiting, g)
			}
		}
	}
	if p.taken == nil {
		p.taken, u.unsound = make([]bool, o.Len()), u.unsound || o.Broken
		add(o.First...)
	}
	if slices.Contains(names, everything) {
		add(o.AllExported()...)
	}
	for _, name := range names {
		if g, ok := o.Exported(name); ok {
			add(g)
		}
	}
	for i := known; i < len(p.waiting); i++ {
		add(o.Uses(p.waiting[i])...)
	}
	u.pending = len(p.waiting) > 0
	next := needs{}
	for path, names := range o.Borrowed(p.waiting[known:]) {
		next.add(s.resolve(u, path, false), names...)
	}
	return next
}

// outline returns u's outline, which is made once.
func (s *Snapshot) outline(u *unit) *outline.Outline {
	if u.outline == nil {
		// This one stays if the making crashes.
		u.outline = &outline.Outline{Broken: true}
		u.outline = s.outlineOf(u.Node)
	}
	return u.outline
}

// checkWaiting adds u's waiting groups to its types.
func (s *Snapshot) checkWaiting(u *unit) {
	if u.checker == nil {
		// An outline lacks code, so it may have errors. In a dependency, what matters shows as an invalid type.
		config := s.config(u, func(error) { u.partial.faulty = true })
		config.IgnoreFuncBodies = true
		u.checker = types.NewChecker(config, s.fset, u.types, nil)
	}
	var files []*ast.File
	for i, text := range u.outline.Source(u.Name, len(u.Files), u.partial.waiting) {
		if len(text) == 0 {
			continue
		}
		f, ok := s.parsePieces(u, filepath.Join(u.Dir, u.Files[i]), text)
		if !ok {
			u.partial.faulty, u.unsound = true, true
		}
		if f != nil {
			files, u.partial.parsed = append(files, f), append(u.partial.parsed, f.FileStart)
		}
	}
	u.partial.waiting = nil
	_ = u.checker.Files(files) // errors go to the config's function
	if !shortcut.Trim.On() {
		return
	}
	// The checker keeps its finished work list, with all that it refers to, until it is given more files.
	_ = u.checker.Files(nil)
	for file := range u.types.Scope().Children() {
		emptyScope(file)
	}
	for _, f := range files {
		emptyDeclarations(f)
	}
}

// parsePieces parses a file's share of an outline, and reports whether it has no error. It may return nil.
func (s *Snapshot) parsePieces(u *unit, path string, text []byte) (*ast.File, bool) {
	if u.Main {
		// The user's own files have limits.
		f, errs := (&gofile.File{Path: path, Bytes: text}).Parse(s.fset)
		return f, len(errs) == 0
	}
	f, err := parser.ParseFile(s.fset, path, text, parser.SkipObjectResolution)
	return f, err == nil
}

// emptyScope empties a scope and those in it. Nothing looks up a name inside an
// outline's files, and their tables take a third of the memory of its types.
func emptyScope(scope *types.Scope) {
	for child := range scope.Children() {
		emptyScope(child)
	}
	*scope = types.Scope{}
}

// emptyDeclarations empties the bulk of a checked file's declarations. The checker
// keeps them for as long as it lives, but reads each only once.
func emptyDeclarations(f *ast.File) {
	for _, decl := range f.Decls {
		switch decl := decl.(type) {
		case *ast.FuncDecl:
			*decl = ast.FuncDecl{}
		case *ast.GenDecl:
			for _, spec := range decl.Specs {
				if spec, ok := spec.(*ast.TypeSpec); ok {
					switch t := spec.Type.(type) {
					case *ast.StructType:
						t.Fields = &ast.FieldList{}
					case *ast.InterfaceType:
						t.Methods = &ast.FieldList{}
					}
				}
			}
		}
	}
}
