//go:build go1.27

package load

import (
	"path/filepath"
	"strings"
	"testing"
)

// newSyntax has generic methods, and promoted fields as keys in a literal. Package top sees mid only as an outline.
const newSyntax = `
-- lib/lib.go --
package lib

import "io"

type Base struct{ Name string }

type List[E any] struct {
	Base
	items []E
}

func (l List[E]) Map[R any](f func(E) R) List[R] { return List[R]{Name: l.Name} }

func (*Base) Read[T io.Reader, U interface{ ~[]byte }](from T) (u U) { return }

func (Base) hidden[T any](v T) [2]T { return [2]T{} }

var (
	Named   = List[int]{Name: "}"}
	Counted = [...]List[int]{{Name: "a"}, {Name: "b"}}
	Bound   = Named.Map[string]
	Pair    = Base{}.hidden(1.5)
)
-- m/mid/mid.go --
package mid

import "example.com/lib"

type Box struct{ lib.Base }

func (b Box) Wrap[T any](v T) lib.List[T] { return lib.List[T]{Name: b.Name} }
-- m/top/top.go --
package top

import (
	"os"

	"example.com/lib"
	"example.com/m/mid"
)

var All = []any{
	mid.Box{Name: "x"}.Wrap(1).Map(func(int) bool { return true }), lib.Counted, lib.Bound, lib.Pair,
	new(mid.Box).Read[*os.File, []byte](os.Stdin), lib.Named.Map[rune],
}
`

func TestSyntaxOfGo127(t *testing.T) {
	dir := filepath.Join(unpack(t, strings.ReplaceAll(withLibrary, "go 1.26", "go 1.27")+newSyntax), "m")
	compareWithLoadAllSyntax(t, dir)

	s := load(t, dir, Options{})
	s.Focus()
	s.allowance = len(s.paths)
	packageAt(t, s, dir, "top/top.go")
	if s.units["example.com/m/mid"].partial == nil || s.Widened() != nil || s.units["example.com/lib"].partial.faulty {
		t.Error("an outline did not do")
	}
}
