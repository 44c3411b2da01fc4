package load

import (
	"go/types"
	"slices"

	"github.com/fixlife/fixlife/internal/source"
)

// A testUnit holds a package's checked test files.
type testUnit struct {
	files  []*source.File
	errors []source.Error
}

// checkTests checks u's test files. Those of the package itself are added to
// its existing types, so that no importer needs checking again as a test
// variant. That changes u, so nothing else may be under way.
func (s *Snapshot) checkTests(u *unit) *testUnit {
	s.checkAll([]*unit{u})
	if u.tests != nil {
		return u.tests
	}
	var internal, external []string
	for _, path := range s.testPaths[u.Path] {
		if s.text(path).header().name == u.Name+"_test" {
			external = append(external, path)
		} else {
			internal = append(internal, path)
		}
	}

	u.tests = &testUnit{}
	if files, errors := len(u.pkg.Files), len(u.pkg.Errors); len(internal) > 0 {
		s.addFiles(u, internal, true)
		u.tests.files, u.tests.errors = slices.Clone(u.pkg.Files[files:]), slices.Clone(u.pkg.Errors[errors:])
		u.pkg.Files, u.pkg.Errors = u.pkg.Files[:files], u.pkg.Errors[:errors]
	}
	if len(external) > 0 {
		x := &unit{node: u.node}
		x.pkg = &source.Package{Types: types.NewPackage(u.Path+"_test", u.Name+"_test"), Info: source.NewInfo()}
		config := s.config(x, func(err error) { s.recordError(x.pkg, err) })
		config.GoVersion = u.GoVersion
		x.checker = types.NewChecker(config, s.fset, x.pkg.Types, x.pkg.Info)
		s.addFiles(x, external, true)
		u.tests.files, u.tests.errors = append(u.tests.files, x.pkg.Files...), append(u.tests.errors, x.pkg.Errors...)
	}
	return u.tests
}
