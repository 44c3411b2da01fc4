package report

import (
	"crypto/sha256"
	"fmt"
	"go/scanner"
	"go/token"
	"slices"
	"strings"
	"unicode/utf16"

	"github.com/fixlife/fixlife/internal/engine"
)

const (
	toolName = "fixlife"
	toolURL  = "https://github.com/fixlife/fixlife"
	// problemCheck stands for the rule where a format can show a problem only as a finding.
	problemCheck = "not-analysed"
)

// comment is all that a reviewer is told about a finding, as plain text.
func (r *Report) comment(f engine.Finding) string {
	lines := []string{headline(f)}
	for _, step := range f.Trace {
		lines = append(lines, fmt.Sprintf("via %s:%d: %s", relative(r.Root, step.Path), step.Line, step.Text))
	}
	label, text := advice(f)
	return strings.Join(append(lines, label+": "+text), "\n")
}

// Code returns a finding's first line without its comments and alignment, which change more often than its meaning.
func Code(f engine.Finding) string {
	line := f.Source
	file := token.NewFileSet().AddFile("", -1, len(line))
	var s scanner.Scanner
	s.Init(file, []byte(line), nil, scanner.ScanComments)
	// A finding about a directive is about the comment itself.
	for pos, tok, text := s.Scan(); tok != token.EOF && f.Rule != engine.DirectiveRule; pos, tok, text = s.Scan() {
		if tok == token.COMMENT && strings.HasPrefix(text, "//") {
			line = line[:file.Offset(pos)]
			break
		}
	}
	return strings.Join(strings.Fields(line), " ")
}

// fingerprints names each finding in a way that survives moved lines. Twins are told apart by their order
// in the file, in which those that are not reported count too.
func (r *Report) fingerprints() []string {
	hashOf := func(f engine.Finding) string { return digest(f.Rule, relative(r.Root, f.Path), f.Function, Code(f)) }
	twins := map[string][]engine.Finding{}
	for _, f := range slices.SortedStableFunc(slices.Values(slices.Concat(r.Findings, r.Hidden)),
		engine.CompareFindings) {
		twins[hashOf(f)] = append(twins[hashOf(f)], f)
	}
	prints, taken := make([]string, len(r.Findings)), map[string]bool{}
	for i, f := range r.Findings {
		hash := hashOf(f)
		place, _ := slices.BinarySearchFunc(twins[hash], f, engine.CompareFindings)
		// Two findings may even share their place.
		for prints[i] == "" || taken[prints[i]] {
			place++
			prints[i] = fmt.Sprintf("%s:%d", hash, place)
		}
		taken[prints[i]] = true
	}
	return prints
}

func digest(parts ...string) string {
	sum := sha256.Sum256([]byte(strings.Join(parts, "\x00")))
	return fmt.Sprintf("%x", sum[:16])
}

// utf16Column converts a column in bytes to one in UTF-16 code units.
func utf16Column(line string, column int) int {
	prefix := strings.TrimPrefix(line[:min(max(column-1, 0), len(line))], "\uFEFF")
	return len(utf16.Encode([]rune(prefix))) + 1
}

// pending returns the suggestions that a review tool may offer: after apply they no longer fit the files.
func (r *Report) pending(f engine.Finding) []engine.Suggestion {
	unedited := func(s engine.Suggestion) bool { return r.original(s.Path) == nil }
	if r.Mode == Apply || f.Status != engine.Fixable || slices.ContainsFunc(f.Suggestions, unedited) {
		return nil
	}
	return f.Suggestions
}

// original returns the text of a file that the run would edit, or nil.
func (r *Report) original(path string) []byte {
	i, found := slices.BinarySearchFunc(r.Edits, path, func(e engine.Edit, path string) int {
		return strings.Compare(e.Path, path)
	})
	if !found {
		return nil
	}
	return r.Edits[i].Before
}
