package lsp

import (
	"bytes"
	"strings"
	"unicode/utf16"

	"go.lsp.dev/protocol"

	"github.com/fixlife/fixlife/internal/engine"
	"github.com/fixlife/fixlife/internal/linediff"
)

// rangeOf covers a place as far as its first line goes: a whole loop underlined would hide other marks.
func rangeOf(p engine.Place) protocol.Range {
	end := len(p.Source)
	if p.EndLine == p.Line {
		end = min(p.EndColumn-1, end)
	}
	line := uint32(p.Line - 1)
	return protocol.Range{
		Start: protocol.Position{Line: line, Character: units(p.Source[:min(p.Column-1, end)])},
		End:   protocol.Position{Line: line, Character: units(p.Source[:end])},
	}
}

// units counts a text's UTF-16 code units.
func units(text string) uint32 { return uint32(len(utf16.Encode([]rune(text)))) }

// offsetOf returns the index of a position in a text. One past the end of its line means that end.
func offsetOf(text []byte, at protocol.Position) (offset int) {
	var number uint32
	for line := range bytes.Lines(text) {
		if number++; number <= at.Line {
			offset += len(line)
			continue
		}
		content, left := strings.TrimRight(string(line), "\r\n"), int(at.Character)
		for i, r := range content {
			if left -= utf16.RuneLen(r); left < 0 {
				return offset + i
			}
		}
		return offset + len(content)
	}
	return offset
}

// textEdits returns the edits that turn one text into another.
func textEdits(before, after []byte) (edits []protocol.TextEdit) {
	position := func(line, offset int) protocol.Position {
		// Only a last line with no line break leaves a rest.
		if rest := before[bytes.LastIndexByte(before[:offset], '\n')+1 : offset]; len(rest) > 0 {
			return protocol.Position{Line: uint32(line - 2), Character: units(string(rest))}
		}
		return protocol.Position{Line: uint32(line - 1)}
	}
	for _, r := range linediff.Replacements(before, after) {
		span := protocol.Range{Start: position(r.Line, r.Offset), End: position(r.EndLine, r.EndOffset)}
		edits = append(edits, protocol.TextEdit{Range: span, NewText: r.Text})
	}
	return edits
}
