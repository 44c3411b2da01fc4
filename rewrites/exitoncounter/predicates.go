package exitoncounter

import (
	"go/ast"
	"go/types"
	"slices"

	"github.com/fixlife/fixlife/internal/analysis/index"
	"github.com/fixlife/fixlife/internal/analysis/library"
	"github.com/fixlife/fixlife/internal/analysis/proofs"
)

// A predicate is a breaker's func that compares the counter's count with a limit.
type predicate struct {
	// node is a function that reads the counter, or a call that passes the counter to a helper that builds one.
	node ast.Node
	fn   *index.Func
	// builder is that helper, or nil.
	builder *index.Func
	// counter is what fn reads: the start's own variable, or the builder's parameter.
	counter *types.Var
	// uses are the reads of the start's variable under node.
	uses []*ast.Ident
	*proofs.Reading
}

// predicatesOf returns the predicates that read s's result, or nil if anything else does too.
func (c checker) predicatesOf(s *start) []*predicate {
	if !mayCount(s.counter.Type()) || s.counter.Kind() == types.ResultVar ||
		c.IsAPI(s.counter) && !index.IsLocal(s.counter) {
		return nil
	}
	var found []*predicate
	for _, use := range c.Uses(s.counter) {
		if a, assigned := c.AssignmentAt(use); assigned && a.Value != nil {
			continue
		}
		p := c.predicateAround(use, s)
		if p == nil {
			return nil
		}
		if i := slices.IndexFunc(found, func(other *predicate) bool { return other.node == p.node }); i >= 0 {
			p = found[i]
		} else {
			found = append(found, p)
		}
		p.uses = append(p.uses, use)
	}
	for _, p := range found {
		p.Reading = c.ReadCounter(p.fn, p.counter, func(call *ast.CallExpr) bool { return c.isLive(call, s) })
		if len(p.Tests) == 0 || !slices.ContainsFunc(c.valuesOf(p), c.IsHandedOn) {
			return nil
		}
	}
	return found
}

// mayCount reports whether a value of type t could give a count. It spares the search for uses.
func mayCount(t types.Type) bool {
	switch t.Underlying().(type) {
	case *types.Basic:
		return false
	case *types.Signature:
		return true
	}
	return index.Named(t) != nil || types.IsInterface(t)
}

// isLive tells a count from a setting. It wants two signs of four: the method's name, the start's name,
// a start that takes a context or stop channel, and a method that is more than a getter.
func (c checker) isLive(call *ast.CallExpr, s *start) bool {
	name := c.ShortName(call)
	if library.IsLimitName(name) && !library.IsHeadroomName(name) {
		return false
	}
	named := library.IsCountName(name) || library.IsHeadroomName(name)
	runs := slices.ContainsFunc(s.call.Args, func(arg ast.Expr) bool {
		return index.IsContext(c.TypeOf(arg)) || index.IsSignalChannel(c.TypeOf(arg))
	})
	method := c.Called(call)
	works := method == nil ||
		index.Some(index.AllIn[*ast.CallExpr](method), func(inner *ast.CallExpr) bool {
			return c.Callee(inner) != nil
		})
	signs := []bool{named, library.IsCounterStartName(c.ShortName(s.call)), runs, works}
	return len(slices.DeleteFunc(signs, func(sign bool) bool { return !sign })) >= 2
}

func (c checker) predicateAround(use *ast.Ident, s *start) *predicate {
	if p := c.builtPredicate(c.Whole(use)); p != nil {
		return p
	}
	// The outermost one: a predicate may hold other funcs that return bool.
	var outermost *index.Func
	for fn := c.FuncOf(use); fn != nil && !index.Contains(fn.Node, s.call); fn = c.FuncOf(fn.Node) {
		if proofs.IsPredicate(fn.Sig) {
			outermost = fn
		}
	}
	if outermost == nil {
		return nil
	}
	return &predicate{node: outermost.Node, fn: outermost, counter: s.counter}
}

// builtPredicate returns the predicate of a helper that is given the counter and builds a predicate, or a whole breaker.
func (c checker) builtPredicate(counter ast.Expr) *predicate {
	call, ok := c.Parent(counter).(*ast.CallExpr)
	if !ok || index.IsBool(c.TypeOf(call)) {
		return nil
	}
	builder, i := c.Called(call), slices.Index(call.Args, counter)
	if builder == nil || i < 0 || i >= builder.Sig.Params().Len() {
		return nil
	}
	parameter := builder.Sig.Params().At(i)
	for literal := range index.OwnIn[*ast.FuncLit](builder) {
		outside := func(use *ast.Ident) bool { return !index.Contains(literal, use) }
		if proofs.IsPredicate(c.TypeOf(literal)) && !slices.ContainsFunc(c.Uses(parameter), outside) {
			return &predicate{node: call, fn: c.FuncAt(literal), builder: builder, counter: parameter}
		}
	}
	return nil
}

// valuesOf lists the expressions from which a predicate goes on to its breaker.
func (c checker) valuesOf(p *predicate) []ast.Expr {
	switch call, built := p.node.(*ast.CallExpr); {
	case built && proofs.IsPredicate(c.TypeOf(call)):
		return []ast.Expr{call}
	case p.fn.Decl == nil:
		return []ast.Expr{p.fn.Node.(*ast.FuncLit)}
	}
	return c.Callers(p.fn).Values
}

// guardsLoad answers whether a predicate is there only to shed load, so that it may let work through for a while.
func (c checker) guardsLoad(p *predicate, s *start) index.Answer {
	names := []string{c.ShortName(s.call), s.counter.Name()}
	for _, code := range []ast.Node{p.fn.Node, p.node} {
		for id := range index.All[*ast.Ident](code) {
			names = append(names, id.Name)
		}
	}
	return index.Every(slices.Values(c.valuesOf(p)), c.OnlyGuardsLoad).And(c.NamesNoHardRule(p.node, names...))
}
