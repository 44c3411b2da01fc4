package nilmap

import (
	"go/ast"
	"go/types"
	"slices"

	"github.com/fixlife/fixlife/internal/analysis/index"
	"github.com/fixlife/fixlife/internal/rule"
)

// parameter follows a parameter or receiver to what the callers pass for it.
func (t tracer) parameter(v *types.Var, path []*types.Var) *rule.Step {
	fn := t.FuncOf(t.Declaration(v))
	if fn == nil {
		return nil
	}
	index, calls := fn.ParamIndex(v), t.Callers(fn).Calls
	passed := v.Type()
	if slice, ok := passed.(*types.Slice); ok {
		passed = slice.Elem()
	}
	for _, call := range calls {
		args := []ast.Expr{t.Argument(call, index)}
		if index < 0 {
			args[0] = t.Receiver(call)
		} else if fn.Sig.Variadic() && index == fn.Sig.Params().Len()-1 {
			args = call.Args[min(index, len(call.Args)):]
		}
		for _, arg := range args {
			// An untyped nil in an interface matches no case for a map.
			if arg == nil || types.IsInterface(passed) && len(path) == 0 && (t.IsNil(arg) || isMap(t.TypeOf(arg)) && !types.Identical(t.TypeOf(arg), t.mapType)) {
				continue
			}
			if origin := t.trace(arg, path); origin != nil {
				return origin
			}
		}
	}
	if fn.Obj != nil && t.isOpen(fn, path) {
		return &rule.Step{Node: t.Declaration(v), Text: "the callers of " + fn.Obj.Name() + " cannot all be seen"}
	}
	return nil
}

// isOpen reports whether fn has callers that cannot be seen, and that are free to pass nil.
func (t tracer) isOpen(fn *index.Func, path []*types.Var) bool {
	if !allExported(path) || len(path) > 0 && t.isMadeByConstructor(path[len(path)-1]) {
		return false
	}
	return t.IsAPI(fn.Obj) || t.Program.Whole() && !t.CallersKnown(fn).Holds()
}

// isMadeByConstructor reports whether the field's package has a function that returns its struct with a new map in it.
// Callers that we cannot see are taken to use that.
func (t tracer) isMadeByConstructor(field *types.Var) bool {
	return t.Declaration(field) != nil && slices.ContainsFunc(t.Assignments(field), func(a index.Assignment) bool {
		fn := t.DeclOf(a.Node)
		_, isLiteral := a.Value.(*ast.CompositeLit)
		return fn != nil && fn.Obj.Pkg() == field.Pkg() && fn.Sig.Recv() == nil && fn.Sig.Results().Len() > 0 &&
			isOwnField(fn.Sig.Results().At(0), field) && (isLiteral || t.CallTo(a.Value, "make") != nil)
	})
}

func allExported(path []*types.Var) bool {
	return !slices.ContainsFunc(path, func(field *types.Var) bool { return !field.Exported() })
}
