package load

import (
	"go/types"
	"maps"
	"slices"

	"github.com/fixlife/fixlife/internal/source"
)

// Interfaces implements source.Program.
func (s *Snapshot) Interfaces(from *source.Package, method string) []*types.TypeName {
	dependencies := s.dependenciesOf(from)
	wanted := needs{}
	for _, u := range dependencies {
		if wanted.add(u); u.outline != nil {
			wanted.add(u, u.outline.Interfaces(method)...)
		}
	}
	s.supply(wanted)
	var found []*types.TypeName
	for _, u := range dependencies {
		// An outline that offers no name has no such interface.
		if u.partial == nil || len(wanted[u]) > 0 {
			found = append(found, source.InterfacesIn(u.types, method)...)
		}
	}
	return found
}

// dependenciesOf lists, nearest first, the packages that pkg depends on: all
// imports of the main modules' packages, and those in the outlines of the others.
func (s *Snapshot) dependenciesOf(pkg *source.Package) (dependencies []*unit) {
	var wave []*unit
	for _, imported := range pkg.Imports() {
		wave = append(wave, s.units[imported.Path()])
	}
	for seen := map[*unit]bool{nil: true}; len(wave) > 0; {
		wave = slices.DeleteFunc(wave, func(u *unit) bool {
			skip := seen[u] || len(u.Files) == 0 || source.IsInternal(u.Path)
			seen[u] = true
			return skip
		})
		s.each(wave, func(_ int, u *unit) {
			if u.partial != nil || !u.opened && !s.wantedInFull(u.Node) {
				s.outline(u)
			}
		})
		dependencies = append(dependencies, wave...)
		var next []*unit
		for _, u := range wave {
			for _, path := range u.exposedImports() {
				next = append(next, s.units[u.Imports[path]])
			}
		}
		wave = next
	}
	return dependencies
}

// exposedImports lists the imports whose types u may show to its importers.
func (u *unit) exposedImports() []string {
	if u.Main || u.outline == nil {
		return slices.Sorted(maps.Keys(u.Imports))
	}
	return u.outline.Imports()
}
