package constructorgoroutine

import (
	"go/ast"
	"go/types"

	"github.com/fixlife/fixlife/internal/analysis/index"
	"github.com/fixlife/fixlife/internal/analysis/library"
)

// An owner is the object that a constructor builds, of a type with a blocking Run.
type owner struct {
	named *types.Named
	// creation is its composite literal or new(T), and local the variable that holds it, if any.
	creation ast.Expr
	local    *types.Var
	// result is its place among the constructor's results; byPointer says that no copy is returned.
	result    int
	byPointer bool
	run       *index.Func
}

// ownerOf returns the one object that the goroutine's constructor returns, or nil if it has no Run to move into.
func (c checker) ownerOf(g *goroutine) *owner {
	if c.FuncOf(g.Stmt) != g.constructor {
		return nil
	}
	for result := range g.constructor.Sig.Results().Len() {
		o := c.returned(g.constructor, result)
		if o == nil {
			continue
		}
		for _, name := range library.RunMethods {
			run := c.Source(index.Method(o.named, name))
			if run == nil || index.Named(run.Sig.Recv().Type()).Obj() != o.named.Obj() ||
				c.FileOf(run.Node).Pkg != c.File.Pkg {
				continue
			}
			if index.Some(run.Sig.Params().Variables(), func(v *types.Var) bool { return index.IsContext(v.Type()) }) &&
				c.BlockingStatement(run) != nil {
				o.run = run
				return o
			}
		}
	}
	return nil
}

// returned describes the object that every return of a constructor gives as a result, or returns nil.
func (c checker) returned(constructor *index.Func, result int) *owner {
	var o *owner
	for ret := range index.OwnIn[*ast.ReturnStmt](constructor) {
		if len(ret.Results) != constructor.Sig.Results().Len() {
			return nil
		}
		e := ret.Results[result]
		if c.IsNil(e) {
			continue
		}
		creation := c.CreationOf(e)
		if creation == nil || index.Named(c.TypeOf(creation)) == nil || o != nil && o.creation != creation {
			return nil
		}
		_, byPointer := c.TypeOf(e).(*types.Pointer)
		o = &owner{named: index.Named(c.TypeOf(creation)).Origin(), creation: creation,
			local: c.LocalOf(index.Unaddress(e)), result: result, byPointer: byPointer}
	}
	if o != nil {
		if _, isStruct := o.named.Underlying().(*types.Struct); isStruct {
			return o
		}
	}
	return nil
}
