package report

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/fixlife/fixlife/internal/engine"
)

// minGroup is how many like findings it takes to print them as one.
const minGroup = 3

var (
	citedPlace = regexp.MustCompile(`[^\s(]+\.go:\d+`)
	dottedName = regexp.MustCompile(`[\pL\pN_]+(\.[\pL\pN_]+)*`)
)

// groupAlike gathers findings that read the same at the place of the first.
func groupAlike(findings []engine.Finding) [][]engine.Finding {
	keys, alike := make([]string, len(findings)), map[string][]engine.Finding{}
	for i, f := range findings {
		if keys[i] = gist(f); f.Goroutines > 0 {
			keys[i] = strconv.Itoa(i) // each has its own count
		}
		alike[keys[i]] = append(alike[keys[i]], f)
	}
	var groups [][]engine.Finding
	for i, f := range findings {
		switch group, pending := alike[keys[i]]; {
		case len(group) >= minGroup:
			groups = append(groups, group)
			delete(alike, keys[i])
		case pending:
			groups = append(groups, []engine.Finding{f})
		}
	}
	return groups
}

// gist is what a finding says, less what its line in a group gives: its own function and the places that it cites.
func gist(f engine.Finding) string {
	label, text := advice(f)
	said := citedPlace.ReplaceAllString(f.Message+"\n"+text, "")
	return f.Rule + "\n" + label + "\n" + dottedName.ReplaceAllStringFunc(said, func(word string) string {
		if strings.HasSuffix("."+f.Function, "."+word) {
			return ""
		}
		return word
	})
}

// citedPlaces lists the places that a finding's text names, and the end of its trace.
func (r *Report) citedPlaces(f engine.Finding) []string {
	_, text := advice(f)
	places := citedPlace.FindAllString(f.Message+"\n"+text, -1)
	if len(f.Trace) > 0 {
		places = append(places, r.position(f.Trace[len(f.Trace)-1].Place))
	}
	return slices.Compact(places)
}
