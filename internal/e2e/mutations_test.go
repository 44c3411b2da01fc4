package e2e

import (
	"cmp"
	"fmt"
	"go/ast"
	"go/format"
	"go/scanner"
	"go/token"
	"go/types"
	"math/rand/v2"
	"path"
	"slices"
	"strings"

	"github.com/fixlife/fixlife/internal/source"
)

// A mutation rewrites a fixture's files without changing what they mean.
type mutation struct {
	name string
	// mutate returns the new text of f, and of a second file if it makes one.
	mutate func(f *source.File, random *rand.Rand) (text, extra string)
	// hides says that a name which a fix needs may then be out of reach.
	hides bool
}

var mutations = []mutation{
	{name: "rename", mutate: rename},
	{name: "alias", mutate: alias},
	{name: "dot", mutate: dotImport, hides: true},
	{name: "shadow", mutate: shadow, hides: true},
	{name: "reorder", mutate: reorder},
	{name: "split", mutate: split},
	{name: "comments", mutate: sprinkleComments},
	{name: "untidy", mutate: untidy},
}

type textEdit struct {
	from, to token.Pos
	text     string
}

func replacing(n ast.Node, text string) textEdit { return textEdit{n.Pos(), n.End(), text} }

func applyEdits(f *source.File, edits []textEdit) string {
	slices.SortStableFunc(edits, func(a, b textEdit) int { return cmp.Compare(a.from, b.from) })
	var out strings.Builder
	done := 0
	for _, e := range edits {
		out.Write(f.Text[done:f.Offset(e.from)])
		out.WriteString(e.text)
		done = f.Offset(e.to)
	}
	return out.String() + string(f.Text[done:])
}

func gofmt(text string) string {
	if formatted, err := format.Source([]byte(text)); err == nil {
		return string(formatted)
	}
	return text
}

func identifiers(root ast.Node) []*ast.Ident {
	var ids []*ast.Ident
	for n := range ast.Preorder(root) {
		if id, ok := n.(*ast.Ident); ok {
			ids = append(ids, id)
		}
	}
	return ids
}

// scramble is its own inverse.
func scramble(r rune) rune {
	if 'a' <= r && r <= 'z' {
		return 'a' + (r-'a'+13)%26
	}
	return r
}

// unrename restores a name such as "type.method" that rename has changed.
func unrename(name string) string {
	parts := strings.Split(name, ".")
	for i, part := range parts {
		if scrambled, ok := strings.CutSuffix(part, "Zq"); ok {
			parts[i] = strings.Map(scramble, scrambled)
		}
		parts[i] = strings.TrimSuffix(parts[i], "Zf")
	}
	return strings.Join(parts, ".")
}

// rename scrambles the fixture's own unexported names. Functions keep their
// start, and methods their names, since "new…" and "run" carry meaning.
func rename(f *source.File, _ *rand.Rand) (string, string) {
	var edits []textEdit
	for _, id := range identifiers(f.Syntax) {
		obj := f.Pkg.Info.ObjectOf(id)
		_, declared := f.Pkg.Info.Defs[id]
		own := obj == nil && declared || obj != nil && obj.Pkg() != nil && obj.Pkg().Path() == f.Pkg.Types.Path()
		if !own || id.IsExported() || id == f.Syntax.Name || id.Name == "_" {
			continue
		}
		switch obj := obj.(type) {
		case *types.PkgName:
		case *types.Func:
			if obj.Signature().Recv() == nil && id.Name != "main" && id.Name != "init" {
				edits = append(edits, replacing(id, id.Name+"Zf"))
			}
		default:
			if obj != nil && (isToldByName(f, obj) || isNamedOnPurpose(f, obj)) {
				continue
			}
			edits = append(edits, replacing(id, strings.Map(scramble, id.Name)+"Zq"))
		}
	}
	return gofmt(applyEdits(f, edits)), ""
}

// isNamedOnPurpose reports whether obj is a local of a function whose comment says "The names matter".
func isNamedOnPurpose(f *source.File, obj types.Object) bool {
	return slices.ContainsFunc(f.Syntax.Decls, func(decl ast.Decl) bool {
		fn, ok := decl.(*ast.FuncDecl)
		return ok && fn.Pos() <= obj.Pos() && obj.Pos() < fn.End() && strings.Contains(fn.Doc.Text(), "The names matter")
	})
}

