// Package flow answers the questions that rules ask about a program: what a
// name refers to, who calls a function, where control can go, and how long a
// context lives. It loads packages only as the questions reach them.
package flow

import (
	"fmt"
	"go/ast"
	"go/token"
	"go/types"
	"iter"
	"path/filepath"
	"runtime"

	"github.com/fixlife/fixlife/internal/source"
)

// A Graph memoises facts about one program. Its methods take syntax from any
// file of the main modules. It is not safe for concurrent use.
type Graph struct {
	Program source.Program
	// Visiting is the node that Each last handed out, for the report of a crash.
	Visiting token.Pos

	// questions counts calls of guardStack.
	questions int

	fatal   []string
	indexes map[*token.File]*index
	memos   map[memoKey]any
}

// New returns an empty graph. fatal names a project's own functions that never return.
func New(prog source.Program, fatal []string) *Graph {
	return &Graph{Program: prog, fatal: fatal, indexes: map[*token.File]*index{}, memos: map[memoKey]any{}}
}

// guardStack turns runaway recursion into a panic, which spares the other rules. A stack overflow would end the process.
func (g *Graph) guardStack() {
	const interval, maxFrames = 1 << 16, 1 << 19
	if g.questions++; g.questions%interval == 0 && runtime.Callers(maxFrames, make([]uintptr, 1)) > 0 {
		panic("its analysis does not end")
	}
}

type memoKey struct{ question, subject any }

// Memo returns compute's answer to a named question about a subject, computing
// it once per graph. A question that reaches itself again gets the zero value,
// which ends recursion over a cyclic call graph.
func Memo[K comparable, V any](g *Graph, question string, subject K, compute func() V) V {
	key := memoKey{question, subject}
	if known, ok := g.memos[key]; ok {
		answer, _ := known.(V)
		return answer
	}
	g.memos[key] = nil
	answer := compute()
	g.memos[key] = answer
	return answer
}

// FileOf returns the file that holds n.
func (g *Graph) FileOf(n ast.Node) *source.File { return g.indexAt(n.Pos()).file }

// Info returns the type information of the package that holds n.
func (g *Graph) Info(n ast.Node) *types.Info { return g.FileOf(n).Pkg.Info }

// Text returns the source of n.
func (g *Graph) Text(n ast.Node) string { return g.FileOf(n).Slice(n) }

// Where gives n's place in a short form for messages, such as "server/main.go:41".
func (g *Graph) Where(n ast.Node) string {
	position := g.Program.FileSet().PositionFor(n.Pos(), false)
	dir, name := filepath.Split(position.Filename)
	if pkg := g.FileOf(n).Pkg.Types; filepath.Base(pkg.Path()) == filepath.Base(dir) {
		name = filepath.Base(dir) + "/" + name
	}
	return fmt.Sprintf("%s:%d", name, position.Line)
}

// Parent returns the node directly above n, or nil for a file.
func (g *Graph) Parent(n ast.Node) ast.Node {
	return g.indexAt(n.Pos()).parent(n)
}

// Ancestors yields each node above n, nearest first, with the child that leads down to n.
func (g *Graph) Ancestors(n ast.Node) iter.Seq2[ast.Node, ast.Node] {
	return func(yield func(parent, child ast.Node) bool) {
		for parent := g.Parent(n); parent != nil && yield(parent, n); parent = g.Parent(n) {
			n = parent
		}
	}
}

// Enclosing returns the nearest T above n, or the zero T.
func Enclosing[T ast.Node](g *Graph, n ast.Node) T {
	for parent := range g.Ancestors(n) {
		if found, ok := parent.(T); ok {
			return found
		}
	}
	var none T
	return none
}

// Each is All for a rule's own walk over its file: it keeps Graph.Visiting up to date.
func Each[T ast.Node](g *Graph, root ast.Node) iter.Seq[T] {
	return func(yield func(T) bool) {
		for n := range All[T](root) {
			if g.Visiting = n.Pos(); !yield(n) {
				return
			}
		}
	}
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

// DeclaredIn reports whether obj is declared within n.
func DeclaredIn(obj types.Object, n ast.Node) bool {
	return n.Pos() <= obj.Pos() && obj.Pos() < n.End()
}
