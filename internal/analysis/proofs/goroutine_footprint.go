package proofs

import (
	"cmp"
	"go/ast"
	"go/types"
	"slices"

	"github.com/fixlife/fixlife/internal/analysis/effects"
	"github.com/fixlife/fixlife/internal/analysis/index"
	"github.com/fixlife/fixlife/internal/analysis/library"
	"github.com/fixlife/fixlife/internal/analysis/values"
)

// A footprint is all that a goroutine does which other code could come to rely on.
type footprint struct {
	// effects are the goroutine's, and those of the goroutines that it starts, on anything but their own locals.
	effects []effects.Effect
	// products are the fields and variables that it changes, under each of their names.
	products []product
	// opaque is a call that acts outside the process, or that runs a function of the program's which cannot be seen.
	opaque ast.Node
	// outside is opaque, or else a change to something that the goroutine's starter did not make.
	outside ast.Node
}

// A product is a field or variable that a goroutine changes.
type product struct {
	v *types.Var
	// supplied says that the goroutine is seen to put something there, and does more than tidy up.
	supplied bool
}

func (f *footprint) product(v *types.Var) (product, bool) {
	if i := slices.IndexFunc(f.products, func(p product) bool { return p.v == v }); i >= 0 {
		return f.products[i], true
	}
	return product{}, false
}

func (a *Analysis) footprintOf(g *Goroutine) *footprint {
	return index.Memo(a.Index, "footprint", g, func() *footprint {
		f := &footprint{}
		var bodies []*index.Func
		start := func(call *ast.CallExpr) {
			started, known := a.startedBy(call)
			if !known && f.opaque == nil {
				f.opaque = call
			}
			bodies = append(bodies, slices.DeleteFunc(started, func(fn *index.Func) bool {
				return slices.Contains(bodies,
					fn)
			})...)
		}
		if g.Stmt != nil {
			start(g.Stmt.Call)
		} else {
			bodies = append(bodies, g.Body)
		}
		for i := 0; i < len(bodies); i++ { //nolint:intrange // the list grows
			for e := range a.Effects(bodies[i].Body) {
				if e.Kind == effects.Spawns {
					start(e.Node.(*ast.CallExpr))
				} else if !e.Kind.Has(effects.Reads|effects.Logs|effects.Sleeps) && !a.isGoroutinesOwn(e, bodies) {
					a.addEffect(f, g, e)
				}
			}
		}
		if f.opaque != nil {
			f.outside = f.opaque
		}
		return f
	})
}

// startedBy lists the functions that run in the goroutine which a call starts, and reports whether that is all.
func (a *Analysis) startedBy(call *ast.CallExpr) (started []*index.Func, known bool) {
	if fn := a.Callee(call); !library.Repeats(fn) && library.RetentionOf(fn) != library.RunsLater {
		targets, known := a.Targets(call)
		return slices.Clone(targets), known.Holds()
	}
	known = true
	for _, arg := range call.Args {
		if isFunc(a.TypeOf(arg)) {
			funcs, complete := a.FuncsOf(values.Value{Expr: arg})
			started, known = append(started, funcs...), known && complete
		}
	}
	return started, known
}

func isFunc(t types.Type) bool {
	_, ok := t.Underlying().(*types.Signature)
	return ok
}

// isGoroutinesOwn reports whether an effect is on a local of the goroutine, or on what was made for one.
func (a *Analysis) isGoroutinesOwn(e effects.Effect, bodies []*index.Func) bool {
	root := e.Path.Root
	if root == nil || e.Kind.Has(effects.Unknown|effects.IO|effects.Exits) || !index.IsLocal(root) {
		return false
	}
	if !e.Frame.Entered(a.Owner(root)) &&
		!slices.ContainsFunc(bodies, func(fn *index.Func) bool { return index.DeclaredIn(root, fn.Node) }) {
		return false
	}
	return e.Kind == effects.Assigns || e.Path.Steps == "" && a.holdsOnlyNew(root)
}

// holdsOnlyNew reports whether a variable or field is only ever given values that are made for it.
func (a *Analysis) holdsOnlyNew(v *types.Var) bool {
	return !index.IsParameter(v) && index.Fixpoint(a.Index, "holds only new", v, true, func() bool {
		return !slices.ContainsFunc(a.Assignments(v), func(each index.Assignment) bool {
			_, ranges := each.Node.(*ast.RangeStmt)
			return ranges || each.Value != nil && !a.makesNew(each.Value)
		})
	})
}

func (a *Analysis) makesNew(e ast.Expr) bool {
	if local := a.LocalOf(index.Unaddress(e)); local != nil {
		return a.holdsOnlyNew(local)
	}
	call, isCall := ast.Unparen(e).(*ast.CallExpr)
	if isCall && a.Callee(call) != nil && a.Receiver(call) == nil && !a.Program.Owns(a.Callee(call).Pos()) {
		return true
	}
	_, slices := ast.Unparen(e).(*ast.SliceExpr)
	return slices || a.IsNil(e) || a.Constant(e) != nil || a.IsNew(e) || a.CallTo(e, "append") != nil
}