// isToldByName reports whether only its name says what a variable is for: a
// channel may be for stopping or for work, a number a count or a limit, and a
// function may start something or read it once.
func isToldByName(f *source.File, obj types.Object) bool {
	if _, isType := obj.(*types.TypeName); isType || obj.Type() == nil {
		return false
	}
	for n, implicit := range f.Pkg.Info.Implicits {
		if _, isCase := n.(*ast.CaseClause); isCase && implicit == obj {
			return false // a type switch's variable has one name for all its types
		}
	}
	v, _ := obj.(*types.Var)
	_, isChannel := obj.Type().Underlying().(*types.Chan)
	_, isFunction := obj.Type().Underlying().(*types.Signature)
	basic, isBasic := obj.Type().Underlying().(*types.Basic)
	return (v == nil || !v.Embedded()) && (isChannel || isFunction || isBasic && basic.Info()&types.IsNumeric != 0)
}

// plainImports returns the imports that are used by a name.
func plainImports(f *source.File) []*ast.ImportSpec {
	return slices.DeleteFunc(slices.Clone(f.Syntax.Imports), func(spec *ast.ImportSpec) bool {
		name := f.Pkg.Info.PkgNameOf(spec)
		return name == nil || name.Name() == "_" || name.Name() == "." || spec.Path.Value == `"C"`
	})
}

// reimport returns the edits that import a package under another name, which may be a dot.
func reimport(f *source.File, spec *ast.ImportSpec, name string) []textEdit {
	edits := []textEdit{replacing(spec, name+" "+spec.Path.Value)}
	for n := range ast.Preorder(f.Syntax) {
		if selector, ok := n.(*ast.SelectorExpr); ok {
			if id, ok := selector.X.(*ast.Ident); ok && f.Pkg.Info.Uses[id] == f.Pkg.Info.PkgNameOf(spec) {
				edits = append(edits, replacing(selector, strings.TrimPrefix(name+".", "..")+selector.Sel.Name))
			}
		}
	}
	return edits
}

func alias(f *source.File, _ *rand.Rand) (string, string) {
	var edits []textEdit
	for i, spec := range plainImports(f) {
		edits = append(edits, reimport(f, spec, fmt.Sprint("pkg", i))...)
	}
	return gofmt(applyEdits(f, edits)), ""
}

func dotImport(f *source.File, random *rand.Rand) (string, string) {
	specs := slices.DeleteFunc(plainImports(f), func(spec *ast.ImportSpec) bool {
		return slices.ContainsFunc(f.Pkg.Info.PkgNameOf(spec).Imported().Scope().Names(), func(name string) bool {
			return token.IsExported(name) && (f.Pkg.Types.Scope().Lookup(name) != nil || f.Pkg.Info.Scopes[f.Syntax].Lookup(name) != nil)
		})
	})
	if len(specs) == 0 {
		return string(f.Text), ""
	}
	return gofmt(applyEdits(f, reimport(f, specs[random.IntN(len(specs))], "."))), ""
}

// shadow gives variables the names that fixes like to use.
func shadow(f *source.File, random *rand.Rand) (string, string) {
	var edits []textEdit
	for _, decl := range f.Syntax.Decls {
		ids := identifiers(decl)
		var locals []types.Object
		for _, id := range ids {
			if v, ok := f.Pkg.Info.Defs[id].(*types.Var); ok && !v.IsField() && v.Kind() != types.PackageVar && id.Name != "_" && !isToldByName(f, v) {
				locals = append(locals, v)
			}
		}
		random.Shuffle(len(locals), func(i, j int) { locals[i], locals[j] = locals[j], locals[i] })
		for _, name := range []string{"ctx", "context", "time", "wait"} {
			if len(locals) == 0 || random.IntN(2) == 0 || slices.ContainsFunc(ids, func(id *ast.Ident) bool { return id.Name == name }) {
				continue
			}
			for _, id := range ids {
				// Namesakes go too, so that one still hides the other.
				if v, ok := f.Pkg.Info.ObjectOf(id).(*types.Var); ok && v.Name() == locals[0].Name() && slices.Contains(locals, types.Object(v)) {
					edits = append(edits, replacing(id, name))
				}
			}
			renamed := locals[0].Name()
			locals = slices.DeleteFunc(locals, func(v types.Object) bool { return v.Name() == renamed })
		}
	}
	return gofmt(applyEdits(f, edits)), ""
}

