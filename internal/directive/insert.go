package directive

import (
	"bytes"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"slices"
	"strings"
	"unicode"
)

// Insert returns a file's text with a directive that silences a rule at a line and a column in bytes.
// It goes above the nearest statement or declaration that starts a line, as any other line may lie within a string.
func Insert(text []byte, line, column int, rule, reason string) ([]byte, error) {
	fset := token.NewFileSet()
	file, err := parser.ParseFile(fset, "", text, parser.SkipObjectResolution)
	if err != nil {
		return nil, err
	}
	tokens := fset.File(file.FileStart)
	pos := tokens.LineStart(min(line, tokens.LineCount())) + token.Pos(column-1)
	start := -1
	ast.Inspect(file, func(n ast.Node) bool {
		if n == nil || pos < n.Pos() || pos >= n.End() {
			return false
		}
		switch n.(type) {
		case ast.Stmt, ast.Decl:
			if offset := tokens.Offset(n.Pos()); isBlank(lineBefore(text, offset)) {
				start = offset
			}
		}
		return true
	})
	if start < 0 {
		return nil, fmt.Errorf("no statement or declaration starts a line at or above line %d; run gofmt first", line)
	}
	indent, lineEnd := lineBefore(text, start), "\n"
	if bytes.HasSuffix(text[:start-len(indent)], []byte("\r\n")) {
		lineEnd = "\r\n"
	}
	words := strings.FieldsFunc(reason, func(r rune) bool {
		return unicode.IsSpace(r) || !unicode.IsPrint(r) || r == unicode.ReplacementChar
	})
	comment := "//" + keyword + " " + strings.Join(append([]string{rule}, words...), " ") + lineEnd
	return slices.Concat(text[:start], []byte(comment), indent, text[start:]), nil
}
