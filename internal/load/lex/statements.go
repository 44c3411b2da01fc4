package lex

import (
	"bytes"
	"go/token"
	"strings"
)

// The bytes at which indexOutside may be asked to stop.
var (
	separators = [256]bool{';': true, '\n': true}
	equalSign  = [256]bool{'=': true}
	noByte     [256]bool
)

// indexOutside returns the index, from i on, of the first byte outside all brackets that is one of stops or a
// closing bracket; or the length of src.
func indexOutside(src []byte, i int, stops *[256]bool) int {
	for depth := 0; i < len(src); i++ {
		switch b := src[i]; b {
		case '"', '\'', '`':
			i = skipLiteral(src, i) - 1
		case '/':
			i = skipComment(src, i) - 1
		case '(', '[', '{':
			depth++
		case ')', ']', '}':
			if depth--; depth < 0 {
				return i
			}
		default:
			if depth == 0 && stops[b] {
				return i
			}
		}
	}
	return len(src)
}

// statements splits text at its semicolons, written or implied, and reports whether no bracket is closed too often.
func statements(text []byte) (found [][]byte, ok bool) {
	for start, i := 0, 0; i <= len(text); i++ {
		i = indexOutside(text, i, &separators)
		statement := bytes.TrimSpace(text[start:i])
		switch {
		case i == len(text), text[i] == ';', text[i] == '\n' && endsStatement(statement):
			if start = i + 1; len(statement) > 0 {
				found = append(found, statement)
			}
		case text[i] != '\n':
			return found, false
		}
	}
	return found, true
}

// endsStatement reports whether a line break after text stands for a semicolon, outside a function's body.
func endsStatement(text []byte) bool {
	if len(text) == 0 {
		return true
	}
	last := text[len(text)-1]
	if last != '.' && !isWordByte(last) {
		return strings.IndexByte(")]}\"'`", last) >= 0
	}
	start := len(text) - 1
	for start > 0 && isWordByte(text[start-1]) {
		start--
	}
	if last == '.' { // as in "1."
		return '0' <= text[start] && text[start] <= '9'
	}
	return !token.IsKeyword(string(text[start:]))
}

func skipSpace(src []byte, i int) int {
	for i < len(src) && (src[i] == ' ' || src[i] == '\t' || src[i] == '\r' || src[i] == '\n') {
		i++
	}
	return i
}

// cutWord returns the word that text starts with, if any, and what follows it. Space does not count.
func cutWord(text []byte) (word, rest []byte) {
	start := skipSpace(text, 0)
	end := skipWord(text, start)
	return text[start:end], text[skipSpace(text, end):]
}

// cutNames is cutWord for a list with commas.
func cutNames(text []byte) (names []string, rest []byte) {
	for more := true; more; text, more = bytes.CutPrefix(rest, []byte(",")) {
		var name []byte
		name, rest = cutWord(text)
		names = append(names, string(name))
	}
	return names, rest
}

// cutBrackets returns what lies in the brackets that text starts with, if it starts with open, and what follows them.
func cutBrackets(text []byte, open byte) (inside, rest []byte) {
	if len(text) == 0 || text[0] != open {
		return nil, text
	}
	end := indexOutside(text, 1, &noByte)
	return text[1:end], text[skipSpace(text, min(end+1, len(text))):]
}
