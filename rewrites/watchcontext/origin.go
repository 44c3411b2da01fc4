package watchcontext

import (
	"go/ast"
	"go/types"
	"slices"

	"github.com/fixlife/fixlife/internal/analysis/index"
	"github.com/fixlife/fixlife/internal/analysis/library"
	"github.com/fixlife/fixlife/internal/analysis/values"
)

// An origin is where a context or stop channel that never ends comes from.
type origin struct {
	// root is the Background(), TODO(), wait.NeverStop, nil, or making of a channel.
	root ast.Expr
	// locals carry it to the site.
	locals []*types.Var
	// decorated says that values, such as a logger, are added on the way.
	decorated bool
}

// trace reports whether e can never end, and records in o where it comes from.
func (c checker) trace(e ast.Expr, o *origin) bool {
	e = ast.Unparen(e)
	if c.IsBackground(e) || library.IsNeverStop(c.ObjectOf(e)) || c.IsNil(e) && len(o.locals) == 0 || c.isNeverClosed(e) {
		if o.root == nil {
			o.root = e
		}
		return o.root == e
	}
	if call := c.CallTo(e, "context.Context.Done"); call != nil {
		return c.trace(c.Receiver(call), o)
	}
	if v := c.LocalOf(e); v != nil {
		if slices.Contains(o.locals, v) {
			return true
		}
		o.locals = append(o.locals, v)
		return !index.IsParameter(v) && len(c.Assignments(v)) > 0 &&
			!slices.ContainsFunc(c.Assignments(v), func(a index.Assignment) bool {
				return a.Value == nil || !c.trace(a.Value, o)
			}) && o.root != nil
	}
	if parent := c.Decorated(e); parent != nil {
		o.decorated = true
		return c.trace(parent, o)
	}
	return false
}

// isNeverClosed reports whether e makes a channel that is only received from, here and in calls that watch.
func (c checker) isNeverClosed(e ast.Expr) bool {
	if c.CallTo(e, "make") == nil {
		return false
	}
	return !slices.ContainsFunc(c.UsesOf(e, values.Query{}), func(u values.Use) bool {
		switch u.Kind {
		case values.Held, values.Captured, values.Spawned, values.Received:
			return false
		case values.Called:
			return !u.Steps.Has(index.Inside)
		case values.Lent:
			return u.Steps != "" || c.kindOf(u.Node.(*ast.CallExpr)) == library.NoWatchCall
		}
		return true
	})
}

// isPrivate reports whether the locals of a site's origin serve nothing but the unit's sites.
func (c checker) isPrivate(u *unit, s *site) bool {
	carries := func(target ast.Expr) bool {
		return slices.ContainsFunc(u.sites, func(other *site) bool {
			return slices.Contains(other.origin.locals, c.LocalOf(target))
		})
	}
	return !slices.ContainsFunc(s.origin.locals, func(v *types.Var) bool {
		return slices.ContainsFunc(c.Uses(v), func(use *ast.Ident) bool {
			if slices.ContainsFunc(u.sites, func(other *site) bool {
				return other.arg != nil && index.Contains(other.arg, use)
			}) {
				return false
			}
			assignment, ok := c.Statement(use).(*ast.AssignStmt)
			return !ok || len(assignment.Lhs) != 1 || !carries(assignment.Lhs[0])
		})
	})
}

// anchor returns where the new context has to be in scope for a site. That is at its root if
// the root is what gets replaced, or if the local that holds it may be hiding the right context.
func (c checker) anchor(u *unit, s *site) ast.Node {
	if len(s.origin.locals) == 0 || !c.isPrivate(u, s) {
		return s.call
	}
	if s.origin.decorated || c.hidesContext(s.origin.locals[0]) {
		return s.origin.root
	}
	return s.call
}

func (c checker) hidesContext(v *types.Var) bool {
	_, hidden := v.Parent().Parent().LookupParent(v.Name(), v.Pos())
	return hidden != nil && index.IsLocal(hidden) && types.Identical(hidden.Type(), v.Type())
}
