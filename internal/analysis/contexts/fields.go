package contexts

import (
	"go/ast"
	"go/types"
	"slices"

	"github.com/fixlife/fixlife/internal/analysis/control"
	"github.com/fixlife/fixlife/internal/analysis/index"
	"github.com/fixlife/fixlife/internal/analysis/library"
)

// fieldCandidates lists the fields of holders that the work around site already uses. Unless usedOnly is set, and if
// there are none, it lists those that the rest of the function uses, and those of the work's owner.
func (a *Analysis) fieldCandidates(holders []*types.Var, site ast.Node, need Need, usedOnly bool) []candidate {
	var found []candidate
	add := func(code string, path index.Path) {
		field := path.Last()
		if field == nil || path.Steps.Has(index.Element) ||
			slices.ContainsFunc(found, func(c candidate) bool { return c.path == path }) {
			return
		}
		if isChannel := need.Channel && a.isStopField(field); isChannel || index.IsContext(field.Type()) {
			c := candidate{Choice{
				Code: code, Var: path.Root, Signal: a.Unalias(path), IsChannel: isChannel,
			}, path, a.lifetimeAt(path, site)}
			if c.lifetime.cancellable {
				found = append(found, c)
			}
		}
	}
	addUsedIn := func(n ast.Node) {
		for e := range index.All[*ast.SelectorExpr](n) {
			if path := a.PathOf(e); path.Steps != "" && slices.Contains(holders, path.Root) && !a.IsTarget(e) {
				add(a.Spelling(e), path)
			}
		}
	}
	for _, n := range a.surroundings(site, need) {
		addUsedIn(n)
	}
	if usedOnly || len(found) > 0 || a.DeclOf(site) == nil {
		return found
	}
	for _, v := range holders {
		if a.ownsWork(v, site, need) {
			a.eachField(v.Name(), index.Path{Root: v}, v.Type(), add)
		}
	}
	return found
}

// ownsWork reports whether the work at site belongs to v, so that v's signals are its own: v is the receiver,
// a struct of options, or a new object that the work uses. The signal of a borrowed object says nothing of it.
func (a *Analysis) ownsWork(v *types.Var, site ast.Node, need Need) bool {
	_, byValue := v.Type().Underlying().(*types.Struct)
	if definition, ok := a.Definition(v); ok && definition.Result == 0 {
		_, isLiteral := index.Unaddress(definition.Value).(*ast.CompositeLit)
		return (isLiteral || a.CallTo(definition.Value, "new") != nil) &&
			slices.ContainsFunc(append(a.surroundings(site, need), site), func(n ast.Node) bool {
				return a.Mentions(n, v)
			})
	}
	return v.Kind() == types.RecvVar ||
		v.Kind() == types.ParamVar && byValue && a.Owner(v).Decl != nil && a.Owner(v).Sig.Recv() == nil
}

// eachField visits the fields of a struct of the main modules that its variable's package can name,
// and those of the structs that it holds by value.
func (a *Analysis) eachField(code string, path index.Path, t types.Type, visit func(string, index.Path)) {
	fields, ok := index.Deref(t).Underlying().(*types.Struct)
	if !ok {
		return
	}
	for field := range fields.Fields() {
		if field.Name() == "_" || !a.Program.Owns(field.Pos()) || !field.Exported() && field.Pkg() != path.Root.Pkg() {
			continue
		}
		visit(code+"."+field.Name(), path.Select(field))
		if !index.IsPointer(field.Type()) {
			a.eachField(code+"."+field.Name(), path.Select(field), field.Type(), visit)
		}
	}
}

// isStopField reports whether a field is a channel whose closing asks its owner's work to end: only the owner's Stop
// or Close closes it, or it can only be received from and is named as a stop channel.
func (a *Analysis) isStopField(field *types.Var) bool {
	if !index.IsSignalChannel(field.Type()) || !a.Program.Owns(field.Pos()) {
		return false
	}
	if field.Type().Underlying().(*types.Chan).Dir() == types.RecvOnly {
		return library.IsStopName(field.Name()) &&
			!slices.ContainsFunc(a.Assignments(field), func(each index.Assignment) bool {
				v := a.LocalOf(each.Value)
				return a.DoneOf(each.Value) == nil && (v == nil || !a.IsStopChannel(v))
			})
	}
	closes := a.closesOf(field)
	return len(closes) > 0 && !slices.ContainsFunc(closes, func(call *ast.CallExpr) bool {
		return !a.onlyStops(a.DeclOf(call))
	}) &&
		!slices.ContainsFunc(a.Uses(field), func(use *ast.Ident) bool {
			_, sends := a.Parent(a.Whole(use)).(*ast.SendStmt)
			return sends
		})
}