func (a *Analysis) addEffect(f *footprint, g *Goroutine, e effects.Effect) {
	f.effects = append(f.effects, e)
	call, _ := e.Node.(*ast.CallExpr)
	if call != nil && e.Subject != nil && library.TakesContents(a.Callee(call)) &&
		slices.ContainsFunc(a.Results(call), index.IsError) {
		// A writer's Flush empties it into something outside.
		a.addProduct(f, product{v: e.Subject})
		f.opaque = cmp.Or[ast.Node](f.opaque, call)
	}
	switch {
	case e.Kind == effects.Commands, e.Kind == effects.Unknown && (call == nil || !a.isLibraryCall(call)):
		if f.opaque == nil {
			f.opaque = e.Node
		}
	case e.Kind == effects.Unknown:
		// A library's method may change its receiver, as a cache's Purge does.
		if e.Subject != nil && (!index.IsLocal(e.Subject) || a.Owner(e.Subject) == a.FuncOf(g.Start())) {
			a.addProduct(f, product{v: e.Subject})
		}
	case e.Kind.Has(effects.Assigns | effects.Writes | effects.Signals | effects.Counts | effects.Sends | effects.Closes):
		if e.Subject != nil {
			a.addProduct(f, product{e.Subject, call == nil || !library.OnlyRemoves(a.CalleeName(call))})
		}
		if f.outside == nil && !a.isStartersOwn(g, e) {
			f.outside = e.Node
		}
	}
}

// isLibraryCall reports whether a call names a function or method from outside the main modules.
func (a *Analysis) isLibraryCall(call *ast.CallExpr) bool {
	return a.Callee(call) != nil && !a.Program.Owns(a.Callee(call).Pos())
}

// isStartersOwn reports whether the place that an effect changes can be reached only through what the goroutine's
// starter makes.
func (a *Analysis) isStartersOwn(g *Goroutine, e effects.Effect) bool {
	if g.Stmt == nil {
		return false
	}
	p := e.Path
	if p.Root != nil && a.Owner(p.Root) != nil && a.Owner(p.Root) == a.Called(g.Stmt.Call) && index.IsParameter(p.Root) {
		arg, embedded := a.Passed(g.Stmt.Call, a.Owner(p.Root), p.Root)
		p = a.PathOf(arg).Extend(embedded + p.Steps)
	}
	switch owner := a.Owner(p.Root); {
	case owner == nil:
		return false
	case owner == a.FuncOf(g.Start()):
		if !a.holdsOnlyNew(p.Root) {
			return false
		}
	case !e.Frame.Entered(owner) && !index.Contains(g.Stmt, owner.Node) &&
		p.Root.Kind() != types.RecvVar && owner != g.Body:
		return false // a closure from elsewhere, which changes what it has captured
	}
	along := index.Path{Root: p.Root}
	for step, rest := p.Steps.Split(); step != ""; step, rest = rest.Split() {
		along.Steps = along.Steps.Append(step)
		if field := along.Last(); step.IsField() && field != nil && refers(field.Type()) &&
			(rest != "" || isCall(e.Node)) && !a.holdsOnlyNew(field) {
			return false
		}
	}
	return true
}

func isCall(n ast.Node) bool {
	_, ok := n.(*ast.CallExpr)
	return ok
}

// refers reports whether copies of a value of type t share what they refer to.
func refers(t types.Type) bool {
	switch t.Underlying().(type) {
	case *types.Basic, *types.Struct, *types.Array:
		return false
	}
	return true
}

// addProduct adds a product, and the other variables and fields through which the same memory is reached.
func (a *Analysis) addProduct(f *footprint, p product) {
	i := slices.IndexFunc(f.products, func(old product) bool { return old.v == p.v })
	switch {
	case p.v == nil || !a.Program.Owns(p.v.Pos()), i >= 0 && (f.products[i].supplied || !p.supplied):
		return
	case i >= 0:
		f.products[i] = p
	default:
		f.products = append(f.products, p)
	}
	for _, alias := range a.aliasesOf(p.v) {
		a.addProduct(f, product{alias, p.supplied})
	}
}

// aliasesOf lists the variables and fields that are one assignment or one argument away from v, and share its memory.
func (a *Analysis) aliasesOf(v *types.Var) (aliases []*types.Var) {
	if refers(v.Type()) {
		for _, each := range a.Assignments(v) {
			aliases = append(aliases, a.VarOf(index.Unaddress(each.Value)))
		}
		if fn := a.Owner(v); fn != nil && v.Kind() == types.ParamVar {
			for _, call := range a.Callers(fn).Calls {
				arg, _ := a.Passed(call, fn, v)
				aliases = append(aliases, a.VarOf(index.Unaddress(arg)))
			}
		}
	}
	for _, use := range a.Uses(v) {
		e := a.Whole(use)
		if address, ok := a.Parent(e).(*ast.UnaryExpr); ok && index.Unaddress(address) == ast.Unparen(e) {
			e = address
		}
		if !refers(a.TypeOf(e)) {
			continue
		}
		if pair, ok := a.Parent(e).(*ast.KeyValueExpr); ok && pair.Value == e {
			aliases = append(aliases, a.VarOf(pair.Key))
		} else {
			aliases = append(aliases, a.VarOf(a.AssignedTo(e, 0)))
		}
	}
	return aliases
}

// isPartOf reports whether n is the goroutine's own code.
func (g *Goroutine) isPartOf(n ast.Node) bool {
	return index.Contains(g.Start(), n) || g.Body != nil && index.Contains(g.Body.Node, n)
}
