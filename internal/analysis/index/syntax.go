package index

import (
	"go/ast"
	"go/types"
	"iter"
	"strings"

	"github.com/fixlife/fixlife/internal/source"
)

// FileOf returns the file that holds n.
func (x *Index) FileOf(n ast.Node) *source.File { return x.indexAt(n.Pos()).file }

// Info returns the type information of the package that holds n.
func (x *Index) Info(n ast.Node) *types.Info { return x.FileOf(n).Pkg.Info }

// Text returns the source of n.
func (x *Index) Text(n ast.Node) string {
	if x.IsImplicit(n) {
		return "return"
	}
	return x.FileOf(n).Slice(n)
}

// Brief returns the source of n for a message: its first line, with "…" for any more.
func (x *Index) Brief(n ast.Node) string {
	line, _, more := strings.Cut(x.Text(n), "\n")
	if line = strings.TrimSpace(line); more {
		line += "…"
	}
	return line
}

// Where gives n's place in a short form for messages, such as "server/main.go:41".
func (x *Index) Where(n ast.Node) string { return source.Where(x.Program, n) }

// Parent returns the node directly above n, or nil for a file.
func (x *Index) Parent(n ast.Node) ast.Node {
	for parent := range x.Ancestors(n) {
		return parent
	}
	return nil
}

// Ancestors yields each node above n, nearest first, with the child that leads down to n.
func (x *Index) Ancestors(n ast.Node) iter.Seq2[ast.Node, ast.Node] {
	return func(yield func(parent, child ast.Node) bool) {
		child := n
		if x.IsImplicit(n) {
			if child = x.implicitReturns[n.(*ast.ReturnStmt)]; !yield(child, n) {
				return
			}
		}
		pos := child.Pos()
		f := x.indexAt(pos)
		for i := f.parentOf(child, pos); i >= 0 && yield(f.nodes[i].node, child); i = f.nodes[i].parent {
			child = f.nodes[i].node
		}
	}
}

// Enclosing returns the nearest T above n, or the zero T.
func Enclosing[T ast.Node](x *Index, n ast.Node) T {
	for parent := range x.Ancestors(n) {
		if found, ok := parent.(T); ok {
			return found
		}
	}
	var none T
	return none
}

// Each is All for a rule's own walk over its file: it keeps Index.Visiting up to date.
func Each[T ast.Node](x *Index, root ast.Node) iter.Seq[T] {
	return func(yield func(T) bool) {
		nodes := All[T](root)
		if file, ok := root.(*ast.File); ok {
			nodes = ofType[T](x.indexAt(file.Package).preorder())
		}
		for n := range nodes {
			if x.Visiting = n.Pos(); !yield(n) {
				return
			}
		}
	}
}

// InSyntax is All for a file whose package need not be checked. It is faster once the file has been asked about.
func InSyntax[T ast.Node](x *Index, file *ast.File) iter.Seq[T] {
	if f := x.files[x.Program.FileSet().File(file.Package)]; f != nil && f.nodes != nil {
		return ofType[T](f.nodes)
	}
	return All[T](file)
}

// All yields every T at or under root, in source order.
func All[T ast.Node](root ast.Node) iter.Seq[T] { return walk[T](root, true) }

// Own is All, but stays out of function literals below root.
func Own[T ast.Node](root ast.Node) iter.Seq[T] { return walk[T](root, false) }

func walk[T ast.Node](root ast.Node, intoLiterals bool) iter.Seq[T] {
	return func(yield func(T) bool) {
		more := true
		ast.Inspect(root, func(n ast.Node) bool {
			if _, isComment := n.(*ast.CommentGroup); isComment {
				return false // comments are not indexed, so they have no parent
			}
			if found, ok := n.(T); ok && more {
				more = yield(found)
			}
			_, isLiteral := n.(*ast.FuncLit)
			return more && (intoLiterals || !isLiteral || n == root)
		})
	}
}

// Some reports whether any element of seq satisfies test.
func Some[T any](seq iter.Seq[T], test func(T) bool) bool {
	for element := range seq {
		if test(element) {
			return true
		}
	}
	return false
}

// Contains reports whether inner is outer or lies within it.
func Contains(outer, inner ast.Node) bool {
	return outer.Pos() <= inner.Pos() && inner.End() <= outer.End()
}

// InScope reports whether code at n could name the local v, if nothing hid it.
func InScope(v *types.Var, n ast.Node) bool {
	return v.Parent() != nil && v.Parent().Contains(n.Pos()) && v.Pos() < n.Pos()
}

// DeclaredIn reports whether obj is declared within n.
func DeclaredIn(obj types.Object, n ast.Node) bool {
	return !isNone(obj) && n.Pos() <= obj.Pos() && obj.Pos() < n.End()
}
