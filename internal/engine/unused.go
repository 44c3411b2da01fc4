package engine

import (
	"go/types"
	"slices"
	"strings"

	"github.com/fixlife/fixlife/internal/analysis/index"
	"github.com/fixlife/fixlife/internal/source"
)

// errorsIn lists the errors of a package that stand in the way of fixing it. A context that is declared and not used
// is none: findings tell users to make one and run again, and it stays unused until the fix has landed.
func (r *run) errorsIn(pkg string, tests bool) []source.Error {
	return slices.DeleteFunc(slices.Clone(r.snapshot.Errors(pkg, tests)), r.isUnusedContext)
}

func (r *run) isUnusedContext(err source.Error) bool {
	name, unused := strings.CutPrefix(err.Message, "declared and not used: ")
	if !unused {
		return false
	}
	for _, file := range r.snapshot.Files([]string{err.Position.Filename}) {
		for id, obj := range file.Pkg.Info.Defs {
			if v, ok := obj.(*types.Var); ok && id.Name == name &&
				r.snapshot.FileSet().Position(id.Pos()) == err.Position {
				return index.IsContext(v.Type())
			}
		}
	}
	return false
}
