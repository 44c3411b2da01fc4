package load

import (
	"go/types"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/fixlife/fixlife/internal/source"
)

// growingLibrary has names that first and second need at different times, and that rest on each other.
const growingLibrary = withLibrary + `
-- lib/lib.go --
package lib

import (
	"example.com/lib/far"
	. "example.com/lib/near"
)

type Base struct{ N Count }

func (Base) Size() int { return 0 }

type Derived Base

type Same = Base

type Box[T interface{ Size() int }] struct{ Item T }

func (b Box[T]) Get() T { return b.Item }

const (
	One = iota + 1
	Two
)

var Boxed Box[Base]

var Half = Base.Size

func Distant() far.Thing { return far.Thing{} }

type Stopper interface{ Stop() }

type Service interface {
	far.Runner
	Name() string
}
-- lib/near/near.go --
package near

type Count uint8
-- lib/far/far.go --
package far

import "example.com/lib/internal/hidden"

type Thing struct{ hidden.Runner }

type Runner interface{ Run() }

type Alias = Runner
-- lib/internal/hidden/hidden.go --
package hidden

type Runner interface{ Run() }
-- m/first/first.go --
package first

import "example.com/lib"

var V, N = lib.Base{}, lib.One
-- m/second/second.go --
package second

import (
	"example.com/lib"
	"example.com/m/first"
)

var (
	_ lib.Same = first.V
	_ lib.Base = lib.Boxed.Get()
	_ uint8    = uint8(lib.Derived(first.V).N)
	_ int      = lib.Half(first.V)
	_          = [lib.Two]int{0, 1}
)
`

func packageAt(t *testing.T, s *Snapshot, dir, file string) *source.Package {
	t.Helper()
	pkg := s.Files([]string{filepath.Join(dir, filepath.FromSlash(file))})[0].Pkg
	if len(pkg.Errors) > 0 {
		t.Fatal(pkg.Errors[0])
	}
	return pkg
}

func TestDependencyGrowsAsItsNamesAreNeeded(t *testing.T) {
	dir := filepath.Join(unpack(t, growingLibrary), "m")
	var checked sync.Map
	s := load(t, dir, Options{Progress: func(path string) { checked.Store(path, true) }})
	lib := packageAt(t, s, dir, "first/first.go").Imports()[0]
	if got := strings.Join(lib.Scope().Names(), " "); got != "Base One Two" {
		t.Errorf("first got %s", got)
	}
	if second := packageAt(t, s, dir, "second/second.go"); second.Imports()[0] != lib || second.Unresolved(second.Files[0].Syntax.Decls[1]) != nil {
		t.Error("second does not share the whole of first's types")
	}
	if _, ok := checked.Load("example.com/lib/far"); ok {
		t.Error("a package that no needed name leads to was checked")
	}
	if got := types.ObjectString(s.Member(lib, "Distant"), nil); got != "func example.com/lib.Distant() example.com/lib/far.Thing" {
		t.Errorf("got %s", got)
	}
	if s.Member(lib, "Absent") != nil {
		t.Error("found a member that is not declared")
	}
}

func TestInterfacesNeedNotBeInUse(t *testing.T) {
	dir := filepath.Join(unpack(t, growingLibrary), "m")
	for method, want := range map[string][]string{
		"Stop": {"lib.Stopper"},
		"Run":  {"lib.Service", "far.Alias", "far.Runner"},
		"Size": nil,
	} {
		s := load(t, dir, Options{})
		var got []string
		for _, iface := range s.Interfaces(packageAt(t, s, dir, "first/first.go"), method) {
			got = append(got, iface.Pkg().Name()+"."+iface.Name())
		}
		if !slices.Equal(got, want) {
			t.Errorf("%s: got %q, want %q", method, got, want)
		}
	}
}
