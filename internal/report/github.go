package report

import (
	"bytes"
	"fmt"
	"strings"

	"github.com/fixlife/fixlife/internal/engine"
)

// These are the escapes that GitHub's runner undoes in a workflow command.
var (
	githubMessage  = strings.NewReplacer("%", "%25", "\r", "%0D", "\n", "%0A")
	githubProperty = strings.NewReplacer("%", "%25", "\r", "%0D", "\n", "%0A", ":", "%3A", ",", "%2C")
)

// github prints workflow commands, which GitHub Actions turns into annotations.
func (r *Report) github() ([]byte, error) {
	var out bytes.Buffer
	annotate := func(level, title string, at engine.Place, message string) {
		fmt.Fprintf(&out, "::%s %stitle=%s::%s\n", level, r.githubPlace(at), oneLine(githubProperty.Replace(title)),
			oneLine(githubMessage.Replace(message)))
	}
	for _, f := range r.Findings {
		level := "warning"
		if f.Status == engine.Fixed {
			level = "notice"
		}
		annotate(level, toolName+" "+f.Rule, f.Place, r.comment(f))
	}
	for _, problem := range r.Problems {
		level := "error"
		if problem.Tolerated {
			level = "warning"
		}
		annotate(level, toolName, placeOf(problem), r.describe(problem))
	}
	return out.Bytes(), nil
}

func (r *Report) githubPlace(at engine.Place) string {
	if at.Path == "" {
		return ""
	}
	place := "file=" + oneLine(githubProperty.Replace(relative(r.Root, at.Path))) + ","
	if at.Line > 0 {
		place += fmt.Sprintf("line=%d,", at.Line)
	}
	// GitHub takes columns only for a range within one line.
	if at.Line > 0 && at.EndLine == at.Line {
		place += fmt.Sprintf("col=%d,endColumn=%d,", utf16Column(at.Source, at.Column),
			utf16Column(at.Source, at.EndColumn))
	}
	return place
}
