package report

import "github.com/fixlife/fixlife/internal/engine"

// A Replacement puts Text in place of whole lines of a file.
type Replacement struct {
	// Line is the first line to go, and EndLine the first to stay. They are equal for an insertion.
	Line, EndLine int
	// Offset and EndOffset are the same range in bytes.
	Offset, EndOffset int
	Text              string
}

// Replacements lists, in order, the runs of lines that differ.
func Replacements(before, after []byte) []Replacement {
	var all []Replacement
	line, offset := 1, 0
	for _, l := range diffLines(string(before), string(after)) {
		if l.mark != ' ' && (len(all) == 0 || all[len(all)-1].EndOffset < offset) {
			all = append(all, Replacement{Line: line, EndLine: line, Offset: offset, EndOffset: offset})
		}
		if l.mark == '+' {
			all[len(all)-1].Text += l.text
			continue
		}
		line, offset = line+1, offset+len(l.text)
		if l.mark == '-' {
			all[len(all)-1].EndLine, all[len(all)-1].EndOffset = line, offset
		}
	}
	return all
}

// pendingEdits returns the edits that a review tool may offer: after apply they no longer fit the files.
func (r *Report) pendingEdits(f engine.Finding) []engine.Edit {
	if r.Mode == Apply || f.Status != engine.Fixable {
		return nil
	}
	return f.Edits
}
