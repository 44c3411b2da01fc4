// Package lex scans Go source byte by byte, to leave out what need not be parsed.
package lex

import (
	"bytes"
)

// AppendSkeleton appends the skeleton of Go source, which is what its importers' types depend on: no
// comments, and nothing inside function bodies or composite literals. Skipping
// bytes here is several times cheaper than parsing them.
func AppendSkeleton(out, src []byte) []byte {
	start := len(out)
	// The length of a [...]T literal is part of its type. counted holds the depths of those whose brace is yet to come.
	depth, counted := 0, []int(nil)
	for i := 0; i < len(src); {
		next := i + 1
		switch src[i] {
		case '"', '\'', '`':
			next = skipLiteral(src, i)
		case '/':
			if end := skipComment(src, i); end > next {
				if bytes.IndexByte(src[i:end], '\n') >= 0 {
					out = append(out, '\n')
				}
				out, i = append(out, ' '), end
				continue
			}
		case '[':
			depth++
		case ']':
			if depth--; endsWithWord(out[start:], "...") {
				counted = append(counted, depth)
			}
		case '}':
			depth--
		case '{':
			if endsWithWord(out[start:], "struct") || endsWithWord(out[start:], "interface") {
				depth++
				break
			}
			next = skipBlock(src, i)
			if last := len(counted) - 1; last >= 0 && counted[last] == depth {
				counted = counted[:last]
				break
			}
			out, i = append(out, "{}"...), next
			continue
		default:
			next = skipPlain(src, next)
		}
		out, i = append(out, src[i:next]...), next
	}
	return out
}

// significant marks the bytes that AppendSkeleton acts on.
var significant = [256]bool{'"': true, '\'': true, '`': true, '/': true, '[': true, ']': true, '{': true, '}': true}

func skipPlain(src []byte, i int) int {
	for i < len(src) && !significant[src[i]] {
		i++
	}
	return i
}

func endsWithWord(text []byte, word string) bool {
	before, ok := bytes.CutSuffix(bytes.TrimRight(text, " \t\r\n"), []byte(word))
	return ok && (len(before) == 0 || !isWordByte(word[0]) || !isWordByte(before[len(before)-1]))
}

// skipLiteral returns the index after the string or rune literal that starts at i.
func skipLiteral(src []byte, i int) int {
	quote := src[i]
	for i++; i < len(src); i++ {
		switch b := src[i]; {
		case b == quote, b == '\n' && quote != '`':
			return i + 1
		case b == '\\' && quote != '`':
			i++
		}
	}
	return len(src)
}

// skipComment returns the index after the comment that starts at i, or i+1 if none does.
// The newline after a line comment is not part of it.
func skipComment(src []byte, i int) int {
	var closer string
	switch {
	case bytes.HasPrefix(src[i:], []byte("//")):
		closer = "\n"
	case bytes.HasPrefix(src[i:], []byte("/*")):
		closer = "*/"
	default:
		return i + 1
	}
	length := bytes.Index(src[i+2:], []byte(closer))
	switch {
	case length < 0:
		return len(src)
	case closer == "\n":
		return i + 2 + length
	}
	return i + 2 + length + len(closer)
}

// skipBlock returns the index after the brace that closes the one at i.
func skipBlock(src []byte, i int) int {
	for depth := 0; ; {
		if i = skipPlain(src, i); i == len(src) {
			return i
		}
		switch src[i] {
		case '"', '\'', '`':
			i = skipLiteral(src, i)
			continue
		case '/':
			i = skipComment(src, i)
			continue
		case '{':
			depth++
		case '}':
			if depth--; depth == 0 {
				return i + 1
			}
		}
		i++
	}
}

// MaxNesting is how deep brackets may nest in a file that is parsed.
const MaxNesting = 1000

// Measure returns how deep the brackets in Go source nest, and how many words its code has.
func Measure(src []byte) (deepest, words int) {
	depth := 0
	for i := 0; i < len(src); {
		switch b := src[i]; b {
		case '"', '\'', '`':
			i = skipLiteral(src, i)
			continue
		case '/':
			i = skipComment(src, i)
			continue
		case '{', '(', '[':
			depth++
			deepest = max(deepest, depth)
		case '}', ')', ']':
			depth--
		default:
			if isWordByte(b) {
				words, i = words+1, skipWord(src, i)
				continue
			}
		}
		i++
	}
	return deepest, words
}
