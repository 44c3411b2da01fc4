package flow

import (
	"cmp"
	"go/ast"
	"go/scanner"
	"go/token"
	"strings"
)

// Spelling returns n's tokens with nothing between them. Compare code by this
// and not by Text, which a comment or a stray blank would make differ.
func (g *Graph) Spelling(n ast.Node) string {
	text := g.Text(n)
	if !strings.ContainsAny(text, " \t\r\n/") {
		return text
	}
	var s scanner.Scanner
	s.Init(token.NewFileSet().AddFile("", -1, len(text)), []byte(text), nil, 0)
	var spelling strings.Builder
	for _, tok, literal := s.Scan(); tok != token.EOF; _, tok, literal = s.Scan() {
		if tok != token.SEMICOLON || literal != "\n" {
			spelling.WriteString(cmp.Or(literal, tok.String()))
		}
	}
	return spelling.String()
}
