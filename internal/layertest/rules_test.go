package layertest

import (
	"fmt"
	"go/ast"
	"go/token"
	"go/types"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/tools/go/packages"
	"golang.org/x/tools/go/types/typeutil"
)

// mostLines is "about 1,200". A larger rule holds an analysis that the next rule will need too.
const mostLines = 1300

// TestRulesOnlyAskAndEdit checks that no rule has an analysis of its own.
func TestRulesOnlyAskAndEdit(t *testing.T) {
	for _, pkg := range load(t, packages.LoadSyntax, module+"rewrites/...") {
		if pkg.PkgPath == module+"rewrites" {
			continue
		}
		t.Run(path.Base(pkg.PkgPath), func(t *testing.T) {
			for imported := range pkg.Imports {
				if strings.HasPrefix(imported, module+"rewrites") {
					t.Errorf("it imports %s; what rules share belongs in the analyses", imported)
				} else if imported == "regexp" {
					t.Error("it imports regexp; conventions for names belong in internal/analysis/library")
				}
			}
			lines := 0
			for _, file := range pkg.Syntax {
				lines += pkg.Fset.File(file.FileStart).LineCount()
			}
			if lines > mostLines {
				t.Errorf("it has %d lines", lines)
			}
			for _, n := range positionOrderings(pkg) {
				t.Errorf("%s compares source positions; ask Dominates, CanFollow or index.Contains", where(pkg, n))
			}
			for _, n := range walkers(pkg) {
				t.Errorf("%s walks control flow; use control.Walk and its like", where(pkg, n))
			}
		})
	}
}

// TestQuestionsHaveNamesOfTheirOwn guards the memos, which keep one table for each name.
func TestQuestionsHaveNamesOfTheirOwn(t *testing.T) {
	asked := map[string]string{}
	for _, pkg := range load(t, packages.LoadSyntax, module+"internal/...", module+"rewrites/...") {
		for e := range pkg.TypesInfo.Types {
			call, ok := e.(*ast.CallExpr)
			if !ok {
				continue
			}
			callee := typeutil.StaticCallee(pkg.TypesInfo, call)
			if callee == nil || callee.Pkg() == nil || callee.Pkg().Path() != module+"internal/analysis/index" ||
				!slices.Contains([]string{"Memo", "Fixpoint", "Prove"}, callee.Name()) {
				continue
			}
			switch name := pkg.TypesInfo.Types[call.Args[1]].Value; {
			case name == nil:
				t.Errorf("%s: the question's name is no constant", where(pkg, call))
			case asked[name.ExactString()] != "":
				t.Errorf("%s and %s both ask %s", asked[name.ExactString()], where(pkg, call), name)
			default:
				asked[name.ExactString()] = where(pkg, call)
			}
		}
	}
	if len(asked) == 0 {
		t.Error("no question was found")
	}
}

// TestGraphsAreBuiltOnce keeps control flow in one package, and go/ssa out of the binary, where it would double the memory.
func TestGraphsAreBuiltOnce(t *testing.T) {
	for _, pkg := range load(t, 0, module+"...") {
		if pkg.Imports["golang.org/x/tools/go/cfg"] != nil && pkg.PkgPath != module+"internal/analysis/control" {
			t.Errorf("%s imports go/cfg; ask internal/analysis/control", pkg.PkgPath)
		}
		if pkg.Imports["golang.org/x/tools/go/ssa"] != nil {
			t.Errorf("%s imports go/ssa, which is for tests only", pkg.PkgPath)
		}
	}
}

// TestSignsAreNoticed keeps TestRulesOnlyAskAndEdit from passing for being blind.
func TestSignsAreNoticed(t *testing.T) {
	pkg := load(t, packages.LoadSyntax, "./testdata/walkers")[0]
	var got, want []string
	for _, n := range slices.Concat(positionOrderings(pkg), walkers(pkg)) {
		got = append(got, where(pkg, n))
	}
	for _, comment := range pkg.Syntax[0].Comments {
		if comment.Text() == "noticed\n" {
			want = append(want, where(pkg, comment))
		}
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func where(pkg *packages.Package, n ast.Node) string {
	at := pkg.Fset.Position(n.Pos())
	return fmt.Sprintf("%s:%d", filepath.Base(at.Filename), at.Line)
}

// positionOrderings finds the expressions that put two positions, lines or offsets in order.
func positionOrderings(pkg *packages.Package) (found []ast.Node) {
	info := pkg.TypesInfo
	isPosition := func(e ast.Expr) bool {
		switch e := ast.Unparen(e).(type) {
		case *ast.SelectorExpr:
			if isNamed(info.TypeOf(e.X), "go/token", "Position") {
				return true
			}
		case *ast.CallExpr:
			if len(e.Args) == 1 && isNamed(info.TypeOf(e.Args[0]), "go/token", "Pos") {
				return true // a conversion, or a file's Offset or Line
			}
		}
		return isNamed(info.TypeOf(e), "go/token", "Pos")
	}
	for _, file := range pkg.Syntax {
		for n := range ast.Preorder(file) {
			var operands []ast.Expr
			switch n := n.(type) {
			case *ast.BinaryExpr:
				if slices.Contains([]token.Token{token.LSS, token.LEQ, token.GTR, token.GEQ, token.SUB}, n.Op) {
					operands = []ast.Expr{n.X, n.Y}
				}
			case *ast.CallExpr:
				if callee := typeutil.Callee(info, n); callee != nil &&
					slices.Contains([]string{"Compare", "Less", "min", "max"}, callee.Name()) {
					operands = n.Args
				}
			}
			if len(operands) == 2 && !slices.ContainsFunc(operands, func(e ast.Expr) bool {
				return !isPosition(e) || info.Types[e].Value != nil
			}) {
				found = append(found, n)
			}
		}
	}
	return found
}

func isNamed(t types.Type, pkg string, names ...string) bool {
	if pointer, ok := t.(*types.Pointer); ok {
		t = pointer.Elem()
	}
	named, ok := t.(*types.Named)
	return ok && named.Obj().Pkg() != nil && named.Obj().Pkg().Path() == pkg && slices.Contains(names, named.Obj().Name())
}
