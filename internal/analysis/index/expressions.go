package index

import (
	"cmp"
	"go/ast"
	"go/constant"
	"go/scanner"
	"go/token"
	"go/types"
	"strings"
	"time"
)

// TypeOf returns the type of e. It is never nil: an unknown type is the invalid one.
func (x *Index) TypeOf(e ast.Expr) types.Type {
	if t := x.Info(e).TypeOf(e); t != nil {
		return t
	}
	return types.Typ[types.Invalid]
}

// ObjectOf returns what an identifier or selector names, or nil. e may be nil.
func (x *Index) ObjectOf(e ast.Expr) types.Object {
	switch e := ast.Unparen(e).(type) {
	case *ast.Ident:
		slot := &x.recentNames[int(e.NamePos/2)%len(x.recentNames)]
		if slot.name != e {
			slot.name, slot.object = e, objectOf(x.Info(e), e)
		}
		return slot.object
	case *ast.SelectorExpr:
		return x.ObjectOf(e.Sel)
	}
	return nil
}

func objectOf(info *types.Info, id *ast.Ident) types.Object {
	// Most are uses, which Info.ObjectOf tries last. Only a type's name can also declare, as an embedded field does.
	switch used := info.Uses[id].(type) {
	case nil, *types.TypeName:
		return Origin(info.ObjectOf(id))
	default:
		return Origin(used)
	}
}

// VarOf returns the variable or field that e names, or nil.
func (x *Index) VarOf(e ast.Expr) *types.Var {
	v, _ := x.ObjectOf(e).(*types.Var)
	return v
}

// LocalOf returns the local variable or parameter that e names, or nil.
func (x *Index) LocalOf(e ast.Expr) *types.Var {
	if v := x.VarOf(e); v != nil && IsLocal(v) {
		return v
	}
	return nil
}

// isNone reports whether there is no object, as when a nil *types.Var is passed for one.
func isNone(obj types.Object) bool {
	return obj == nil || obj == (*types.Var)(nil) || obj == (*types.Func)(nil)
}

// IsLocal reports whether obj is declared inside a function, as anything but a field.
func IsLocal(obj types.Object) bool {
	return !isNone(obj) && obj.Pkg() != nil && obj.Parent() != nil && obj.Parent() != obj.Pkg().Scope() &&
		obj.Parent().Parent() != obj.Pkg().Scope()
}

// IsNil reports whether e is the predeclared nil.
func (x *Index) IsNil(e ast.Expr) bool { return x.Info(e).Types[e].IsNil() }

// Constant returns e's value, or nil if e is not a constant.
func (x *Index) Constant(e ast.Expr) constant.Value { return x.Info(e).Types[e].Value }

// Duration returns the value of a constant duration.
func (x *Index) Duration(e ast.Expr) (time.Duration, bool) {
	value := x.Constant(e)
	if value == nil {
		return 0, false
	}
	nanoseconds, ok := constant.Int64Val(constant.ToInt(value))
	return time.Duration(nanoseconds), ok
}

// Unaddress strips parentheses and & from e.
func Unaddress(e ast.Expr) ast.Expr {
	if unary, ok := ast.Unparen(e).(*ast.UnaryExpr); ok && unary.Op.String() == "&" {
		return ast.Unparen(unary.X)
	}
	return ast.Unparen(e)
}

// Root returns the identifier at the base of x.f[i].g, *x or &x, or nil. For pkg.V it is V.
func (x *Index) Root(e ast.Expr) *ast.Ident {
	for {
		switch inner := Unaddress(e).(type) {
		case *ast.Ident:
			return inner
		case *ast.SelectorExpr:
			if _, qualified := x.ObjectOf(inner.X).(*types.PkgName); qualified {
				return inner.Sel
			}
			e = inner.X
		case *ast.IndexExpr:
			e = inner.X
		case *ast.SliceExpr:
			e = inner.X
		case *ast.StarExpr:
			e = inner.X
		case *ast.TypeAssertExpr:
			e = inner.X
		default:
			return nil
		}
	}
}

// MethodAt returns the call e.name(…) of which the expression e is the receiver, or nil.
func (x *Index) MethodAt(e ast.Expr, name string) *ast.CallExpr {
	if selector, ok := x.Parent(e).(*ast.SelectorExpr); ok && selector.X == e && selector.Sel.Name == name {
		return x.CallOf(selector)
	}
	return nil
}

// Selects reports whether the expression e is the operand of e.name, called or not.
func (x *Index) Selects(e ast.Expr, name string) bool {
	selector, ok := x.Parent(e).(*ast.SelectorExpr)
	return ok && selector.X == e && selector.Sel.Name == name
}

// DoneOf returns ctx if e is ctx.Done() or a local that holds it, and otherwise nil. e may be nil.
func (x *Index) DoneOf(e ast.Expr) ast.Expr {
	if call := x.CallTo(x.Resolve(e), "context.Context.Done"); call != nil {
		return x.Receiver(call)
	}
	return nil
}

// Spelling returns n's tokens with nothing between them. Compare code by this
// and not by Text, which a comment or a stray blank would make differ.
func (x *Index) Spelling(n ast.Node) string {
	text := x.Text(n)
	if !strings.ContainsAny(text, " \t\r\n/") {
		return text
	}
	var s scanner.Scanner
	s.Init(token.NewFileSet().AddFile("", -1, len(text)), []byte(text), nil, 0)
	var spelling strings.Builder
	for _, tok, literal := s.Scan(); tok != token.EOF; _, tok, literal = s.Scan() {
		if tok != token.SEMICOLON || literal != "\n" {
			spelling.WriteString(cmp.Or(literal, tok.String()))
		}
	}
	return spelling.String()
}

// Mentions reports whether obj is referred to under n.
func (x *Index) Mentions(n ast.Node, obj types.Object) bool {
	return !isNone(obj) && Some(All[*ast.Ident](n), func(id *ast.Ident) bool {
		return id.Name == obj.Name() && x.ObjectOf(id) == obj
	})
}
