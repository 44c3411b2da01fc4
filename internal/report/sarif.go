package report

import (
	"net/url"
	"slices"
	"strings"

	"github.com/fixlife/fixlife/internal/engine"
	"github.com/fixlife/fixlife/internal/rule"
)

const sarifSchema = "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"

// In a SARIF message, braces mark a placeholder and "[text](target)" a link.
var (
	sarifBraces   = strings.NewReplacer("{", "{{", "}", "}}")
	sarifBrackets = strings.NewReplacer("[", `\[`, "]", `\]`)
)

func (r *Report) sarif() ([]byte, error) {
	run := sarifRun{
		ColumnKind: "utf16CodeUnits", Results: []sarifResult{}, Invocations: []sarifInvocation{r.sarifInvocation()},
	}
	run.Tool.Driver = sarifDriver{Name: toolName, Version: r.Version, InformationURI: toolURL}
	for _, described := range slices.Concat(r.Rules, []*rule.Rule{engine.Directives}) {
		summary := sarifText(described.Summary)
		// GitHub shows help as it is, so doubled braces would spoil the examples.
		help := sarifMessage{Text: described.Doc, Markdown: described.Doc}
		run.Tool.Driver.Rules = append(run.Tool.Driver.Rules, sarifRule{described.Name, summary, summary, help})
	}
	for i, fingerprint := range r.fingerprints() {
		run.Results = append(run.Results, r.sarifResult(r.Findings[i], fingerprint))
	}
	return marshal(sarifLog{sarifSchema, "2.1.0", []sarifRun{run}})
}

func (r *Report) sarifInvocation() sarifInvocation {
	invocation := sarifInvocation{ExecutionSuccessful: !r.Failed()}
	for _, problem := range r.Problems {
		notification := sarifNotification{Level: "error", Message: sarifText(r.describe(problem))}
		if problem.Tolerated {
			notification.Level = "warning"
		}
		if problem.Path != "" {
			notification.Locations = []sarifLocation{r.sarifLocation(placeOf(problem))}
		}
		invocation.Notifications = append(invocation.Notifications, notification)
	}
	return invocation
}

func (r *Report) sarifResult(f engine.Finding, fingerprint string) sarifResult {
	result := sarifResult{
		RuleID: f.Rule,
		sarifNotification: sarifNotification{
			"warning", sarifText(r.comment(f)), []sarifLocation{r.sarifLocation(f.Place)},
		},
		// GitHub's upload action adds the one that it reads, primaryLocationLineHash, and warns if that is already set.
		Fingerprints: map[string]string{"fixlife/v1": fingerprint},
	}
	if f.Status == engine.Fixed {
		result.Level = "note"
	}
	if len(f.Trace) > 0 {
		var flow sarifThreadFlow
		for _, step := range slices.Concat([]engine.Step{{Place: f.Place, Text: f.Message}}, f.Trace) {
			location := r.sarifLocation(step.Place)
			location.Message = sarifText(step.Text)
			flow.Locations = append(flow.Locations, sarifFlowStep{location})
		}
		result.CodeFlows = []sarifCodeFlow{{[]sarifThreadFlow{flow}}}
	}
	if suggestions := r.pending(f); len(suggestions) > 0 {
		fix := sarifFix{Description: sarifText(f.Plan)}
		for _, suggestion := range suggestions {
			fix.Changes = append(fix.Changes, r.sarifChange(suggestion))
		}
		result.Fixes = []sarifFix{fix}
	}
	return result
}

func (r *Report) sarifChange(suggestion engine.Suggestion) sarifChange {
	change := sarifChange{Artifact: r.sarifArtifact(suggestion.Path)}
	for _, lines := range suggestion.Replacements {
		replacement := sarifReplacement{Deleted: sarifRegion{lines.Line, 1, lines.EndLine, 1}}
		if lines.EndOffset > lines.Offset && r.original(suggestion.Path)[lines.EndOffset-1] != '\n' {
			// The file has no final newline, so no line follows the last.
			replacement.Deleted.EndLine, replacement.Deleted.EndColumn = lines.EndLine-1, 0
		}
		replacement.Inserted.Text = lines.Text
		change.Replacements = append(change.Replacements, replacement)
	}
	return change
}

func (r *Report) sarifLocation(at engine.Place) sarifLocation {
	region := sarifRegion{StartLine: at.Line, EndLine: at.EndLine}
	// A column can be converted only with its line's text. With no end column, a region runs to the end of the line.
	if at.Source != "" {
		region.StartColumn = utf16Column(at.Source, at.Column)
		if at.EndLine == at.Line {
			region.EndColumn = utf16Column(at.Source, at.EndColumn)
		}
	}
	var location sarifLocation
	location.Physical.Artifact, location.Physical.Region = r.sarifArtifact(at.Path), region
	return location
}

func (r *Report) sarifArtifact(path string) sarifArtifact {
	return sarifArtifact{(&url.URL{Path: relative(r.Root, path)}).String(), "%SRCROOT%"}
}

func sarifText(text string) sarifMessage {
	if strings.Contains(text, "](") {
		text = sarifBrackets.Replace(text)
	}
	return sarifMessage{Text: sarifBraces.Replace(text)}
}