// onlyStops reports whether fn is a Stop or Close method, or is called from nowhere else. fn may be nil.
func (a *Analysis) onlyStops(fn *index.Func) bool {
	if fn == nil || fn.Sig.Recv() != nil && library.IsStopMethod(fn.Obj.Name()) {
		return fn != nil
	}
	return index.Fixpoint(a.Index, "only stops", fn, true, func() bool {
		calls := a.Callers(fn).Calls
		return len(calls) > 0 && !slices.ContainsFunc(calls, func(call *ast.CallExpr) bool {
			return !a.onlyStops(a.DeclOf(call))
		})
	})
}

// canRead answers whether new code at site can read a field with no race, and without finding a nil context.
// It can where the work already does.
func (a *Analysis) canRead(c candidate, site ast.Node, need Need) index.Answer {
	field := c.path.Last()
	if a.isReadAlready(c, site, need) {
		return index.Proved()
	}
	for _, each := range a.Assignments(field) {
		if _, inLiteral := each.Node.(*ast.KeyValueExpr); !inLiteral && !a.initialises(each, field) {
			return index.Refuted(each.Node, "%s is assigned while the object is in use", c.Code)
		}
	}
	if c.IsChannel {
		return index.Proved()
	}
	for _, zero := range c.lifetime.unset {
		if !a.isSetAfter(zero, field, site) {
			return index.Refuted(zero, "%s may still be nil here", c.Code)
		}
	}
	if literal := a.testLiteralWithout(c.path); literal != nil {
		return index.Refuted(literal, "a test leaves %s nil", c.Code)
	}
	return index.Proved()
}

// isReadAlready reports whether the work reads a field without a lock, and never tests it for nil.
func (a *Analysis) isReadAlready(c candidate, site ast.Node, need Need) bool {
	tested := slices.ContainsFunc(a.Uses(c.path.Last()), func(use *ast.Ident) bool {
		_, compared := a.Parent(a.Whole(use)).(*ast.BinaryExpr)
		return compared
	})
	around := a.surroundings(site, need)
	return !tested && len(around) > 0 && slices.ContainsFunc(around, func(n ast.Node) bool { return a.reads(n, c) }) &&
		!index.Some(index.All[*ast.CallExpr](around[len(around)-1]), func(call *ast.CallExpr) bool {
			return library.BehaviourOf(a.Callee(call)) == library.Locks
		})
}

// initialises reports whether an assignment sets a field of a value that its own function has made.
func (a *Analysis) initialises(each index.Assignment, field *types.Var) bool {
	if _, isLiteral := a.Parent(each.Node).(*ast.CompositeLit); isLiteral {
		return true
	}
	return slices.ContainsFunc(index.AssignedBy(each.Node), func(target ast.Expr) bool {
		root := a.Root(target)
		return a.VarOf(target) == field && a.LocalOf(root) != nil &&
			a.Owner(a.LocalOf(root)) == a.FuncOf(each.Node) && a.IsNew(root)
	})
}

// isSetAfter reports whether the function that makes a value with a field left out sets it before it
// returns, starts a goroutine or gets to site.
func (a *Analysis) isSetAfter(made ast.Node, field *types.Var, site ast.Node) bool {
	return a.FuncOf(made) != nil && slices.ContainsFunc(a.Assignments(field), func(each index.Assignment) bool {
		return a.FuncOf(each.Node) == a.FuncOf(made) && !a.Reaches(made, func(m control.Move) bool {
			_, starts := m.Node.(*ast.GoStmt)
			return starts || m.Return() != nil && !a.IsFailure(m.Return()) ||
				m.Node != nil && index.Contains(m.Node, site)
		}, func(m control.Move) bool { return m.Runs(each.Node) })
	})
}

// testLiteralWithout returns where a test makes a value of a path's root type and leaves out its first field, or nil.
func (a *Analysis) testLiteralWithout(path index.Path) ast.Node {
	holder := index.Named(path.Root.Type())
	if holder == nil {
		return nil
	}
	first, _ := path.Steps.Split()
	for _, use := range a.TestUses(holder.Obj()) {
		switch made := a.Parent(a.Whole(use)).(type) {
		case *ast.CompositeLit:
			if a.ValueIn(made, first.Field(holder)) == nil {
				return made
			}
		case *ast.CallExpr, *ast.ValueSpec:
			return made
		}
	}
	return nil
}

// HeldField returns the first field of fn's receiver that passes test, or nil.
func (a *Analysis) HeldField(fn *index.Func, test func(*types.Var) bool) *types.Var {
	if fn.Sig.Recv() == nil || index.Named(fn.Sig.Recv().Type()) == nil {
		return nil
	}
	if fields, ok := index.Named(fn.Sig.Recv().Type()).Origin().Underlying().(*types.Struct); ok {
		for field := range fields.Fields() {
			if test(field) {
				return field
			}
		}
	}
	return nil
}
