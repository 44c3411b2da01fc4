// Package directive reads //fixlife:ignore and //nolint:fixlife comments, and adds the former.
package directive

import (
	"bytes"
	_ "embed"
	"go/ast"
	"go/token"
	"regexp"
	"slices"
	"strings"

	"github.com/fixlife/fixlife/internal/source"
)

const keyword = "fixlife:ignore"

// Doc is the manual page for directives.
//
//go:embed doc.md
var Doc string

// An Ignore is the text of a directive: "//fixlife:ignore RULE[,RULE] reason".
type Ignore struct {
	Rules  []string
	Reason string
	// Nolint marks "//nolint:fixlife", which stands for every rule and needs no reason.
	Nolint bool
}

var (
	ignoreStart = regexp.MustCompile(`//\s*` + keyword + `(\s|$)`)
	nolintList  = regexp.MustCompile(`//\s*nolint:\s*([\w-]+\s*,\s*)*fixlife(\s|,|//|$)`)
	// toolComment matches the start of a comment for some tool, as opposed to prose that may quote a directive.
	toolComment = regexp.MustCompile(`^//(\s*(nolint|NOSONAR|#|\+|fixlife:)|[a-z0-9]+:\S)`)
)

// Parse reads the directives in one comment, with its slashes. They may follow another tool's or, if the comment
// ends a line of code, any text.
func Parse(comment string, afterCode bool) (ignores []Ignore) {
	if !strings.HasPrefix(comment, "//") || !afterCode && !toolComment.MatchString(comment) {
		return nil
	}
	if nolintList.MatchString(comment) {
		ignores = append(ignores, Ignore{Nolint: true})
	}
	for _, text := range ignoreStart.Split(comment, -1)[1:] {
		var ignore Ignore
		if words := strings.Fields(text); len(words) > 0 {
			ignore.Rules = strings.FieldsFunc(words[0], func(r rune) bool { return r == ',' })
			ignore.Reason = strings.Join(words[1:], " ")
		}
		ignores = append(ignores, ignore)
	}
	return ignores
}

// MayHold reports whether a file's text can contain a //fixlife:ignore, which may itself be a finding.
func MayHold(text []byte) bool { return bytes.Contains(text, []byte(keyword)) }

// A Directive is an Ignore in its place.
type Directive struct {
	Ignore

	Comment *ast.Comment
	// The directive covers [from, to).
	from, to token.Pos
}

// Silences reports whether the directive applies to a rule's finding at pos. Without a reason it does not.
func (d *Directive) Silences(rule string, pos token.Pos) bool {
	return d.from <= pos && pos < d.to && (d.Nolint || d.Reason != "" && slices.Contains(d.Rules, rule))
}

// In returns a file's directives. Each covers the line that it ends, or else the code below it.
func In(file *source.File) (directives []*Directive) {
	for _, group := range file.Syntax.Comments {
		for _, comment := range group.List {
			if !strings.Contains(comment.Text, "fixlife") {
				continue
			}
			line := lineBefore(file.Text, file.Offset(comment.Pos()))
			for _, ignore := range Parse(comment.Text, !isBlank(line)) {
				d := &Directive{Ignore: ignore, Comment: comment}
				if !isBlank(line) {
					d.from, d.to = comment.Pos()-token.Pos(len(line)), comment.Pos()
				} else if below := nodeBelow(file.Syntax, comment); below != nil {
					d.from, d.to = below.Pos(), below.End()
				}
				directives = append(directives, d)
			}
		}
	}
	return directives
}

// lineBefore returns the part of its line that precedes an offset.
func lineBefore(text []byte, offset int) []byte {
	return text[bytes.LastIndexByte(text[:offset], '\n')+1 : offset]
}

func isBlank(text []byte) bool { return len(bytes.Trim(text, " \t\ufeff")) == 0 }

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
