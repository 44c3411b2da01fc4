package report

import (
	"slices"
	"strings"

	"github.com/fixlife/fixlife/internal/engine"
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
		d := rdDiagnostic{Message: r.comment(f), Location: r.rdLocation(f.Place), Severity: "WARNING", Code: rdCode{f.Rule}}
		if f.Status == engine.Fixed {
			d.Severity = "INFO"
		}
		if edits := r.pendingEdits(f); len(edits) == 1 && edits[0].Path == f.Path {
			d.Suggestions = []rdSuggestion{suggestion(edits[0], f.Line)}
		}
		out.Diagnostics = append(out.Diagnostics, d)
	}
	for _, problem := range r.Problems {
		if !problem.Tolerated {
			out.Diagnostics = append(out.Diagnostics,
				rdDiagnostic{Message: r.describe(problem), Location: r.rdLocation(placeOf(problem)), Severity: "ERROR", Code: rdCode{problemCheck}})
		}
	}
	return marshal(out)
}

// rdLocation ignores -C, because reviewdog, at the other end of the pipe, does not know of it.
func (r *Report) rdLocation(at engine.Place) rdLocation {
	if at.Path == "" {
		return rdLocation{}
	}
	return rdLocation{relative(r.StartDir, at.Path), rdRange{rdPosition{at.Line, at.Column}, rdPosition{at.EndLine, at.EndColumn}}}
}

// suggestion covers every changed line, and the finding's own, in one range.
// A reviewer takes suggestions one by one, and half a fix would not compile.
func suggestion(edit engine.Edit, findingLine int) rdSuggestion {
	before, after := slices.Collect(strings.Lines(string(edit.Before))), slices.Collect(strings.Lines(string(edit.After)))
	first, last := findingLine, findingLine
	for _, replacement := range Replacements(edit.Before, edit.After) {
		first, last = min(first, replacement.Line), max(last, replacement.EndLine-1)
	}
	text := strings.Join(after[first-1:len(after)-(len(before)-last)], "")
	return rdSuggestion{rdRange{rdPosition{Line: first}, rdPosition{Line: last}}, strings.TrimSuffix(text, "\n")}
}
