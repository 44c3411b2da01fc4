package load

import (
	"slices"

	"github.com/fixlife/fixlife/internal/source"
)

// A testUnit holds a package's checked test files.
type testUnit struct {
	files  []*source.File
	errors []source.Error
}

// checkTests checks the test files of u, which is checked in full. Those of the package itself are added to
// its existing types, so that no importer needs checking again as a test
// variant. That changes u, so nothing else may be under way.
func (s *Snapshot) checkTests(u *unit) *testUnit {
	if u.tests != nil {
		return u.tests
	}
	var internal, external []string
	for _, path := range s.testPaths[u.Path] {
		if s.text(path).Header().Name == u.Name+"_test" {
			external = append(external, path)
		} else {
			internal = append(internal, path)
		}
	}

	u.tests = &testUnit{}
	if files, errors := len(u.pkg.Files), len(u.pkg.Errors); len(internal) > 0 {
		s.addTests(u, internal)
		u.tests.files, u.tests.errors = slices.Clone(u.pkg.Files[files:]), slices.Clone(u.pkg.Errors[errors:])
		u.pkg.Files, u.pkg.Errors = u.pkg.Files[:files], u.pkg.Errors[:errors]
	}
	if len(external) > 0 {
		x := &unit{Node: u.Node, imports: map[string]*unit{}}
		s.newPackage(x, u.Path+"_test", u.Name+"_test")
		s.addTests(x, external)
		u.tests.files, u.tests.errors = append(u.tests.files, x.pkg.Files...), append(u.tests.errors, x.pkg.Errors...)
	}
	return u.tests
}

func (s *Snapshot) addTests(u *unit, paths []string) {
	var imports needs
	known := len(u.pkg.Files)
	s.compute(u, func() { imports = s.parseFiles(u, paths, true) })
	s.supply(imports)
	for imported := range imports {
		u.cgo = u.cgo || imported.cgo
	}
	s.compute(u, func() { s.checkFiles(u, u.pkg.Files[known:]) })
}
