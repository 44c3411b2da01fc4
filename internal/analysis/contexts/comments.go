package contexts

import (
	"bytes"
	"go/ast"
	"slices"

	"github.com/fixlife/fixlife/internal/analysis/index"
	"github.com/fixlife/fixlife/internal/analysis/library"
)

// IsExcused reports whether a //nolint:contextcheck covers one of the nodes, or the function around it. Any may be nil.
func (a *Analysis) IsExcused(nodes ...ast.Node) bool {
	excuses := func(n ast.Node) bool { return slices.ContainsFunc(a.commentsAt(n), library.ExcusesContext) }
	return slices.ContainsFunc(nodes, func(n ast.Node) bool {
		return n != nil && (excuses(n) || a.DeclOf(n) != nil && excuses(a.DeclOf(n).Node))
	})
}

// IsExplained reports whether a comment at n, or at its statement, speaks of the context.
func (a *Analysis) IsExplained(n ast.Node) bool {
	return slices.ContainsFunc(a.commentsAt(n), library.SpeaksOfContext) ||
		a.Statement(n) != nil && slices.ContainsFunc(a.commentsAt(a.Statement(n)), library.SpeaksOfContext)
}

// commentsAt returns the text of the comments on n's first line, and of those that stand alone right above it.
func (a *Analysis) commentsAt(n ast.Node) []string {
	file := a.FileOf(n)
	line := func(n ast.Node) int { return a.Program.FileSet().PositionFor(n.Pos(), false).Line }
	return index.Memo(a.Index, "comments by line", file, func() map[int][]string {
		byLine := map[int][]string{}
		for _, group := range file.Syntax.Comments {
			standsAlone := bytes.HasSuffix(bytes.TrimRight(file.Text[:file.Offset(group.Pos())], " \t"), []byte("\n"))
			below := line(group.List[len(group.List)-1]) + 1
			for _, comment := range group.List {
				if standsAlone {
					byLine[below] = append(byLine[below], comment.Text)
				}
				byLine[line(comment)] = append(byLine[line(comment)], comment.Text)
			}
		}
		return byLine
	})[line(n)]
}
