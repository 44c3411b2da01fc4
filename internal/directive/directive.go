// Package directive reads //fixlife:ignore comments.
package directive

import (
	"bytes"
	"go/ast"
	"go/token"
	"slices"
	"strings"

	"github.com/fixlife/fixlife/internal/source"
)

const keyword = "fixlife:ignore"

// An Ignore is the text of a directive: "//fixlife:ignore RULE[,RULE] reason".
type Ignore struct {
	Rules  []string
	Reason string
}

// Parse reads one comment, with its slashes, and reports whether it is a directive.
func Parse(comment string) (Ignore, bool) {
	body, isLine := strings.CutPrefix(comment, "//")
	words := strings.Fields(body)
	if !isLine || len(words) == 0 || words[0] != keyword {
		return Ignore{}, false
	}
	if len(words) == 1 {
		return Ignore{}, true
	}
	rules := strings.FieldsFunc(words[1], func(r rune) bool { return r == ',' })
	return Ignore{Rules: rules, Reason: strings.Join(words[2:], " ")}, true
}

// MayHold reports whether a file's text can contain a directive.
func MayHold(text []byte) bool { return bytes.Contains(text, []byte(keyword)) }

// A Directive is an Ignore in its place.
type Directive struct {
	Ignore

	Comment *ast.Comment
	// The directive covers [from, to).
	from, to token.Pos
}

// Silences reports whether the directive applies to a rule's finding at pos. Without a reason it does not.
func (d Directive) Silences(rule string, pos token.Pos) bool {
	return d.Reason != "" && d.from <= pos && pos < d.to && slices.Contains(d.Rules, rule)
}

// In returns a file's directives. Each covers the line that it ends, or else the code below it.
func In(file *source.File) []Directive {
	if !MayHold(file.Text) {
		return nil
	}
	var directives []Directive
	for _, group := range file.Syntax.Comments {
		for _, comment := range group.List {
			ignore, ok := Parse(comment.Text)
			if !ok {
				continue
			}
			d := Directive{Ignore: ignore, Comment: comment}
			before := file.Text[:file.Offset(comment.Pos())]
			if line := before[bytes.LastIndexByte(before, '\n')+1:]; len(bytes.Trim(line, " \t\ufeff")) > 0 {
				d.from, d.to = comment.Pos()-token.Pos(len(line)), comment.Pos()
			} else if below := nodeBelow(file.Syntax, comment); below != nil {
				d.from, d.to = below.Pos(), below.End()
			}
			directives = append(directives, d)
		}
	}
	return directives
}

// nodeBelow returns the largest node that follows a comment inside the same brackets, or nil.
func nodeBelow(file *ast.File, comment *ast.Comment) ast.Node {
	var below ast.Node
	limit := file.FileEnd
	ast.Inspect(file, func(n ast.Node) bool {
		switch n.(type) {
		case nil, *ast.CommentGroup:
			return false
		}
		switch {
		case below != nil || n.End() <= comment.Pos() || n.Pos() >= limit:
			return false
		case n.Pos() >= comment.End():
			below = n
			return false
		}
		limit = n.End()
		return true
	})
	return below
}
