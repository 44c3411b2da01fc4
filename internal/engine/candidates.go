package engine

import (
	"bytes"
	"cmp"
	"go/token"
	"go/version"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/mod/modfile"

	"github.com/fixlife/fixlife/internal/directive"
	"github.com/fixlife/fixlife/internal/load/gofile"
	"github.com/fixlife/fixlife/internal/rule"
)

// candidates tells from a file's text alone which rules may have something to say about it.
type candidates struct {
	request *Request
	// versions memoises each folder's language version.
	versions map[string]string
	// answers memoises holds, as every round asks again.
	answers map[candidacy]bool
}

// A candidacy is a rule with one version of a file, known by where its text lies in memory.
type candidacy struct {
	rule *rule.Rule
	text *byte
}

func newCandidates(request *Request) *candidates {
	return &candidates{request: request, versions: map[string]string{}, answers: map[candidacy]bool{}}
}

// reported says whether the user wants findings in a file.
func (c *candidates) reported(path string) bool {
	return (c.request.Tests || !isTest(path)) && !c.request.excludes(path)
}

func (r *Request) excludes(path string) bool { return r.Exclude != nil && r.Exclude(path) }

func (r *Request) excludesRule(rule, path string) bool {
	return r.ExcludeRule != nil && r.ExcludeRule(rule, path)
}

func isTest(path string) bool { return strings.HasSuffix(path, "_test.go") }

// needsTypes reports whether a file on disk calls for loading its package, if only to report its syntax error.
func (c *candidates) needsTypes(path string) bool {
	if !c.reported(path) {
		return false
	}
	file := gofile.Read(path)
	_, errs := file.Parse(token.NewFileSet())
	return len(errs) > 0 || c.some(path, file.Bytes)
}

func (c *candidates) some(path string, text []byte) bool {
	return directive.MayHold(text) ||
		slices.ContainsFunc(c.request.Rules, func(r *rule.Rule) bool { return c.holds(r, path, text) })
}

func (c *candidates) holds(r *rule.Rule, path string, text []byte) bool {
	if c.request.excludesRule(r.Name, path) {
		return false
	}
	if len(text) == 0 || r.BelowGo != "" && version.Compare(c.moduleVersion(filepath.Dir(path)),
		r.BelowGo) >= 0 && !setsOwnVersion(text) {
		return false
	}
	key := candidacy{r, &text[0]}
	answer, known := c.answers[key]
	if !known {
		answer = r.Candidate(text, c.request.Options)
		c.answers[key] = answer
	}
	return answer
}

// setsOwnVersion reports whether a build constraint may override the module's language version.
func setsOwnVersion(text []byte) bool {
	_, rest, _ := bytes.Cut(text, []byte("//go:build "))
	constraint, _, _ := bytes.Cut(rest, []byte("\n"))
	return bytes.Contains(constraint, []byte("go1."))
}

// moduleVersion returns the language version of the module around dir, or the oldest if that is unknown.
func (c *candidates) moduleVersion(dir string) string {
	const oldest = "go1"
	// -modfile puts another file's go line in force.
	if strings.Contains(os.Getenv("GOFLAGS"), "-modfile") {
		return oldest
	}
	if known := c.versions[dir]; known != "" {
		return known
	}
	found := oldest
	if text, err := os.ReadFile(filepath.Join(dir, "go.mod")); err == nil {
		if file, err := modfile.ParseLax("go.mod", text, nil); err == nil && file.Go != nil {
			found = cmp.Or(version.Lang("go"+file.Go.Version), oldest)
		}
	} else if parent := filepath.Dir(dir); parent != dir {
		found = c.moduleVersion(parent)
	}
	c.versions[dir] = found
	return found
}
