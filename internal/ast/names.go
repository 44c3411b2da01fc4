package ast

import (
	"fmt"
	"go/ast"
	"go/token"
	"go/types"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/fixlife/fixlife/internal/analysis/library"
	"github.com/fixlife/fixlife/internal/source"
)

// An importUse records that new code in a file refers to a package by a name.
type importUse struct {
	file    *source.File
	pos     token.Pos
	path    string
	name    string
	aliased bool
}

// Lookup returns what name means at pos in f, or nil.
func Lookup(f *source.File, pos token.Pos, name string) types.Object {
	_, obj := scopeAt(f, pos).LookupParent(name, pos)
	return obj
}

func scopeAt(f *source.File, pos token.Pos) *types.Scope {
	fileScope := f.Pkg.Info.Scopes[f.Syntax]
	if inner := fileScope.Innermost(pos); inner != nil {
		return inner
	}
	return fileScope
}

// Qualify returns the way to write a package's member at pos, such as
// "time.After". It follows the file's own alias or dot import, and adds the
// import if there is none. It refuses the change if the module's Go lacks the member.
func (c *Change) Qualify(pos token.Pos, pkgPath, member string) string {
	if f := c.prog.FileAt(pos); !library.CanUse(f, pkgPath+"."+member) {
		c.Refuse(tooNew(f, pkgPath+"."+member).Error())
	}
	name := path.Base(pkgPath)
	if !plainName.MatchString(name) {
		if pkg := c.prog.Import(c.prog.FileAt(pos).Pkg, pkgPath); pkg != nil {
			name = pkg.Name()
		}
	}
	return c.qualify(pos, pkgPath, name, member)
}

// plainName matches the last elements of import paths that can be trusted to be the package's name.
var plainName = regexp.MustCompile(`^[a-z]+$`)

func (c *Change) qualify(pos token.Pos, pkgPath, pkgName, member string) string {
	f := c.prog.FileAt(pos)
	if f.Pkg.Types.Path() == pkgPath {
		return member
	}
	shadowed := ""
	for _, spec := range f.Syntax.Imports {
		imported := f.Pkg.Info.PkgNameOf(spec)
		if imported == nil || imported.Imported().Path() != pkgPath || imported.Name() == "_" {
			continue
		}
		name, want, code := imported.Name(), types.Object(imported), imported.Name()+"."+member
		if name == "." {
			name, want, code = member, imported.Imported().Scope().Lookup(member), member
		}
		if Lookup(f, pos, name) == want {
			c.imports = append(c.imports, importUse{file: f, pos: pos, path: pkgPath, name: imported.Name()})
			return code
		}
		shadowed = name
	}
	if shadowed != "" {
		c.Refuse(fmt.Sprintf("the fix needs package %s, but a local name hides %q there; rename it", pkgPath, shadowed))
		return member
	}
	name := c.importName(f, pos, pkgPath, pkgName)
	c.imports = append(c.imports, importUse{file: f, pos: pos, path: pkgPath, name: name, aliased: name != pkgName})
	return name + "." + member
}

// importName picks the name for a new import: the package's own if it is free, in every build.
func (c *Change) importName(f *source.File, pos token.Pos, pkgPath, pkgName string) string {
	prefix := path.Base(path.Dir(pkgPath))
	if !token.IsIdentifier(prefix) {
		prefix = "std"
	}
	return firstFree([]string{pkgName, prefix + pkgName}, func(name string) bool {
		taken := slices.ContainsFunc(c.imports, func(use importUse) bool {
			return use.file == f && use.name == name && use.path != pkgPath
		})
		return !taken && Lookup(f, pos, name) == nil && !slices.Contains(c.names, name) && !c.isGlobal(f, name)
	})
}

// TypeName returns the way to write t at pos, and refuses the change if there is none.
func (c *Change) TypeName(pos token.Pos, t types.Type) string {
	const marker = "\x00"
	home := c.prog.FileAt(pos).Pkg
	var packages []*types.Package
	parts := strings.Split(types.TypeString(types.Default(t), func(p *types.Package) string {
		packages = append(packages, p)
		return marker
	}), marker+".")
	for i, part := range parts[1:] {
		end := strings.IndexAny(part+" ", " ,;[](){}")
		name, pkg := part[:end], packages[i]
		visible := token.IsExported(name) && pkg.Scope().Lookup(name) != nil && !isForeignInternal(pkg, home.Types)
		if pkg == home.Types {
			_, visible = Lookup(c.prog.FileAt(pos), pos, name).(*types.TypeName)
		}
		if !visible {
			c.Refuse(fmt.Sprintf("the fix would have to name the type %s.%s, which is not visible there",
				pkg.Name(), name))
		}
		parts[i+1] = c.qualify(pos, pkg.Path(), pkg.Name(), name) + part[end:]
	}
	if !library.BuildsOnlyFrom(c.prog.FileAt(pos), "go1.18") {
		return predeclaredAny.ReplaceAllString(strings.Join(parts, ""), "${1}interface{}")
	}
	return strings.Join(parts, "")
}

