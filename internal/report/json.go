package report

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/fixlife/fixlife/internal/engine"
)

// jsonVersion changes only if a field is removed or changes its meaning.
const jsonVersion = 1

type jsonReport struct {
	Version     int           `json:"version"`
	Findings    []jsonFinding `json:"findings"`
	Errors      []jsonError   `json:"errors"`
	Warnings    []string      `json:"warnings,omitempty"`
	Notes       []jsonNote    `json:"notes,omitempty"`
	Recovered   []string      `json:"recovered,omitempty"`
	Checked     int           `json:"filesChecked"`
	LeftOut     int           `json:"filesLeftOut"`
	Diff        *string       `json:"diff,omitempty"`
	Unexplained []jsonGroup   `json:"unexplained,omitzero"`
}

type jsonGroup struct {
	File       string `json:"file"`
	Line       int    `json:"line"`
	Function   string `json:"function"`
	Goroutines int    `json:"goroutines"`
}

type jsonPlace struct {
	File     string `json:"file"`
	Line     int    `json:"line"`
	Column   int    `json:"column"`
	Function string `json:"function"`
	Message  string `json:"message"`
}

type jsonNote struct {
	Rule string `json:"rule"`
	jsonPlace
}

type jsonFinding struct {
	jsonNote

	Status     engine.Status `json:"status"`
	Reason     string        `json:"reason"`
	Fix        string        `json:"fix,omitempty"`
	Files      []string      `json:"files,omitempty"`
	Trace      []jsonPlace   `json:"trace,omitempty"`
	ID         string        `json:"id"`
	Edits      []jsonEdit    `json:"edits,omitempty"`
	Goroutines int           `json:"goroutines,omitempty"`
}

// A jsonEdit puts Text in place of whole lines, as linediff.Replacement does.
type jsonEdit struct {
	File      string `json:"file"`
	Line      int    `json:"line"`
	EndLine   int    `json:"endLine"`
	Offset    int    `json:"offset"`
	EndOffset int    `json:"endOffset"`
	Text      string `json:"text"`
}

type jsonError struct {
	Package string `json:"package"`
	Message string `json:"message"`
	Allowed bool   `json:"allowed,omitempty"`
}

func (r *Report) json() ([]byte, error) {
	out := jsonReport{
		Version: jsonVersion, Findings: []jsonFinding{}, Errors: []jsonError{},
		Recovered: r.Recovered, Checked: r.Analysed, LeftOut: len(r.LeftOut),
	}
	ids := r.fingerprints()
	for i, f := range r.Findings {
		finding := jsonFinding{
			jsonNote: jsonNote{f.Rule, r.jsonPlace(engine.Step{Place: f.Place, Function: f.Function, Text: f.Message})},
			Status:   f.Status, Reason: f.Reason, Fix: f.Plan, ID: ids[i], Goroutines: f.Goroutines,
		}
		for _, s := range f.Suggestions {
			for _, e := range s.Replacements {
				finding.Edits = append(finding.Edits,
					jsonEdit{relative(r.Dir, s.Path), e.Line, e.EndLine, e.Offset, e.EndOffset, e.Text})
			}
		}
		for _, path := range f.Files {
			finding.Files = append(finding.Files, relative(r.Dir, path))
		}
		for _, step := range f.Trace {
			finding.Trace = append(finding.Trace, r.jsonPlace(step))
		}
		out.Findings = append(out.Findings, finding)
	}
	for _, note := range r.Notes {
		out.Notes = append(out.Notes, jsonNote{note.Rule, r.jsonPlace(note.Step)})
	}
	for _, problem := range r.Problems {
		out.Errors = append(out.Errors, jsonError{problem.Package, r.locate(problem), problem.Tolerated})
	}
	for _, warning := range r.Warnings {
		out.Warnings = append(out.Warnings, r.spell(warning))
	}
	if r.Profile != nil {
		out.Unexplained = []jsonGroup{}
	}
	for _, g := range r.unexplained() {
		out.Unexplained = append(out.Unexplained, jsonGroup{relative(r.Dir, g.Path), g.Line, g.Function, g.Goroutines})
	}
	if r.Mode == DryRun {
		out.Diff = new(r.diff(r.Edits))
	}
	return marshal(out)
}

func (r *Report) jsonPlace(step engine.Step) jsonPlace {
	return jsonPlace{relative(r.Dir, step.Path), step.Line, step.Column, step.Function, step.Text}
}

// marshal also escapes the control characters that JSON allows raw, since the output may go to a terminal.
func marshal[T any](value T) ([]byte, error) {
	var encoded, safe bytes.Buffer
	encoder := json.NewEncoder(&encoded)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	if err := encoder.Encode(value); err != nil {
		return nil, err
	}
	// A CI runner looks for its commands in JSON too.
	for _, r := range strings.NewReplacer("##[", `#\u0023[`, "##vso[", `#\u0023vso[`).Replace(encoded.String()) {
		if r != '\n' && steersTerminal(r) {
			fmt.Fprintf(&safe, `\u%04x`, r)
		} else {
			safe.WriteRune(r)
		}
	}
	return safe.Bytes(), nil
}