// chunks returns the range of each declaration after the imports, with the comments above it and the rest of its last line.
func chunks(f *source.File) (ranges []textEdit, decls []ast.Decl) {
	lineEnd := func(n ast.Node) token.Pos {
		rest, _, _ := strings.Cut(string(f.Text[f.Offset(n.End()):]), "\n")
		return n.End() + token.Pos(len(rest))
	}
	from := lineEnd(f.Syntax.Name)
	for _, decl := range f.Syntax.Decls {
		to := lineEnd(decl)
		if gen, ok := decl.(*ast.GenDecl); !ok || gen.Tok != token.IMPORT {
			ranges, decls = append(ranges, textEdit{from, to, "\n" + string(f.Text[f.Offset(from):f.Offset(to)])}), append(decls, decl)
		}
		from = to
	}
	return ranges, decls
}

func reorder(f *source.File, random *rand.Rand) (string, string) {
	edits, _ := chunks(f)
	random.Shuffle(len(edits), func(i, j int) { edits[i].text, edits[j].text = edits[j].text, edits[i].text })
	return gofmt(applyEdits(f, edits)), ""
}

// split deals the declarations out to two files, each with the imports that it needs.
func split(f *source.File, random *rand.Rand) (string, string) {
	if len(plainImports(f)) < len(f.Syntax.Imports) {
		return string(f.Text), ""
	}
	var bodies, imports [2]string
	ranges, decls := chunks(f)
	for i, decl := range decls {
		side := random.IntN(2)
		bodies[side] += ranges[i].text
		for _, id := range identifiers(decl) {
			if name, ok := f.Pkg.Info.Uses[id].(*types.PkgName); ok {
				line := fmt.Sprintf("%q\n", name.Imported().Path())
				if name.Name() != path.Base(name.Imported().Path()) {
					line = name.Name() + " " + line
				}
				imports[side] += line // gofmt drops the repeats
			}
		}
	}
	for side := range bodies {
		if imports[side] != "" {
			bodies[side] = "\n\nimport (\n" + imports[side] + ")" + bodies[side]
		}
		bodies[side] = gofmt(string(f.Text[:f.Offset(f.Syntax.Name.End())]) + bodies[side] + "\n")
	}
	return bodies[0], bodies[1]
}

// eachToken calls visit with the end of each token, and whether a line may break there.
func eachToken(f *source.File, visit func(end token.Pos, mayBreak bool)) {
	file := token.NewFileSet().AddFile("", int(f.Syntax.FileStart), len(f.Text))
	var s scanner.Scanner
	s.Init(file, f.Text, nil, 0)
	for pos, tok, literal := s.Scan(); tok != token.EOF; pos, tok, literal = s.Scan() {
		if end := pos + token.Pos(len(cmp.Or(literal, tok.String()))); literal != "\n" {
			visit(end, tok.Precedence() > 0 || tok == token.COMMA || tok == token.LPAREN || tok == token.LBRACE || f.Text[f.Offset(end)] == '\n')
		}
	}
}

func sprinkleComments(f *source.File, random *rand.Rand) (string, string) {
	var edits []textEdit
	eachToken(f, func(end token.Pos, mayBreak bool) {
		rest, _, _ := strings.Cut(string(f.Text[f.Offset(end):]), "\n")
		switch roll := random.IntN(12); {
		case roll == 0:
			edits = append(edits, textEdit{end, end, fmt.Sprintf(" /* c%d */ ", len(edits))})
		case roll == 1 && mayBreak && !strings.Contains(rest, "//"): // a directive must stay on its line
			edits = append(edits, textEdit{end, end, fmt.Sprintf(" // c%d\n", len(edits))})
		}
	})
	if random.IntN(2) == 0 {
		return applyEdits(f, edits), ""
	}
	return gofmt(applyEdits(f, edits)), ""
}

// untidy adds stray blanks, CRLF line ends and a byte order mark.
func untidy(f *source.File, random *rand.Rand) (string, string) {
	var edits []textEdit
	eachToken(f, func(end token.Pos, _ bool) {
		if random.IntN(5) == 0 {
			edits = append(edits, textEdit{end, end, " "})
		}
	})
	return "\ufeff" + strings.ReplaceAll(applyEdits(f, edits), "\n", "\r\n"), ""
}
