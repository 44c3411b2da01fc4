package report

import (
	"fmt"
	"strconv"

	"github.com/fixlife/fixlife/internal/engine"
	"github.com/fixlife/fixlife/internal/profile"
)

// goroutines spells a count of them, with its thousands apart.
func goroutines(n int) string {
	digits := strconv.Itoa(n)
	for i := len(digits) - 3; i > 0; i -= 3 {
		digits = digits[:i] + "," + digits[i:]
	}
	if n == 1 {
		return "1 goroutine"
	}
	return digits + " goroutines"
}

func waitHere(n int) string {
	if n == 1 {
		return "1 goroutine waits here"
	}
	return goroutines(n) + " wait here"
}

// headline is a finding's message, after its count if there is a profile.
func headline(f engine.Finding) string {
	if f.Goroutines == 0 {
		return f.Message
	}
	return waitHere(f.Goroutines) + ": " + f.Message
}

func (r *Report) unexplained() []profile.Group {
	if r.Profile == nil {
		return nil
	}
	return r.Profile.Unexplained
}

func (r *Report) writeUnexplained(p *page) {
	for _, g := range r.unexplained() {
		p.line(p.paint(bold, r.position(engine.Place{Path: g.Path, Line: g.Line, Column: 1})+":"),
			" ", p.paint(yellow, "unexplained:"), " ",
			oneLine(describeGroup(g)))
	}
}

func describeGroup(g profile.Group) string {
	if g.Function == "" {
		return waitHere(g.Goroutines) + ", and no finding accounts for that"
	}
	return waitHere(g.Goroutines) + " in " + g.Function + ", and no finding accounts for that"
}

func (r *Report) tallyProfile() string {
	a, listed := r.Profile, 0
	for _, g := range a.Unexplained {
		listed += g.Goroutines
	}
	return fmt.Sprintf("The profile has %s: %d behind findings, %d unexplained, and %d in small groups or other code.",
		goroutines(a.Total), a.Explained, listed, a.Total-a.Explained-listed)
}
