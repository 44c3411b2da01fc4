package ast

import (
	"bytes"
	"go/scanner"
	"go/token"
	"regexp"
	"sort"
	"strings"
)

var byteOrderMark = []byte("\ufeff")

// normalText is a file without its byte order mark and with LF line ends.
type normalText struct {
	raw, text []byte
	skipped   int
	// returns holds the offsets in text before which a CR was dropped.
	returns []int
}

func normalize(raw []byte) normalText {
	rest := bytes.TrimPrefix(raw, byteOrderMark)
	n := normalText{raw: raw, skipped: len(raw) - len(rest)}
	for {
		line, after, found := bytes.Cut(rest, []byte("\r\n"))
		n.text = append(n.text, line...)
		if !found {
			return n
		}
		n.returns = append(n.returns, len(n.text))
		n.text, rest = append(n.text, '\n'), after
	}
}

// rawSlice returns the original bytes of text[from:to].
func (n normalText) rawSlice(from, to int) []byte {
	offset := func(i int) int { return n.skipped + i + sort.SearchInts(n.returns, i) }
	return n.raw[offset(from):offset(to)]
}

// lineEnd returns the line end in use at an offset in text.
func (n normalText) lineEnd(offset int) string {
	if len(n.returns) == 0 {
		return "\n"
	}
	newline := offset + bytes.IndexByte(n.text[offset:], '\n')
	if newline < offset {
		newline = bytes.LastIndexByte(n.text, '\n')
	}
	return string(n.rawSlice(newline, newline+1))
}

var blanksAtLineEnd = regexp.MustCompile(`[ \t\r]+\n`)

// trimLineEnds drops the blanks that end lines, except inside raw strings and comments.
func trimLineEnds(text []byte) []byte {
	if !blanksAtLineEnd.Match(text) {
		return text
	}
	var trimmed []byte
	end := 0
	for _, l := range tokenize(text) {
		trimmed = append(trimmed, blanksAtLineEnd.ReplaceAll(text[end:l.start], []byte("\n"))...)
		trimmed, end = append(trimmed, text[l.start:l.end]...), l.end
	}
	return append(trimmed, text[end:]...)
}

// A lexeme is a token or comment, with its place in the text.
type lexeme struct {
	text       string
	start, end int
	comment    bool
}

func tokenize(text []byte) []lexeme {
	file := token.NewFileSet().AddFile("", -1, len(text))
	var s scanner.Scanner
	s.Init(file, text, nil, scanner.ScanComments)
	var lexemes []lexeme
	for {
		pos, tok, literal := s.Scan()
		switch {
		case tok == token.EOF:
			return lexemes
		case tok == token.SEMICOLON && literal == "\n":
			continue
		case literal == "":
			literal = tok.String()
		}
		if tok == token.COMMENT {
			literal = strings.TrimRight(literal, " \t")
		}
		start := file.Offset(pos)
		end := start
		// The scanner drops carriage returns from comments and raw strings.
		for matched := 0; matched < len(literal) && end < len(text); end++ {
			if text[end] != '\r' || literal[matched] == '\r' {
				matched++
			}
		}
		lexemes = append(lexemes, lexeme{literal, start, end, tok == token.COMMENT})
	}
}
