package load

import (
	"maps"
	"slices"

	"github.com/fixlife/fixlife/internal/load/golist"
	"github.com/fixlife/fixlife/internal/load/shortcut"
)

const (
	// focusShare is the part of the main modules' files, as one in so many, from which on a
	// focus costs more than it saves.
	focusShare = 2
	// maxWidenings bounds how often a question is asked again.
	maxWidenings = 8
)

// focus says which packages of the main modules are checked in full.
type focus struct {
	// narrow limits that to the wanted ones, which have been asked for, and the expected ones.
	narrow           bool
	wanted, expected map[*golist.Node]bool
	// faulty lists the packages whose outlines gave errors.
	faulty []*golist.Node
	// allowance is how many more files may be wanted before the focus is given up.
	allowance, widenings int
}

// Focus has the main modules' packages checked like dependencies, from their outlines, unless they
// are asked for first, or expected to be. A package cannot gain its bodies later, as its types would change
// identity. So FileAt, Search and Files may then miss a file, and their caller must see Widened.
func (s *Snapshot) Focus(expected ...string) {
	s.narrow, s.expected = shortcut.Outlines.On(), map[*golist.Node]bool{}
	ahead := needs{}
	for _, importPath := range expected {
		s.expected[s.nodes[importPath]] = true
		ahead.add(s.units[importPath])
	}
	for _, n := range s.nodes {
		if n.Main {
			s.allowance += len(n.Files)
		}
	}
	s.allowance /= focusShare
	// Checked one at a time as they are asked for, they would leave cores idle.
	s.supply(ahead)
}

// Wanted lists, in order, the packages that have been asked for in full.
func (s *Snapshot) Wanted() (importPaths []string) {
	for n := range s.wanted {
		importPaths = append(importPaths, n.Path)
	}
	slices.Sort(importPaths)
	return importPaths
}

// Widened returns nil if no answer has missed a file since the last call. Otherwise those
// answers are void, and it returns a snapshot of the same text to ask instead.
func (s *Snapshot) Widened() *Snapshot {
	if !s.missed {
		return nil
	}
	s.missed = false
	if s.widenings++; s.widenings == maxWidenings {
		s.narrow = false
	}
	return s.withoutOutlines(slices.Collect(maps.Values(s.nodes)))
}

// HasWidened reports whether Widened has ever voided an answer.
func (s *Snapshot) HasWidened() bool { return s.widenings > 0 }

// InFull checks packages of the main modules in full. It returns s, or a snapshot of the same text if
// s has outlines in their way.
func (s *Snapshot) InFull(importPaths ...string) *Snapshot {
	packages := make([]*golist.Node, len(importPaths))
	for i, path := range importPaths {
		packages[i] = s.nodes[path]
		s.want(packages[i])
	}
	for full := s; ; {
		known := len(s.faulty)
		full = full.withoutOutlines(slices.Concat(packages, s.faulty))
		if full.askInFull(packages...); len(s.faulty) == known {
			return full
		}
	}
}

// recheckInFull wants a package in full because its outline gave an error. Only that check
// tells whether the error is real.
func (s *Snapshot) recheckInFull(n *golist.Node) {
	if s.missed = true; !slices.Contains(s.faulty, n) {
		s.want(n)
		s.faulty = append(s.faulty, n)
	}
}

// withoutOutlines renews those of the packages that are wanted in full but have their outlines checked.
func (s *Snapshot) withoutOutlines(packages []*golist.Node) *Snapshot {
	outlined := slices.DeleteFunc(slices.Clone(packages), func(n *golist.Node) bool {
		return !s.wantedInFull(n) || s.units[n.Path].partial == nil
	})
	if len(outlined) == 0 {
		return s
	}
	return s.renewed(outlined, s.edited)
}

// askInFull checks packages of the main modules in full, and notes a miss where it is too late for that.
func (s *Snapshot) askInFull(packages ...*golist.Node) {
	unopened := needs{}
	for _, n := range packages {
		s.want(n)
		if u := s.units[n.Path]; !u.opened {
			unopened.add(u)
		} else if u.partial != nil {
			s.missed = true
		}
	}
	s.supply(unopened)
}

func (f *focus) want(n *golist.Node) {
	if !f.wanted[n] {
		f.wanted[n], f.allowance = true, f.allowance-len(n.Files)
		f.narrow = f.narrow && f.allowance >= 0
	}
}

func (f *focus) wantedInFull(n *golist.Node) bool {
	return n.Main && (!f.narrow || f.wanted[n] || f.expected[n])
}
