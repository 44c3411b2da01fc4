package ast

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/dave/dst"
	"github.com/dave/dst/dstutil"
)

// directive matches comments that tools read: they mean something only beside their code.
var directive = regexp.MustCompile(`^(//[a-z0-9]+:[a-z0-9]|//(line|export|extern) |/\*line |//\s*(nolint|#nosec)\b|//\s*\+[a-zA-Z])`)

func (r *renderer) refuseDirectives(decs dst.Decorations) {
	if i := slices.IndexFunc(decs, directive.MatchString); i >= 0 {
		r.fail(fmt.Errorf("the fix would delete the code that the directive %q is about", decs[i]))
	}
}

// rescue returns, in source order, the comments of a node that is about to be
// dropped, apart from those in code that moves elsewhere.
func (r *renderer) rescue(dropped dst.Node) dst.Decorations {
	comments := commentsUnder(dropped, r.moved)
	r.refuseDirectives(comments)
	return comments
}

func commentsUnder(root dst.Node, except map[dst.Node]bool) dst.Decorations {
	var comments dst.Decorations
	visit := func(atEnd bool) dstutil.ApplyFunc {
		return func(cursor *dstutil.Cursor) bool {
			n := cursor.Node()
			if n == nil || except[n] {
				return false
			}
			_, _, points := dstutil.Decorations(n)
			for _, point := range points {
				if (point.Name == "End") == atEnd {
					comments = append(comments, commentsIn(point.Decs)...)
				}
			}
			return true
		}
	}
	dstutil.Apply(root, visit(false), visit(true))
	return comments
}

func commentsIn(decs dst.Decorations) dst.Decorations {
	return slices.DeleteFunc(slices.Clone(decs), func(d string) bool { return d == "\n" })
}

// hoist puts comments above the line being edited. Inside it, they could end it early.
func (r *renderer) hoist(comments dst.Decorations) {
	if len(comments) > 0 && len(r.lines) > 0 {
		decs := r.lines[len(r.lines)-1].Decorations()
		decs.Before = max(decs.Before, dst.NewLine)
		decs.Start.Append(ownLines(comments)...)
	}
}

// ownLines ends the line after each comment.
func ownLines(comments dst.Decorations) dst.Decorations {
	var lines dst.Decorations
	for _, comment := range comments {
		if lines = append(lines, comment); !isLineComment(comment) {
			lines = append(lines, "\n")
		}
	}
	return lines
}

func trimNewlines(decs dst.Decorations) dst.Decorations {
	for len(decs) > 0 && decs[len(decs)-1] == "\n" {
		decs = decs[:len(decs)-1]
	}
	return decs
}

// rehangTrailing gives the comment beside a statement to that statement. dst
// hangs it on the clause or label that ends there.
func rehangTrailing(n dst.Node) bool {
	var body []dst.Stmt
	switch n := n.(type) {
	case *dst.CaseClause:
		body = n.Body
	case *dst.CommClause:
		body = n.Body
	case *dst.LabeledStmt:
		body = []dst.Stmt{n.Stmt}
	}
	if len(body) > 0 {
		outer, last := n.Decorations(), body[len(body)-1].Decorations()
		if ownLine, _ := splitTrailing(outer.End); len(ownLine) > 0 && len(last.End) == 0 {
			last.End, outer.End = outer.End, nil
		}
	}
	return true
}

func isLineComment(decoration string) bool { return strings.HasPrefix(decoration, "//") }

// splitTrailing parts the comments after a node into those on its own line and
// those below it, which dst also hangs on the node. The latter start with a newline.
func splitTrailing(end dst.Decorations) (ownLine, below dst.Decorations) {
	for i, d := range end {
		switch {
		case d == "\n":
			return end[:i:i], end[i:]
		case isLineComment(d) && i+1 < len(end):
			return end[: i+1 : i+1], slices.Concat(dst.Decorations{"\n"}, end[i+1:])
		}
	}
	return end, nil
}

// appendTrailing adds the comments after one node to those after another.
func appendTrailing(decs *dst.Decorations, end dst.Decorations) {
	if len(end) > 0 && end[0] == "\n" {
		appendLines(decs, end[1:])
	} else {
		decs.Append(end...)
	}
}

// appendLines adds comments to decs, starting on a new line.
func appendLines(decs *dst.Decorations, comments dst.Decorations) {
	if len(comments) == 0 {
		return
	}
	if n := len(*decs); n == 0 || (*decs)[n-1] != "\n" && !isLineComment((*decs)[n-1]) {
		decs.Append("\n")
	}
	decs.Append(comments...)
}

func squeeze(comment string) string { return strings.Join(strings.Fields(comment), "") }

// LostComment returns a comment that the files before have more often than the
// files after, or "". White space, which gofmt adjusts in comments, does not count.
func LostComment(before, after [][]byte) string {
	remaining := map[string]int{}
	for _, text := range after {
		for _, t := range tokenize(text) {
			if t.comment {
				remaining[squeeze(t.text)]++
			}
		}
	}
	for _, text := range before {
		for _, t := range tokenize(text) {
			if key := squeeze(t.text); t.comment && key != "//" {
				if remaining[key]--; remaining[key] < 0 {
					return t.text
				}
			}
		}
	}
	return ""
}