// RenameIn gives objects, such as type parameters, other names in code that TypeName has written.
func RenameIn(code string, rename map[types.Object]string) string {
	return qualifiedName.ReplaceAllStringFunc(code, func(name string) string {
		for obj, to := range rename {
			if obj.Name() == name {
				return to
			}
		}
		return name
	})
}

var qualifiedName = regexp.MustCompile(`[\pL\pN_]+(\.[\pL\pN_]+)?`)

// predeclaredAny matches the any that a dependency's type may hold, which Go has had only since 1.18.
var predeclaredAny = regexp.MustCompile(`(^|[^\w.])any\b`)

func isForeignInternal(pkg, from *types.Package) bool {
	parent, _, internal := strings.Cut("/"+pkg.Path()+"/", "/internal/")
	return internal && !strings.HasPrefix("/"+from.Path()+"/", parent+"/")
}

// Zero returns the zero value of t as it is written at pos.
func (c *Change) Zero(pos token.Pos, t types.Type) string {
	if _, ok := types.Unalias(t).(*types.TypeParam); ok {
		return "*new(" + c.TypeName(pos, t) + ")"
	}
	switch u := t.Underlying().(type) {
	case *types.Struct, *types.Array:
		return c.TypeName(pos, t) + "{}"
	case *types.Basic:
		switch {
		case u.Info()&types.IsBoolean != 0:
			return "false"
		case u.Info()&types.IsString != 0:
			return `""`
		case u.Info()&types.IsNumeric != 0:
			return "0"
		}
	}
	return "nil"
}

// Copy returns the source of n for use at pos, which may be in another file of
// the package. Where rename gives a replacement for an object, that is written
// instead. The change is refused if another name would mean something else at pos.
func (c *Change) Copy(n ast.Node, pos token.Pos, rename map[types.Object]string) string {
	from, to := c.prog.FileAt(n.Pos()), c.prog.FileAt(pos)
	info := from.Pkg.Info
	var code strings.Builder
	copied := n.Pos()
	substitute := func(old ast.Node, text string) {
		code.Write(from.Text[from.Offset(copied):from.Offset(old.Pos())])
		code.WriteString(text)
		copied = old.End()
	}
	selected := map[*ast.Ident]bool{}
	ast.Inspect(n, func(child ast.Node) bool {
		switch child := child.(type) {
		case *ast.SelectorExpr:
			selected[child.Sel] = true
			if x, ok := child.X.(*ast.Ident); ok {
				if name, ok := info.Uses[x].(*types.PkgName); ok {
					substitute(child, c.qualify(pos, name.Imported().Path(), name.Imported().Name(), child.Sel.Name))
					return false
				}
			}
		case *ast.Ident:
			obj := info.Uses[child]
			switch text, renamed := rename[obj]; {
			case obj == nil || selected[child] || obj.Parent() == nil || n.Pos() <= obj.Pos() && obj.Pos() < n.End():
			case renamed:
				substitute(child, text)
			case obj.Pkg() != nil && obj.Pkg() != from.Pkg.Types:
				substitute(child, c.qualify(pos, obj.Pkg().Path(), obj.Pkg().Name(), child.Name))
			case Lookup(to, pos, child.Name) != obj:
				c.Refuse(fmt.Sprintf("the fix would use %s where that name means something else", child.Name))
			}
		}
		return true
	})
	code.Write(from.Text[from.Offset(copied):from.Offset(n.End())])
	return strings.ReplaceAll(code.String(), "\r", "")
}

// Fresh returns the first of the names, or else a numbered one, that can be
// declared anywhere in within without hiding or clashing with anything.
// It is for locals: see FreshGlobal and FreshMember.
func (c *Change) Fresh(within ast.Node, names ...string) string {
	f := c.prog.FileAt(within.Pos())
	taken := map[string]bool{}
	ast.Inspect(within, func(n ast.Node) bool {
		if id, ok := n.(*ast.Ident); ok {
			if obj := f.Pkg.Info.ObjectOf(id); obj == nil || obj.Parent() != nil {
				taken[id.Name] = true
			}
		}
		return true
	})
	for _, use := range c.imports {
		taken[use.name] = taken[use.name] || use.file == f
	}
	return c.Reserve(func(name string) bool {
		// Whether the package's scope holds its tests' names depends on what has been loaded. Other code cannot use them.
		obj := Lookup(f, within.Pos(), name)
		return !taken[name] && (obj == nil || !f.Test && c.isInTest(obj))
	}, names...)
}

func (c *Change) isInTest(obj types.Object) bool {
	if !obj.Pos().IsValid() {
		return false
	}
	home := c.prog.FileSet().File(obj.Pos())
	return home != nil && strings.HasSuffix(home.Name(), "_test.go")
}

// Reserve returns the first of the names, or else a numbered one, that is free
// and that this change has not handed out before.
func (c *Change) Reserve(free func(string) bool, names ...string) string {
	name := firstFree(names, func(name string) bool {
		return free(name) && !token.IsKeyword(name) && !slices.Contains(c.names, name)
	})
	c.names = append(c.names, name)
	return name
}

func firstFree(names []string, free func(string) bool) string {
	if i := slices.IndexFunc(names, free); i >= 0 {
		return names[i]
	}
	for n := 2; ; n++ {
		if name := names[0] + strconv.Itoa(n); free(name) {
			return name
		}
	}
}
