package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/fixlife/fixlife/internal/engine"
	"github.com/fixlife/fixlife/internal/report"
	"github.com/fixlife/fixlife/internal/suggest"
)

// An output is one --output flag.
type output struct{ format, file string }

func (o output) suggests() bool { return report.Suggests(o.format) }

// outputs is a flag.Value, as a list flag would split a file's name at its commas.
type outputs []output

func (list *outputs) String() string { return "" }

func (list *outputs) Set(value string) error {
	format, file, _ := strings.Cut(value, "=")
	if file == "" {
		return errors.New("write it as FORMAT=FILE, such as sarif=fixlife.sarif")
	}
	*list = append(*list, output{format, file})
	return checkFormat(format)
}

func checkFormat(format string) error {
	if !slices.Contains(report.Formats(), format) {
		return fmt.Errorf("unknown format %q; %s", format, suggest.Hint(format, report.Formats()))
	}
	return nil
}

// check finds the mistakes that would lose a report or a source file, before any code is changed.
func (list *outputs) check(dir string) error {
	taken := map[string]bool{}
	for _, o := range *list {
		path := resolve(dir, o.file)
		file, _ := os.Stat(path)
		folder, _ := os.Stat(filepath.Dir(path))
		switch {
		case o.file == "-":
			return fmt.Errorf("--output writes files; for stdout, use --format %s", o.format)
		case taken[path]:
			return fmt.Errorf("--output names %s twice; give each format a file of its own", o.file)
		case filepath.Ext(path) == ".go" || filepath.Base(path) == "go.mod":
			return fmt.Errorf("--output would put a report in place of %s; choose another name", o.file)
		case file != nil && file.IsDir():
			return fmt.Errorf("--output: %s is a folder; name a file in it", o.file)
		case folder == nil || !folder.IsDir():
			return fmt.Errorf("--output: there is no folder %s; make it first", filepath.Dir(o.file))
		}
		taken[path] = true
	}
	return nil
}

// write adds a problem to the report for each file that it cannot write.
func (list *outputs) write(dir string, r *report.Report) {
	var problems []engine.Problem
	for _, o := range *list {
		data, err := r.Encode(o.format)
		if err == nil {
			err = os.WriteFile(resolve(dir, o.file), data, 0o666)
		}
		if err != nil {
			problems = append(problems, engine.Problem{Message: fmt.Sprintf("--output %s: %v", o.format, err)})
		}
	}
	r.Problems = append(r.Problems, problems...)
}
