package ast

import (
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"path"
	"regexp"
	"strings"
	"testing"

	"github.com/fixlife/fixlife/internal/source"
)

// A program is a type-checked package in which every import has a function F
// and types T and hidden. Type errors are ignored: edits need only names.
type program struct {
	source.Program

	fset  *token.FileSet
	files []*source.File
	// unbuilt holds the package's tests and its files for other platforms.
	unbuilt []*ast.File
}

func (p *program) FileSet() *token.FileSet { return p.fset }

func (p *program) InAnyBuild(*source.Package, string) (files []*ast.File) {
	for _, f := range p.files {
		files = append(files, f.Syntax)
	}
	return append(files, p.unbuilt...)
}

func (p *program) FileAt(pos token.Pos) *source.File {
	for _, f := range p.files {
		if f.Syntax.FileStart <= pos && pos <= f.Syntax.FileEnd {
			return f
		}
	}
	return nil
}

func (p *program) Import(_ *source.Package, importPath string) *types.Package {
	pkg, _ := anyImporter{}.Import(importPath)
	return pkg
}

var majorVersion = regexp.MustCompile(`[./]v\d+$`)

type anyImporter struct{}

func (anyImporter) Import(importPath string) (*types.Package, error) {
	pkg := types.NewPackage(importPath, path.Base(majorVersion.ReplaceAllString(importPath, "")))
	pkg.Scope().Insert(types.NewFunc(0, pkg, "F", types.NewSignatureType(nil, nil, nil, nil, nil, false)))
	for _, name := range []string{"T", "hidden"} {
		object := types.NewTypeName(0, pkg, name, nil)
		types.NewNamed(object, types.NewStruct(nil, nil), nil)
		pkg.Scope().Insert(object)
	}
	pkg.MarkComplete()
	return pkg, nil
}

// An editor is a Change that finds nodes by their text. It panics if there is none.
type editor struct {
	*Change

	prog *program
}

func newEditor(texts ...string) (*editor, error) { return newEditorFor("", texts...) }

func newEditorFor(goVersion string, texts ...string) (*editor, error) {
	fset, pkg := token.NewFileSet(), &source.Package{Info: source.NewInfo()}
	prog := &program{fset: fset}
	var syntax []*ast.File
	for i, text := range texts {
		name := string(rune('a'+i)) + ".go"
		f, err := parser.ParseFile(fset, name, text, parser.ParseComments|parser.SkipObjectResolution)
		if err != nil {
			return nil, err
		}
		syntax = append(syntax, f)
		prog.files = append(prog.files, &source.File{Path: name, Text: []byte(text), Syntax: f, Pkg: pkg})
	}
	config := types.Config{Importer: anyImporter{}, Error: func(error) {}, FakeImportC: true, GoVersion: goVersion}
	pkg.Types, _ = config.Check("example.com/p", fset, syntax, pkg.Info)
	pkg.Files = prog.files
	return &editor{NewChange(prog), prog}, nil
}

func mustEditor(t *testing.T, texts ...string) *editor {
	t.Helper()
	e, err := newEditor(texts...)
	if err != nil {
		t.Fatal(err)
	}
	return e
}

// code returns a text's tokens, without comments or what comes and goes with line breaks.
func code(text string) string {
	var words strings.Builder
	for _, l := range tokenize([]byte(text)) {
		if !l.comment && l.text != "," && l.text != ";" {
			words.WriteString(l.text + " ")
		}
	}
	return words.String()
}

// find returns the first node of type N whose code starts with prefix.
func find[N ast.Node](e *editor, prefix string) N {
	for _, f := range e.prog.files {
		for n := range ast.Preorder(f.Syntax) {
			if match, ok := n.(N); ok && strings.HasPrefix(code(f.Slice(n)), code(prefix)) {
				return match
			}
		}
	}
	panic("no node starts with " + prefix)
}

func (e *editor) stmt(prefix string) ast.Stmt      { return find[ast.Stmt](e, prefix) }
func (e *editor) call(prefix string) *ast.CallExpr { return find[*ast.CallExpr](e, prefix) }
func (e *editor) id(name string) *ast.Ident        { return find[*ast.Ident](e, name) }
func (e *editor) field(prefix string) *ast.Field   { return find[*ast.Field](e, prefix) }
func (e *editor) fn(name string) *ast.FuncDecl     { return find[*ast.FuncDecl](e, "func "+name) }

// render returns the edited files, joined by a line of dashes.
func (e *editor) render() (string, error) {
	texts, err := Render(e.Change)
	if err != nil {
		return "", err
	}
	var parts []string
	for _, f := range e.Files() {
		parts = append(parts, string(texts[f.Path]))
	}
	return strings.Join(parts, fileBreak), nil
}

const fileBreak = "// ----\n"

// sameStatements reports whether two texts have as many nodes: a line break can split a statement.
func sameStatements(a, b string) bool {
	count := func(text string) int {
		f, _ := parser.ParseFile(token.NewFileSet(), "", text, parser.SkipObjectResolution)
		return len(codeNodes(f))
	}
	return count(a) == count(b)
}
