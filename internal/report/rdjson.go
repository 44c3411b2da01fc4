package report

import (
	"bytes"
	"strings"

	"github.com/fixlife/fixlife/internal/engine"
	"github.com/fixlife/fixlife/internal/linediff"
)

type rdResult struct {
	Source      rdSource       `json:"source"`
	Diagnostics []rdDiagnostic `json:"diagnostics"`
}

type rdSource struct {
	Name string `json:"name"`
	URL  string `json:"url"`
}

type rdDiagnostic struct {
	Message     string         `json:"message"`
	Location    rdLocation     `json:"location,omitzero"`
	Severity    string         `json:"severity"`
	Code        rdCode         `json:"code"`
	Suggestions []rdSuggestion `json:"suggestions,omitempty"`
}

type rdCode struct {
	Value string `json:"value"`
}

type rdLocation struct {
	Path  string  `json:"path"`
	Range rdRange `json:"range,omitzero"`
}

type rdRange struct {
	Start rdPosition `json:"start"`
	End   rdPosition `json:"end,omitzero"`
}

// An rdPosition counts columns in bytes. With no column it stands for the whole line.
type rdPosition struct {
	Line   int `json:"line"`
	Column int `json:"column,omitempty"`
}

type rdSuggestion struct {
	Range rdRange `json:"range"`
	Text  string  `json:"text"`
}

// rdjson prints reviewdog's diagnostic format.
func (r *Report) rdjson() ([]byte, error) {
	out := rdResult{Source: rdSource{toolName, toolURL}, Diagnostics: []rdDiagnostic{}}
	for _, f := range r.Findings {
		d := rdDiagnostic{
			Message: r.comment(f), Location: r.rdLocation(f.Place), Severity: "WARNING", Code: rdCode{f.Rule},
		}
		if f.Status == engine.Fixed {
			d.Severity = "INFO"
		}
		if pending := r.pending(f); len(pending) == 1 && pending[0].Path == f.Path {
			d.Suggestions = narrowSuggestion(r.original(f.Path), pending[0].Replacements, f.Line)
		}
		out.Diagnostics = append(out.Diagnostics, d)
	}
	for _, problem := range r.Problems {
		if !problem.Tolerated {
			out.Diagnostics = append(out.Diagnostics,
				rdDiagnostic{
					Message: r.describe(problem), Location: r.rdLocation(placeOf(problem)),
					Severity: "ERROR", Code: rdCode{problemCheck},
				})
		}
	}
	return marshal(out)
}

// rdLocation ignores -C, because reviewdog, at the other end of the pipe, does not know of it.
func (r *Report) rdLocation(at engine.Place) rdLocation {
	if at.Path == "" {
		return rdLocation{}
	}
	return rdLocation{
		relative(r.StartDir, at.Path), rdRange{rdPosition{at.Line, at.Column}, rdPosition{at.EndLine, at.EndColumn}},
	}
}

// narrowSuggestion covers every changed line, and the finding's own, in one range: a reviewer takes suggestions
// one by one, and half a fix would not compile. reviewdog shows an error for lines outside the pull request's
// diff, which is only sure to hold the finding's line with its context. So a wider fix gets no suggestion.
func narrowSuggestion(text []byte, replacements []linediff.Replacement, findingLine int) []rdSuggestion {
	head, tail := replacements[0], replacements[len(replacements)-1]
	first, last := min(findingLine, head.Line), max(findingLine, tail.EndLine-1)
	if first < findingLine-contextLines || last > findingLine+contextLines {
		return nil
	}
	done := head.Offset
	for range head.Line - first {
		done = bytes.LastIndexByte(text[:done-1], '\n') + 1
	}
	var lines strings.Builder
	for _, r := range replacements {
		lines.Write(text[done:r.Offset])
		lines.WriteString(r.Text)
		done = r.EndOffset
	}
	wanted := last - tail.EndLine + 1
	for line := range bytes.Lines(text[done:]) {
		if wanted--; wanted < 0 {
			break
		}
		lines.Write(line)
	}
	return []rdSuggestion{{
		rdRange{rdPosition{Line: first}, rdPosition{Line: last}}, strings.TrimSuffix(lines.String(), "\n"),
	}}
}
