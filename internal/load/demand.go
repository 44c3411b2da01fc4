package load

import (
	"cmp"
	"fmt"
	"go/ast"
	"go/types"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/fixlife/fixlife/internal/load/golist"
	"github.com/fixlife/fixlife/internal/load/outline"
	"github.com/fixlife/fixlife/internal/load/shortcut"
	"github.com/fixlife/fixlife/internal/source"
)

// A unit holds one package's types. A package that rules look into is checked in
// full, once. Any other gets, from its outline, just the names that are asked
// for, and may get more later. Snapshots share a unit until it, or something
// that it imports, has to be checked again.
type unit struct {
	*golist.Node

	opened bool
	// pending says that something is waiting to be checked, and announced that Options.Progress has been told.
	pending, announced bool
	// types is nil for a package that is missing.
	types   *types.Package
	checker *types.Checker
	// unsound says that the package or something that it imports has errors.
	unsound bool
	// cgo says that the package or something that it imports has types from C.
	cgo bool
	// imports is what the importer may hand out, and below is that without the imports of tests.
	imports map[string]*unit
	below   []*unit

	// pkg is set if the package is checked in full, and partial if from its outline.
	pkg     *source.Package
	tests   *testUnit
	partial *partial
	outline *outline.Outline
	// syntax holds the files of a dependency that has no outline, until they are checked.
	syntax []*ast.File
}

// needs maps packages to the names that are wanted from them. One that is checked in full has every name.
type needs map[*unit][]string

func (n needs) add(u *unit, names ...string) {
	if u != nil {
		n[u] = append(n[u], names...)
	}
}

// supply checks what is needed. The needs first spread down the imports, and then the checks run
// back up, so that no package grows while one of its importers is being checked.
func (s *Snapshot) supply(roots needs) {
	pending := false
	for wave := roots; len(wave) > 0; {
		units := slices.Collect(maps.Keys(wave))
		further := make([]needs, len(units))
		s.each(units, func(i int, u *unit) { further[i] = s.prepare(u, wave[u]) })
		wave = needs{}
		for i, u := range units {
			pending = pending || u.pending
			for imported, names := range further[i] {
				wave.add(imported, names...)
			}
		}
	}
	if pending {
		s.checkPending(roots)
	}
}

// prepare parses what u needs to give the names, and returns what that needs in turn.
func (s *Snapshot) prepare(u *unit, names []string) needs {
	if !u.opened {
		u.opened, u.imports = true, map[string]*unit{}
		switch {
		case u.Path == "unsafe":
			u.types = types.Unsafe
		case u.Main && (s.wantedInFull(u.Node) || s.outline(u).Broken):
			return s.openInFull(u)
		case len(u.Files) > 0 && !shortcut.Outlines.On():
			return s.openPlainly(u)
		case u.Main || len(u.Files) > 0:
			u.types, u.partial = types.NewPackage(u.Path, u.Name), &partial{}
			u.types.MarkComplete()
		}
	}
	if u.partial == nil {
		return nil
	}
	return s.take(u, names)
}

// checkPending checks what is waiting in the roots and below them: each package after its
// imports, and otherwise in parallel.
func (s *Snapshot) checkPending(roots needs) {
	var group sync.WaitGroup
	// finished is nil for a unit with nothing to wait for.
	finished := map[*unit]chan struct{}{}
	var start func(u *unit) chan struct{}
	start = func(u *unit) chan struct{} {
		if done, seen := finished[u]; seen {
			return done
		}
		finished[u] = nil
		var imports []chan struct{}
		for _, imported := range u.below {
			if done := start(imported); done != nil {
				imports = append(imports, done)
			}
		}
		if len(imports) == 0 && !u.pending {
			return nil
		}
		done := make(chan struct{})
		finished[u] = done
		group.Go(func() {
			defer close(done)
			for _, imported := range imports {
				<-imported
			}
			if u.pending {
				s.compute(u, func() { s.check(u) })
			}
		})
		return done
	}
	for u := range roots {
		start(u)
	}
	group.Wait()
	for u := range finished {
		if u.Main && u.partial != nil && u.partial.faulty {
			s.recheckInFull(u.Node)
		}
	}
}

func (s *Snapshot) check(u *unit) {
	u.pending = false
	u.cgo = u.cgo || slices.ContainsFunc(u.below, func(d *unit) bool { return d.cgo })
	u.unsound = u.unsound || slices.ContainsFunc(u.below, func(d *unit) bool { return d.unsound || d.types == nil })
	switch {
	case u.partial != nil:
		s.checkWaiting(u)
	case u.pkg != nil:
		s.checkInFull(u)
	default:
		s.checkPlainly(u)
	}
	if progress := s.options.Progress; progress != nil && !u.announced {
		u.announced = true
		progress(u.Path)
	}
}

// each runs work on the units in parallel.
func (s *Snapshot) each(units []*unit, work func(int, *unit)) {
	var group sync.WaitGroup
	for i, u := range units {
		group.Go(func() { s.compute(u, func() { work(i, u) }) })
	}
	group.Wait()
}

// compute runs work on u in one of the slots that bound how much is parsed or checked at once.
func (s *Snapshot) compute(u *unit, work func()) {
	s.slots <- struct{}{}
	defer func() {
		<-s.slots
		// No caller could recover, as this is a goroutine of its own.
		if cause := recover(); cause != nil {
			if u.unsound = true; u.pkg != nil {
				u.pkg.Errors = append(u.pkg.Errors,
					source.Error{Message: fmt.Sprintf("the type checker crashed (%v); please report this", cause)})
			}
		}
	}()
	if s.ctx.Err() == nil {
		work()
	}
}

// resolve returns the unit that u imports by path, or nil, and makes it available to u's importer.
func (s *Snapshot) resolve(u *unit, path string, forTests bool) *unit {
	if path == "C" {
		// The installed library exports nothing from C.
		u.cgo = u.cgo || u.Main || u.Module != ""
		return nil
	}
	imported, known := u.imports[path]
	if known {
		return imported
	}
	imported = s.units[u.Imports[path]]
	// A test or a fix may import more. go/packages has cut any cycle; do not close it again.
	if other := s.unlisted(u, path); imported == nil && other != nil && u.Main &&
		(forTests || !s.dependsOn(other.Node, u.Node)) {
		imported = other
	}
	if u.imports[path] = imported; imported != nil && !forTests {
		u.below = append(u.below, imported)
	}
	return imported
}

// unlisted resolves an import that go list did not see in u.
func (s *Snapshot) unlisted(u *unit, path string) *unit {
	if u.Module != "" {
		return s.units[path]
	}
	// Go's own source vendors under longer paths.
	vendor := "vendor/"
	if strings.HasPrefix(u.Path, "cmd/") {
		vendor = "cmd/vendor/"
	}
	return cmp.Or(s.units[vendor+path], s.units[path])
}
