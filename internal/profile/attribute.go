package profile

import (
	"cmp"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/fixlife/fixlife/internal/analysis/index"
	"github.com/fixlife/fixlife/internal/engine"
	"github.com/fixlife/fixlife/internal/load/layout"
)

// largeGroup is how many goroutines must wait at one place to be worth a look. docs/profiles.md states it.
const largeGroup = 5

// ErrOtherProgram is for a profile that has none of the modules' functions.
var ErrOtherProgram = errors.New("none of its stacks has a function of this code, so it seems to be another program's; " +
	"run fixlife in the module that the program was built from")

// A Match is a profile whose frames have been found in the source.
type Match struct {
	profile *Profile
	code    *code
	targets []*layout.Target
}

// Locate finds a profile's functions in the targets' modules.
func Locate(p *Profile, targets []*layout.Target) (*Match, error) {
	m := &Match{p, newCode(targets), targets}
	m.code.chooseMain(p)
	if len(p.Stacks) > 0 && !slices.ContainsFunc(p.Stacks, func(s Stack) bool {
		return len(m.own(s)) > 0 || m.code.locate(s.Creator) != nil
	}) {
		return nil, ErrOtherProgram
	}
	return m, nil
}

// An Attribution says where a profile's goroutines belong.
type Attribution struct {
	// Behind counts the goroutines of each finding, by its index.
	Behind []int
	// Total counts them all, and Explained those that some finding has.
	Total, Explained int
	// Unexplained lists the large groups in the modules' own code that no finding has, the largest first.
	Unexplained []Group
}

// A Group is the goroutines that wait at one place.
type Group struct {
	Path       string
	Line       int
	Function   string
	Goroutines int
}

// An ownFrame is a frame in the modules' code.
type ownFrame struct {
	*function

	line      int
	operation string
}

func (m *Match) own(s Stack) (frames []ownFrame) {
	for i, frame := range s.Frames {
		if fn := m.code.locate(frame); fn != nil {
			frames = append(frames, ownFrame{fn, frame.Line, s.operationAt(i)})
		}
	}
	return frames
}

// operationAt names what the frame at an index is doing, as an engine.Wait does, or returns ""
// if the profile does not say.
func (s Stack) operationAt(i int) string {
	doing := s.State
	if i > 0 {
		callee := parseSymbol(s.Frames[i-1].Function)
		if doing = callee.name(); len(callee.literals) > 0 || callee.wrapper {
			return ""
		} else if callee.pkg != "runtime" {
			return doing
		}
	}
	for prefix, operation := range map[string]string{
		"chansend": engine.Sends, "chan send": engine.Sends, "chanrecv": engine.Receives, "chan receive": engine.Receives,
		"select": engine.Selects, "block": engine.Selects,
	} {
		if strings.HasPrefix(doing, prefix) {
			return operation
		}
	}
	return ""
}

// Attribute counts the goroutines behind findings, which must have their Waits.
func (m *Match) Attribute(findings []engine.Finding) Attribution {
	a := Attribution{Behind: make([]int, len(findings)), Total: m.profile.Total()}
	credit := func(s Stack, owners []int) {
		for _, i := range owners {
			a.Behind[i] += s.Count
		}
		if len(owners) > 0 {
			a.Explained += s.Count
		}
	}
	groups := map[Group]int{}
	var foreign []Stack
	for _, s := range m.profile.Stacks {
		own := m.own(s)
		if len(own) == 0 {
			foreign = append(foreign, s)
			continue
		}
		owners := m.owners(s, own, findings)
		if credit(s, owners); len(owners) == 0 {
			groups[own[0].place()] += s.Count
		}
	}
	seenInOwnCode := slices.Clone(a.Behind)
	for _, s := range foreign {
		owners := indexesOf(findings, func(w engine.Wait) bool {
			return w.Library != "" && s.runs(w.Library) && m.mayHaveStarted(s, w)
		})
		// Such a stack does not say who started it. A finding that has goroutines of its own is the likelier.
		if likelier := slices.DeleteFunc(slices.Clone(owners), func(i int) bool {
			return seenInOwnCode[i] == 0
		}); len(likelier) > 0 {
			owners = likelier
		}
		credit(s, owners)
	}
	for g := range maps.Keys(groups) {
		selected := slices.ContainsFunc(m.targets, func(t *layout.Target) bool { return t.Selects(g.Path) })
		if g.Goroutines = groups[g]; selected && (m.profile.Leaks || g.Goroutines >= largeGroup) {
			a.Unexplained = append(a.Unexplained, g)
		}
	}
	slices.SortFunc(a.Unexplained, func(x, y Group) int {
		return cmp.Or(y.Goroutines-x.Goroutines, cmp.Compare(x.Path, y.Path), x.Line-y.Line)
	})
	return a
}

// place gives the frame's line if the function still has it, and otherwise the function's first.
func (f ownFrame) place() Group {
	g := Group{Path: f.Path, Line: f.line, Function: f.name}
	if f.line < f.Line || f.line > f.endLine {
		g.Line = f.Line
	}
	return g
}

// owners returns the indexes of the findings that a stack with frames in the modules' code stands behind.
func (m *Match) owners(s Stack, own []ownFrame, findings []engine.Finding) []int {
	owners := indexesOf(findings, func(w engine.Wait) bool {
		return w.Started && w.Function == own[len(own)-1].Function && m.mayHaveStarted(s, w)
	})
	for _, frame := range own {
		waitsHere := func(w engine.Wait) bool {
			return !w.Started && w.Function == frame.Function && frame.may(w.Operation)
		}
		// A line that agrees shows that the source is the binary's, and tells apart the findings of one function.
		here := indexesOf(findings, func(w engine.Wait) bool {
			return waitsHere(w) && w.Line <= frame.line && frame.line <= w.EndLine
		})
		if len(here) == 0 {
			here = indexesOf(findings, waitsHere)
		}
		owners = append(owners, here...)
	}
	slices.Sort(owners)
	return slices.Compact(owners)
}

func (f ownFrame) may(operation string) bool {
	return operation == "" || operation == f.operation ||
		f.operation == "" && (operation == engine.Sends || operation == engine.Receives)
}

// mayHaveStarted reports false if a dump shows that other code of the modules started the goroutine.
func (m *Match) mayHaveStarted(s Stack, w engine.Wait) bool {
	creator := m.code.locate(s.Creator)
	return creator == nil || creator.Function == w.Creator
}

// runs reports whether the stack is in a library's function, or in any of a package whose path ends in a dot.
func (s Stack) runs(library string) bool {
	return slices.ContainsFunc(s.Frames, func(frame Frame) bool {
		symbol := parseSymbol(frame.Function)
		symbol.pkg = index.Unversioned(symbol.pkg)
		return symbol.String() == library || symbol.pkg+"." == library
	})
}

func indexesOf(findings []engine.Finding, test func(engine.Wait) bool) (indexes []int) {
	for i, f := range findings {
		if slices.ContainsFunc(f.Waits, test) {
			indexes = append(indexes, i)
		}
	}
	return indexes
}
