package propertytest

import (
	"fmt"
	"go/ast"
	"go/token"
	"go/types"
	"hash/crc32"
	"path/filepath"
	"strings"

	"golang.org/x/tools/go/ast/edge"
	"golang.org/x/tools/go/ast/inspector"

	"github.com/fixlife/fixlife/internal/source"
)

// extractor returns the mutation that moves a statement, a call or a condition into a new function,
// which is then reached through the given number of wrappers.
func extractor(wrappers int) localMutation {
	return func(file *source.File, at inspector.Cursor) []edit {
		results, ok := extractable(file, at)
		if !ok {
			return nil
		}
		params, ok := parametersOf(file, at)
		if !ok {
			return nil
		}
		var declared, passed, forwarded, returned []string
		var derefs []edit
		for _, p := range params {
			typ, argument := p.variable.Type(), p.variable.Name()
			if p.byPointer {
				typ, argument, derefs = types.NewPointer(typ), "&"+argument, append(derefs, p.dereferences()...)
			}
			spelling, ok := spell(file, typ)
			if !ok {
				return nil
			}
			declared, passed = append(declared, p.variable.Name()+" "+spelling), append(passed, argument)
			forwarded = append(forwarded, p.variable.Name())
		}
		body := ""
		for _, typ := range results {
			spelling, ok := spell(file, typ)
			if !ok {
				return nil
			}
			returned, body = append(returned, spelling), "return "
		}

		n := at.Node()
		unique := crc32.ChecksumIEEE(fmt.Append(nil, filepath.Base(file.Path), file.Offset(n.Pos())))
		name := func(depth int) string { return fmt.Sprintf("part%d%c", unique%1e6, 'a'+depth) }
		var helpers strings.Builder
		for depth := range wrappers + 1 {
			fmt.Fprintf(&helpers, "\nfunc %s(%s) (%s) {\n%s", name(depth), list(declared), list(returned), body)
			if depth < wrappers {
				fmt.Fprintf(&helpers, "%s(%s)\n}\n", name(depth+1), list(forwarded))
			}
		}
		spans := []span{{text: "\n" + helpers.String(), origin: n.Pos()}}
		spans = append(spans, splice(file, n.Pos(), n.End(), derefs)...)
		return []edit{
			replace(n.Pos(), n.End(), fmt.Sprintf("%s(%s)", name(0), list(passed))),
			{file.Syntax.FileEnd, file.Syntax.FileEnd, append(spans, span{text: "\n}\n", origin: n.Pos()})},
		}
	}
}

func list(items []string) string { return strings.Join(items, ", ") }

// extractable reports whether a node means the same in a function of its own, and gives that function's results.
func extractable(file *source.File, at inspector.Cursor) (results []types.Type, ok bool) {
	for inner := range at.Preorder((*ast.ReturnStmt)(nil), (*ast.DeferStmt)(nil), (*ast.BranchStmt)(nil)) {
		if leaves(inner, at) {
			return nil, false
		}
	}
	if text := file.Slice(at.Node()); strings.Contains(text, "recover()") {
		return nil, false
	}
	switch n := at.Node().(type) {
	case *ast.AssignStmt:
		return nil, inStatementList(at) && n.Tok != token.DEFINE
	case *ast.SendStmt, *ast.IncDecStmt, *ast.GoStmt, *ast.RangeStmt:
		return nil, inStatementList(at)
	case *ast.ExprStmt:
		return nil, inStatementList(at) && (!strings.HasPrefix(file.Slice(n), "panic(") || !mayEndFunction(at))
	case *ast.IfStmt, *ast.ForStmt, *ast.SwitchStmt, *ast.SelectStmt:
		return nil, inStatementList(at) && !mayEndFunction(at)
	case ast.Expr:
		return extractableValue(file.Pkg.Info, at, n)
	}
	return nil, false
}

func extractableValue(info *types.Info, at inspector.Cursor, value ast.Expr) (results []types.Type, ok bool) {
	call, isCall := value.(*ast.CallExpr)
	switch at.ParentEdgeKind() {
	case edge.DeferStmt_Call, edge.GoStmt_Call:
		return nil, hasFixedOperands(info, call)
	case edge.IfStmt_Cond, edge.ForStmt_Cond:
		return []types.Type{types.Typ[types.Bool]}, info.Types[value].Value == nil
	case edge.AssignStmt_Rhs, edge.ReturnStmt_Results:
		if tuple, ok := info.TypeOf(value).(*types.Tuple); ok {
			for result := range tuple.Variables() {
				results = append(results, result.Type())
			}
			return results, isCall
		}
		return []types.Type{info.TypeOf(value)}, isCall && info.Types[value].Value == nil
	}
	return nil, false
}

// hasFixedOperands reports whether a deferred or concurrent call may work out its operands when it runs:
// they are variables, which the helper is given at once, or the address of a variable's field.
func hasFixedOperands(info *types.Info, call *ast.CallExpr) bool {
	for _, argument := range call.Args {
		if _, ok := argument.(*ast.Ident); !ok {
			return false
		}
	}
	method, ok := call.Fun.(*ast.SelectorExpr)
	if !ok {
		_, isCall := call.Fun.(*ast.CallExpr)
		return !isCall
	}
	receiver := method.X
	if field, ok := receiver.(*ast.SelectorExpr); ok && takesAddress(info, method) {
		receiver = field.X
	}
	_, ok = receiver.(*ast.Ident)
	return ok && (info.Selections[method] == nil || info.Selections[method].Kind() == types.MethodVal)
}

// spell returns a type as a function at the end of the file can write it.
func spell(file *source.File, typ types.Type) (spelling string, ok bool) {
	ok = isNameable(file.Pkg.Types, typ)
	spelling = types.TypeString(typ, func(pkg *types.Package) string {
		for _, spec := range file.Syntax.Imports {
			if name := file.Pkg.Info.PkgNameOf(spec); name.Imported() == pkg && name.Name() != "_" {
				return name.Name()
			}
		}
		ok = ok && pkg == file.Pkg.Types
		return ""
	})
	return spelling, ok
}

func isNameable(from *types.Package, typ types.Type) bool {
	var parts []types.Type
	switch typ := typ.(type) {
	case *types.Basic:
		return typ.Info()&types.IsUntyped == 0
	case interface {
		Obj() *types.TypeName
		TypeArgs() *types.TypeList
	}:
		name := typ.Obj()
		if name.Pkg() != nil && (name.Parent() != name.Pkg().Scope() || name.Pkg() != from && !name.Exported()) {
			return false
		}
		for argument := range typ.TypeArgs().Types() {
			parts = append(parts, argument)
		}
	case *types.Map:
		parts = []types.Type{typ.Key(), typ.Elem()}
	case interface{ Elem() types.Type }:
		parts = []types.Type{typ.Elem()}
	case *types.Signature:
		parts = []types.Type{typ.Params(), typ.Results()}
	case *types.Tuple:
		for v := range typ.Variables() {
			parts = append(parts, v.Type())
		}
	case *types.Struct:
		return typ.NumFields() == 0
	case *types.Interface:
		return typ.Empty()
	default:
		return false
	}
	for _, part := range parts {
		if !isNameable(from, part) {
			return false
		}
	}
	return true
}
