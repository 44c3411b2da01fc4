package exitoncounter

import (
	"go/ast"
	"go/types"
	"regexp"
	"slices"
	"strings"

	"github.com/fixlife/fixlife/internal/analysis/index"
)

// A predicate is a breaker's func that compares the counter's count with a limit.
type predicate struct {
	// node is a function that reads the counter, or a call that passes the counter to a helper that builds one.
	node ast.Node
	fn   *index.Func
	// builder is that helper, or nil.
	builder *index.Func
	// uses are the reads of the counter under node.
	uses []*ast.Ident
	reading
}

// predicatesOf returns the predicates that read s's result, or nil if anything else does too.
func (c checker) predicatesOf(s *start) []*predicate {
	if !mayCount(s.counter.Type()) || s.counter.Kind() == types.ResultVar || c.IsAPI(s.counter) && !index.IsLocal(s.counter) {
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
		counter := s.counter
		if call, built := p.node.(*ast.CallExpr); built {
			counter = p.builder.Sig.Params().At(slices.Index(call.Args, c.Whole(p.uses[0])))
		}
		if p.reading = (gauge{c, s, map[ast.Expr]bool{}}).ofCounter(p.fn, counter, maxHelpers); len(p.comparisons) == 0 {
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

func (c checker) predicateAround(use *ast.Ident, s *start) *predicate {
	if p := c.builtPredicate(c.Whole(use)); p != nil {
		return p
	}
	// The outermost one: a predicate may hold other funcs that return bool.
	var outermost *index.Func
	for fn := c.FuncOf(use); fn != nil && !index.Contains(fn.Node, s.call); fn = c.FuncOf(fn.Node) {
		if isPredicate(fn.Sig) {
			outermost = fn
		}
	}
	if outermost == nil || !slices.ContainsFunc(c.Callers(outermost).Values, c.isHandedOn) {
		return nil
	}
	return &predicate{node: outermost.Node, fn: outermost}
}

// builtPredicate returns the predicate of a helper that is given the counter and builds a predicate, or a whole breaker.
func (c checker) builtPredicate(counter ast.Expr) *predicate {
	call, ok := c.Parent(counter).(*ast.CallExpr)
	if !ok {
		return nil
	}
	builder, i := c.Called(call), slices.Index(call.Args, counter)
	if builder == nil || i < 0 || i >= builder.Sig.Params().Len() {
		return nil
	}
	uses := c.Uses(builder.Sig.Params().At(i))
	for literal := range index.Own[*ast.FuncLit](builder.Body) {
		if !isPredicate(c.TypeOf(literal)) || slices.ContainsFunc(uses, func(id *ast.Ident) bool { return !index.Contains(literal, id) }) {
			continue
		}
		if isPredicate(c.TypeOf(call)) && c.isHandedOn(call) || c.isHandedOn(literal) {
			return &predicate{node: call, fn: c.FuncAt(literal), builder: builder}
		}
	}
	return nil
}

func isPredicate(t types.Type) bool {
	sig, ok := t.Underlying().(*types.Signature)
	return ok && sig.Results().Len() == 1 && isBool(sig.Results().At(0).Type())
}

func isBool(t types.Type) bool {
	basic, ok := t.Underlying().(*types.Basic)
	return ok && basic.Info()&types.IsBoolean != 0
}

var (
	// consumers are the packages that call a predicate to search, wait or filter, and build no breaker from it.
	consumers = []string{"slices", "maps", "sort", "strings", "bytes", "sync", "k8s.io/", "sigs.k8s.io/controller-runtime", "github.com/samber/lo"}
	setter    = regexp.MustCompile(`(?i)^set|breaker`)
)

// isHandedOn reports whether the func value e goes to a constructor, a setter or a field.
func (c checker) isHandedOn(e ast.Expr) bool {
	if id, ok := e.(*ast.Ident); ok {
		e = c.Whole(id)
	}
	switch parent := c.Parent(e).(type) {
	case *ast.ParenExpr:
		return c.isHandedOn(parent)
	case *ast.KeyValueExpr:
		return c.isHandedOn(parent)
	case *ast.CompositeLit:
		_, isStruct := c.TypeOf(parent).Underlying().(*types.Struct)
		named := index.Named(c.TypeOf(parent))
		return isStruct && (named == nil || !c.isConsumer(named.Obj()))
	case *ast.CallExpr:
		if c.Info(parent).Types[parent.Fun].IsType() {
			return c.isHandedOn(parent)
		}
		if callee := c.Callee(parent); parent.Fun == e || callee != nil && c.isConsumer(callee) {
			return false
		}
		return setter.MatchString(c.nameOf(parent)) || slices.ContainsFunc(c.Results(parent), isObject)
	}
	target := c.VarOf(c.AssignedTo(e, 0))
	return target != nil && (target.IsField() || index.IsLocal(target) && slices.ContainsFunc(c.Uses(target), func(use *ast.Ident) bool {
		return use.Pos() > e.End() && c.isHandedOn(use)
	}))
}

func (c checker) isConsumer(obj types.Object) bool {
	path := index.PackagePath(obj.Pkg())
	return c.Declaration(obj) == nil && slices.ContainsFunc(consumers, func(root string) bool {
		return path == root || strings.Contains(root, "/") && strings.HasPrefix(path, root)
	})
}

func isObject(t types.Type) bool {
	switch t.Underlying().(type) {
	case *types.Basic, *types.Slice, *types.Map:
		return false
	}
	return !index.IsError(t)
}
