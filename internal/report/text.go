package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/fixlife/fixlife/internal/engine"
)

// maxSourceRunes keeps a very long line from flooding the screen.
const maxSourceRunes = 160

func (r *Report) writeFindings(p *page) {
	for _, group := range groupAlike(r.Findings) {
		r.writeGroup(p, group)
		p.line()
	}
	r.writeUnexplained(p)
	for _, note := range r.Notes {
		p.line(p.paint(bold, r.position(note.Place)+":"), " ",
			p.paint(faint, "note ("+note.Rule+"):"), " ", oneLine(note.Text))
	}
}

// short gives each finding one line, as an editor's list of places wants.
func (r *Report) short() ([]byte, error) {
	p := &page{}
	for _, f := range r.Findings {
		p.line(oneLine(r.position(f.Place) + ": " + f.Rule + ": " + headline(f)))
	}
	r.writeUnexplained(p)
	return p.text.Bytes(), nil
}

// writeGroup prints the first finding in full, and the places of the others.
func (r *Report) writeGroup(p *page, group []engine.Finding) {
	f := group[0]
	p.line(p.paint(bold, r.position(f.Place)+":"), " ", p.paint(cyan, f.Rule+":"), " ", oneLine(headline(f)))
	if source := excerpt(f.Source); source != "" {
		p.line(p.paint(faint, fmt.Sprintf("  %5d |", f.Line)), " ", oneLine(source))
	}
	for _, step := range f.Trace {
		p.line("  ", p.paint(faint, "via "+r.position(step.Place)+":"), " ", oneLine(step.Text))
	}
	label, text := advice(f)
	colour := green
	if f.Status == engine.Manual {
		colour = yellow
	}
	p.line("  ", p.paint(colour, label+":"), " ", Printable(text))
	if others := r.otherFiles(group); len(others) > 0 {
		p.line("  ", p.paint(faint, "also edits:"), " ", oneLine(strings.Join(others, ", ")))
	}
	if len(group) > 1 {
		p.line("  ", p.paint(faint, fmt.Sprintf("the same in %d more places:", len(group)-1)))
		for _, other := range group[1:] {
			entry := strings.TrimSpace(r.position(other.Place) + " " + other.Function)
			if cited := r.citedPlaces(other); len(cited) > 0 {
				entry += " (see " + strings.Join(cited, ", ") + ")"
			}
			p.line("    ", oneLine(entry))
		}
	}
}

// otherFiles lists the files that the fixes edit and that hold none of the findings.
func (r *Report) otherFiles(group []engine.Finding) []string {
	own := map[string]bool{}
	for _, f := range group {
		own[f.Path] = true
	}
	var names []string
	for _, f := range group {
		for _, path := range f.Files {
			if !own[path] {
				names = append(names, relative(r.Dir, path))
			}
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

func (r *Report) position(at engine.Place) string {
	position := relative(r.Dir, at.Path)
	if at.Line > 0 {
		position += fmt.Sprintf(":%d", at.Line)
	}
	if at.Column > 0 {
		position += fmt.Sprintf(":%d", at.Column)
	}
	return position
}

func excerpt(line string) string {
	line = strings.TrimSpace(line)
	if runes := []rune(line); len(runes) > maxSourceRunes {
		return string(runes[:maxSourceRunes]) + "…"
	}
	return line
}
