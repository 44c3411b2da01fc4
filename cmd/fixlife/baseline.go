package main

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"strings"

	"golang.org/x/mod/modfile"

	"github.com/fixlife/fixlife/internal/changed"
	"github.com/fixlife/fixlife/internal/config"
	"github.com/fixlife/fixlife/internal/engine"
	"github.com/fixlife/fixlife/internal/report"
)

// keepNewFindings narrows a request by --baseline and --new-from-rev, and returns what to tell the user of that.
func keepNewFindings(ctx context.Context, o *options, request *engine.Request) (remarks []string, err error) {
	if strings.HasSuffix(o.writeBaseline, "...") {
		return nil, fmt.Errorf("--write-baseline takes the name of a file, and %s is a package pattern", o.writeBaseline)
	}
	if o.baseline == "" && o.newFromRev == "" {
		return nil, nil
	}
	if o.writeBaseline != "" {
		return nil, errors.New("--write-baseline records every finding, so it cannot go with --baseline or --new-from-rev")
	}
	var accepted config.Baseline
	if o.baseline != "" {
		if accepted, err = config.ReadBaseline(resolve(request.Dir, o.baseline)); err != nil {
			return nil, err
		}
		remarks = append(remarks, "Findings recorded in "+o.baseline+" are left out.")
	}
	var lines changed.Lines
	if o.newFromRev != "" {
		if lines, err = changed.Since(ctx, request.Dir, o.newFromRev); err != nil {
			return nil, fmt.Errorf("--new-from-rev: %w", err)
		}
		remarks = append(remarks, "Findings on lines unchanged since "+o.newFromRev+" are left out.")
	}
	// fmt prints maps in the order of their keys.
	request.FilterKey += fmt.Sprintf("keep %x\n", sha256.Sum256(fmt.Appendf(nil, "%#v %#v", accepted, lines)))
	request.Keep = func(f engine.Finding) bool {
		return !accepted.Take(siteOf(f)) && lines.Touches(f.Path, f.Line, f.EndLine)
	}
	return remarks, nil
}

func writeBaseline(name string, r *report.Report) error {
	if r.Failed() {
		return fmt.Errorf("%s was not written, as it would miss findings; mend the errors, or add --allow-errors", name)
	}
	baseline := config.Baseline{}
	for _, f := range r.Findings {
		baseline[siteOf(f)]++
	}
	if err := baseline.Write(resolve(r.Dir, name)); err != nil {
		return err
	}
	r.Remarks = append(r.Remarks, fmt.Sprintf("Wrote %s; with --baseline %[1]s, only new findings are reported.", name))
	return nil
}

func siteOf(f engine.Finding) config.Site {
	return config.Site{Package: importPath(filepath.Dir(f.Path)), Function: f.Function, Rule: f.Rule, Code: report.Code(f)}
}

// importPath names a folder in a way that depends on neither the working directory nor the place of the clone.
func importPath(dir string) string {
	if text, err := os.ReadFile(filepath.Join(dir, "go.mod")); err == nil {
		return modfile.ModulePath(text)
	}
	if parent := filepath.Dir(dir); parent != dir {
		return path.Join(importPath(parent), filepath.Base(dir))
	}
	return ""
}
