// Package report prints the result of a run: as text for people, as a diff,
// and in the formats that CI systems and review tools read.
package report

import (
	"bytes"
	"errors"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"github.com/fixlife/fixlife/internal/engine"
	"github.com/fixlife/fixlife/internal/profile"
	"github.com/fixlife/fixlife/internal/rule"
)

// A Mode is the command that a report answers.
type Mode int

// The modes.
const (
	Check Mode = iota
	DryRun
	Apply
)

// A Report is a result, with what it takes to present it.
type Report struct {
	*engine.Result

	Mode Mode
	// Dir is the working directory. Root is the top of its repository, or Dir if it has none.
	Dir, Root string
	// StartDir is the working directory before -C.
	StartDir string
	// Rules are those that ran.
	Rules   []*rule.Rule
	Version string
	// Verbose adds to the summary what is seldom of use.
	Verbose bool
	// Baseline is nil if the run had none.
	Baseline *Baseline
	// Profile is nil if the run had none.
	Profile *profile.Attribution
	// Remarks are sentences to add to the summary.
	Remarks []string
}

// Text is the name of the default format.
const Text = "text"

type machineFormat struct {
	name   string
	encode func(*Report) ([]byte, error)
	// suggests is set for a format that carries each fix by itself.
	suggests bool
}

var machineFormats = []machineFormat{
	{"short", (*Report).short, false},
	{"json", (*Report).json, true},
	{"markdown", (*Report).markdown, true},
	{"sarif", (*Report).sarif, true},
	{"github", (*Report).github, false},
	{"gitlab", (*Report).gitlab, false},
	{"rdjson", (*Report).rdjson, true},
	{"dot", (*Report).dot, false},
}

// Formats names the formats that Write accepts.
func Formats() []string {
	names := []string{Text}
	for _, f := range machineFormats {
		names = append(names, f.name)
	}
	return names
}

// Suggests reports whether a format needs engine.Request.Suggest.
func Suggests(format string) bool {
	return slices.ContainsFunc(machineFormats, func(f machineFormat) bool { return f.name == format && f.suggests })
}

// Write prints the data on stdout, and problems and the summary on stderr.
func (r *Report) Write(format string, stdout, stderr Stream) error {
	data, remarks := &page{Stream: stdout}, &page{Stream: stderr}
	switch i := slices.IndexFunc(machineFormats, func(f machineFormat) bool { return f.name == format }); {
	case i >= 0:
		encoded, err := machineFormats[i].encode(r)
		if err != nil {
			return err
		}
		data.text.Write(encoded)
	case r.Mode == DryRun:
		data.diff(r.diff(r.Edits))
		r.writeFindings(remarks)
	default:
		r.writeFindings(data)
	}
	r.writeSummary(remarks)
	return errors.Join(data.flush(), remarks.flush())
}

// Encode returns the data of a format, for a file. As text, that is the findings, or in a dry run the diff.
func (r *Report) Encode(format string) ([]byte, error) {
	var data bytes.Buffer
	err := r.Write(format, Stream{Writer: &data}, Stream{Writer: io.Discard})
	return data.Bytes(), err
}

// Failed reports whether something that was asked for was not analysed or not written.
func (r *Report) Failed() bool {
	return slices.ContainsFunc(r.Problems, func(p engine.Problem) bool { return !p.Tolerated })
}

// diffBase returns the folder at which a diff's names start: the top of the repository, which is how git apply
// reads them in any folder, or the nearest folder above that holds every file.
func (r *Report) diffBase(edits []engine.Edit) string {
	base := r.Root
	for _, e := range edits {
		for !within(base, e.Path) && base != filepath.Dir(base) {
			base = filepath.Dir(base)
		}
	}
	return base
}

func (r *Report) diff(edits []engine.Edit) string {
	base := r.diffBase(edits)
	var all strings.Builder
	for _, e := range edits {
		all.WriteString(Diff(relative(base, e.Path), e.Before, e.After))
	}
	return all.String()
}

// advice says in one sentence what becomes of a finding.
func advice(f engine.Finding) (label, text string) {
	switch f.Status {
	case engine.Manual:
		return "manual", f.Reason
	case engine.Fixed:
		return "fixed", f.Plan
	default:
		return "fix", f.Plan
	}
}

func placeOf(problem engine.Problem) engine.Place {
	return engine.Place{Path: problem.Path, Line: problem.Line, Column: problem.Column}
}

func relative(base, path string) string {
	if rel, err := filepath.Rel(base, path); err == nil {
		path = rel
	}
	return filepath.ToSlash(path)
}

func within(dir, path string) bool {
	rel, err := filepath.Rel(dir, path)
	return err == nil && filepath.IsLocal(rel)
}
