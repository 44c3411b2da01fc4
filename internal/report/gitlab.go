package report

import "github.com/fixlife/fixlife/internal/engine"

type gitlabIssue struct {
	Description string         `json:"description"`
	CheckName   string         `json:"check_name"`
	Fingerprint string         `json:"fingerprint"`
	Severity    string         `json:"severity"`
	Location    gitlabLocation `json:"location"`
}

type gitlabLocation struct {
	Path  string      `json:"path"`
	Lines gitlabLines `json:"lines"`
}

type gitlabLines struct {
	Begin int `json:"begin"`
}

// gitlab prints a Code Quality report.
func (r *Report) gitlab() ([]byte, error) {
	issues, fingerprints := []gitlabIssue{}, r.fingerprints()
	for i, f := range r.Findings {
		severity := "major"
		if f.Status == engine.Fixed || f.Rule == engine.DirectiveRule {
			severity = "info"
		}
		issues = append(issues, gitlabIssue{r.comment(f), f.Rule, fingerprints[i], severity, r.gitlabLocation(f.Place)})
	}
	// The format has no place for errors, and without these a failed run would look clean.
	for _, problem := range r.Problems {
		if message := r.describe(problem); !problem.Tolerated {
			issues = append(issues, gitlabIssue{
				message, problemCheck, digest(message), "blocker", r.gitlabLocation(placeOf(problem)),
			})
		}
	}
	return marshal(issues)
}

// gitlabLocation makes up what is missing, as GitLab drops the whole report for one issue without a place.
func (r *Report) gitlabLocation(at engine.Place) gitlabLocation {
	path := "."
	if at.Path != "" {
		path = relative(r.Root, at.Path)
	}
	return gitlabLocation{path, gitlabLines{max(at.Line, 1)}}
}
