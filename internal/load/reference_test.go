package load

import (
	"flag"
	"go/ast"
	"go/types"
	"path/filepath"
	"testing"

	"golang.org/x/tools/go/packages"

	"github.com/fixlife/fixlife/internal/cache"
	"github.com/fixlife/fixlife/internal/load/golist"
	"github.com/fixlife/fixlife/internal/load/shortcut"
)

var moduleFlag = flag.String("module", "", "compare with LoadAllSyntax on the module in this `folder`")

// awkwardLibrary exports types that depend on what an outline could wrongly drop.
const awkwardLibrary = withLibrary + `
-- lib/lib.go --
// Package lib has braces in comments { and strings.
package lib

import (
	_ "embed"
	"errors"
	. "io"
	str "strings"
	"sync"
	"unsafe"

	"example.com/lib/v-name"
)

const (
	first = iota
	Second
	Brace  = "}" + ` + "`{\\`" + ` + string('{')
	Length = len([...]string{"a", "{", 7: "z"})
	Size   = unsafe.Sizeof(hidden{})
)

var (
	Counted = [...]struct{ A int }{{1}, {2}, {3}}
	Spaced  = [ /* all */ ... ]int{1, 2}
	Inner   = [...][len([2]int{})]int{{}, {}, {}}
	Made    = newHidden()
	Bound   = hidden{}.secret
	Literal = func() map[string]Reader { return nil }()
	Typed error = errors.New("x")
	A, b    = pair()
	Builder str.Builder
	Renamed = other.New()
	Nested  = &struct {
		F func() interface{ M() struct{} } /* { */
	}{}
)

func pair() (int8, string) { return 0, "}" }

type hidden struct {
	sync.Mutex
	n [Second + 1]int
}

func newHidden() *hidden       { return &hidden{} }
func (hidden) secret() float32 { return 0 }
func (hidden) Shown() uint8    { return '}' }
func (hidden) sealed()         {}

type Sealed interface{ sealed() }

type Public struct{}
type alias = Public

func (alias) ViaAlias() int16 { return 0 }

type List[T any] struct{ items []T }

func (l *List[T]) First() T { return l.items[0] }

func Map[T interface{ ~int | ~string }, U any](t T, f func(T) U) List[U] { return List[U]{} }

type Set[T comparable] = map[T]struct{}
-- lib/v-name/other.go --
package other

func New() chan<- bool { return nil }
-- m/m.go --
package m

import "example.com/lib"

var _ lib.Sealed = lib.Made

func use() []any {
	list := lib.Map(1, func(int) string { return lib.Brace })
	return []any{
		lib.Second, lib.Length, lib.Size, lib.Counted[2].A, lib.Counted, lib.Made.Shown(), lib.Made.TryLock(), lib.Bound(), lib.Literal[""].Read,
		lib.Spaced, lib.Inner, lib.Typed, lib.A, lib.Builder.Len(), lib.Renamed, lib.Nested.F().M(), lib.Public{}.ViaAlias(), list.First(), lib.Set[int]{},
	}
}
`

func TestTypesAgreeWithLoadAllSyntax(t *testing.T) {
	dir := *moduleFlag
	if dir == "" {
		dir = filepath.Join(unpack(t, awkwardLibrary), "m")
	}
	compareWithLoadAllSyntax(t, dir)
}

// compareWithLoadAllSyntax compares the type and value of every expression,
// with dependencies as outlines from source, as outlines from the cache, and whole.
func compareWithLoadAllSyntax(t *testing.T, dir string) {
	t.Helper()
	options := Options{Cache: cache.Open(t.TempDir())}
	roots, err := golist.LoadAllSyntax(t.Context(), load(t, dir, Options{}).listRequest(), nil)
	if err != nil {
		t.Fatal(err)
	}
	for _, from := range []string{"whole files", "source", "cache"} {
		if t.Setenv(shortcut.Variable, "all"); from == "whole files" {
			t.Setenv(shortcut.Variable, "none")
		}
		s, compared := load(t, dir, options), 0
		for p := range packages.Postorder(roots) {
			for _, reference := range p.Syntax {
				// A cgo file is compiled under another name, and so has no owner.
				if path := p.Fset.File(reference.FileStart).Name(); s.owners[path] != nil && !p.IllTyped && p.Imports["runtime/cgo"] == nil {
					file := s.Files([]string{path})[0]
					if len(file.Pkg.Errors) > 0 {
						t.Fatalf("from %s: %v", from, file.Pkg.Errors[0])
					}
					got, want := describe(file.Syntax, file.Pkg.Info), describe(reference, p.TypesInfo)
					for i := range want {
						if compared++; got[i] != want[i] {
							t.Errorf("from %s: %s: got %s, want %s", from, path, got[i], want[i])
							break
						}
					}
				}
			}
		}
		if s.Save(); compared == 0 {
			t.Fatal("nothing was compared")
		}
		t.Logf("from %s: %d expressions", from, compared)
	}
}

func describe(f *ast.File, info *types.Info) (descriptions []string) {
	for n := range ast.Preorder(f) {
		if expr, ok := n.(ast.Expr); ok {
			description := types.TypeString(info.TypeOf(expr), nil)
			if value := info.Types[expr].Value; value != nil {
				description += " = " + value.ExactString()
			}
			descriptions = append(descriptions, description)
		}
	}
	return descriptions
}
