package ast

import (
	"fmt"
	"go/ast"
	"go/types"
	"slices"

	"github.com/fixlife/fixlife/internal/analysis/index"
	"github.com/fixlife/fixlife/internal/analysis/library"
	"github.com/fixlife/fixlife/internal/source"
)

// CheckAPI returns an error if an edit has made a file use a part of the standard library that its module's Go lacks.
// The type checker sees only the library of the Go at hand, and Qualify does not see methods.
func CheckAPI(before, after *source.File) error {
	had := newerAPI(before)
	for _, name := range newerAPI(after) {
		if !slices.Contains(had, name) {
			return tooNew(after, name)
		}
	}
	return nil
}

func tooNew(f *source.File, name string) error {
	return fmt.Errorf("the fix needs %s, which came with %s, and the module builds with %s; raise the go line in go.mod",
		name, library.Since(name), library.OldestGo(f))
}

// newerAPI lists, in source order, what f uses that its oldest Go lacks.
func newerAPI(f *source.File) (names []string) {
	for selector := range index.All[*ast.SelectorExpr](f.Syntax) {
		obj := f.Pkg.Info.Uses[selector.Sel]
		if obj == nil || obj.Pkg() == nil || !isStandard(obj.Pkg().Path()) {
			continue
		}
		name := index.Name(obj)
		// A promoted method, such as t.Context, is listed under the type that it is called on.
		if selection := f.Pkg.Info.Selections[selector]; library.Since(name) == "" && selection != nil &&
			selection.Kind() != types.FieldVal {
			name = index.TypeName(selection.Recv()) + "." + obj.Name()
		}
		if library.Since(name) != "" && !library.CanUse(f, name) {
			names = append(names, name)
		}
	}
	return names
}
