package index

import (
	"cmp"
	"go/ast"
	"go/token"
	"slices"
)

// CommentOn returns the comment that describes n: the one directly above it, or else one within it or at the end of
// its last line. It returns nil if there is none.
func (x *Index) CommentOn(n ast.Node) *ast.CommentGroup {
	line := func(pos token.Pos) int { return x.Program.FileSet().PositionFor(pos, false).Line }
	comments := x.FileOf(n).Syntax.Comments
	next := firstFrom(comments, n.Pos())
	switch {
	case next > 0 && line(comments[next-1].End()) == line(n.Pos())-1:
		return comments[next-1]
	case next < len(comments) && line(comments[next].Pos()) <= line(n.End()):
		return comments[next]
	}
	return nil
}

// HasComment reports whether a comment starts between two positions of one file.
func (x *Index) HasComment(from, to token.Pos) bool {
	comments := x.Program.FileAt(from).Syntax.Comments
	next := firstFrom(comments, from)
	return next < len(comments) && comments[next].Pos() < to
}

func firstFrom(comments []*ast.CommentGroup, pos token.Pos) int {
	i, _ := slices.BinarySearchFunc(comments, pos, func(g *ast.CommentGroup, pos token.Pos) int {
		return cmp.Compare(g.Pos(), pos)
	})
	return i
}

// InSourceOrder sorts nodes by file and place, which is the same in every run. It says nothing of the order they run in.
func InSourceOrder[T ast.Node](x *Index, nodes []T) {
	slices.SortFunc(nodes, func(a, b T) int {
		return cmp.Or(cmp.Compare(x.FileOf(a).Path, x.FileOf(b).Path),
			cmp.Compare(a.Pos(), b.Pos()), cmp.Compare(a.End(), b.End()))
	})
}
