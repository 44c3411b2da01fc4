package lex

import (
	"bytes"
	"iter"
)

func isWordByte(b byte) bool {
	return b == '_' || b >= 0x80 || '0' <= b && b <= '9' || 'a' <= b|0x20 && b|0x20 <= 'z'
}

func skipWord(src []byte, i int) int {
	for i < len(src) && isWordByte(src[i]) {
		i++
	}
	return i
}

// ContainsWord reports whether text holds a word, not counting parts of longer ones.
func ContainsWord(text []byte, word string) bool {
	for from := 0; word != ""; {
		i := bytes.Index(text[from:], []byte(word))
		if i < 0 {
			break
		}
		start, end := from+i, from+i+len(word)
		if (start == 0 || !isWordByte(text[start-1])) && (end == len(text) || !isWordByte(text[end])) {
			return true
		}
		from = end
	}
	return false
}

// Words yields the identifiers, keywords and numbers in text, those in comments and strings too.
func Words(text []byte) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		for i := 0; i < len(text); i++ {
			start := i
			if i = skipWord(text, i); i > start && !yield(text[start:i]) {
				return
			}
		}
	}
}
