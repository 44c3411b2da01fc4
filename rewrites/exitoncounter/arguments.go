package exitoncounter

import (
	"fmt"
	"go/ast"
	"go/token"
	"go/types"
	"slices"
	"strings"

	"github.com/fixlife/fixlife/internal/analysis/control"
	"github.com/fixlife/fixlife/internal/analysis/effects"
	"github.com/fixlife/fixlife/internal/analysis/index"
	"github.com/fixlife/fixlife/internal/analysis/library"
	edit "github.com/fixlife/fixlife/internal/ast"
)

// canRepeat answers whether the start may run again in a goroutine. A body that cannot be seen is taken to allow it.
func (c checker) canRepeat(s *start) index.Answer {
	for lock := range index.OwnIn[*ast.CallExpr](c.FuncOf(s.call)) {
		unlocks := func(m control.Move) bool {
			stmt, _ := m.Node.(ast.Stmt)
			call := index.CallStatement(stmt)
			return call != nil && library.BehaviourOf(c.Callee(call)) == library.Unlocks &&
				c.ReceiverPath(call) == c.ReceiverPath(lock)
		}
		starts := func(m control.Move) bool { return m.Runs(s.call) }
		if library.BehaviourOf(c.Callee(lock)) == library.Locks && c.Reaches(lock, starts, unlocks) {
			return index.Refuted(lock, "%s runs under a lock, which a retry would not hold", c.ShortName(s.call))
		}
	}
	_, locks := c.First(s.call, effects.Locks)
	return index.Every(c.Effects(s.call), func(e effects.Effect) index.Answer {
		call, _ := e.Node.(*ast.CallExpr)
		root, owner := e.Path.Root, c.Owner(e.Path.Root)
		shared := root != nil && (!index.IsLocal(root) || owner != nil && index.Contains(owner.Node, s.call))
		switch {
		case e.Site() != s.call: // an operand, which is evaluated only once
		case call != nil && library.PanicsIfRepeated(c.Callee(call)):
			return index.Refuted(call, "%s calls %s, which panics the second time",
				c.ShortName(s.call), c.CalleeText(call))
		case shared && e.Kind.Has(effects.Closes|effects.Counts):
			return index.Refuted(e.Node, "%s, and a retry would do so again", c.Explain(e))
		case shared && !locks && c.IsPlainWrite(e):
			return index.Refuted(e.Node, "%s with no lock, and a retry would do so while other code runs", c.Explain(e))
		}
		return index.Proved()
	})
}

// repeatableCall returns the start's call as the retry writes it. An operand that does
// work is evaluated once, by one of the hoisted statements, so that every attempt gets the same value.
func (r *rewrite) repeatableCall() (hoisted []string, call string) {
	names := map[ast.Node]string{}
	for i, operand := range append([]ast.Expr{r.call.Fun}, r.call.Args...) {
		if r.isPlain(operand) {
			r.captured = append(r.captured, operand)
			continue
		}
		for callback := range index.Own[*ast.FuncLit](operand) {
			r.captured = append(r.captured, callback)
		}
		if _, spread := r.TypeOf(operand).(*types.Tuple); spread {
			r.fix.Refuse("the call's arguments are the results of another call, so a retry cannot repeat them; put them in variables")
		}
		names[operand] = r.fix.Fresh(r.FuncOf(r.call).Node, r.namesFor(i-1)...)
		hoisted = append(hoisted, names[operand]+" := "+r.fix.Move(operand))
		r.fix.Replace(operand, names[operand])
	}
	return hoisted, r.source(r.call, names)
}

// namesFor suggests names for the call's argument i, or for its function if i is -1.
func (r *rewrite) namesFor(i int) []string {
	if i < 0 {
		return []string{"start", r.counter.Name() + "Start"}
	}
	name := "arg"
	if sig, ok := r.TypeOf(r.call.Fun).Underlying().(*types.Signature); ok {
		if declared := sig.Params().At(min(i, sig.Params().Len()-1)).Name(); len(declared) > 1 {
			name = declared
		}
	}
	runes := []rune(name)
	return []string{name, r.counter.Name() + strings.ToUpper(string(runes[:1])) + string(runes[1:])}
}

// isPlain reports whether evaluating e does no work, and gives the same again while its variables stay as they are.
func (c checker) isPlain(e ast.Expr) bool {
	return !index.Some(index.Own[ast.Expr](e), func(part ast.Expr) bool {
		switch part := part.(type) {
		case *ast.FuncLit:
			return true
		case *ast.UnaryExpr:
			return part.Op == token.ARROW
		case *ast.CallExpr:
			return c.Unconvert(part) == part && c.Constant(part) == nil &&
				c.CallTo(part, "context.Background", "context.TODO", "context.Context.Done") == nil
		}
		return false
	})
}

// snapshots lists, as "a, b", the variables that the retry reads and later code assigns.
// It refuses the fix where a copy of the variable would not keep the retry from seeing the change.
func (r *rewrite) snapshots(stop *types.Var) string {
	var names []string
	add := func(v *types.Var) {
		if !slices.Contains(names, v.Name()) {
			names = append(names, v.Name())
		}
	}
	for _, code := range r.captured {
		r.fix.Require(r.canRunInRetry(code), "")
		for _, change := range r.changesAfter(code, r.call) {
			// The copy is made in the failure branch, which is too late for a change on the way there.
			early := r.Dominates(r.call, change.write) && r.Dominates(r.Statement(change.write), r.check.Cond)
			switch v := r.PathOf(change.read).Root; {
			case v == r.err || index.DeclaredIn(v, r.failure):
			case change.copyable && !early:
				add(v)
			default:
				r.fix.Refuse(fmt.Sprintf("%s changes later (%s), while a retry may be reading it; give the call a copy of its own",
					r.Text(change.read), r.Where(change.write)))
			}
		}
	}
	if stop != nil && r.assignmentAfter(r.call, stop) != nil {
		add(stop)
	}
	return strings.Join(names, ", ")
}

// canRunInRetry answers whether code means the same in the retry, and lets no call there set
// the function's own variables.
func (r *rewrite) canRunInRetry(code ast.Node) index.Answer {
	return index.Every(index.All[*ast.Ident](code), func(id *ast.Ident) index.Answer {
		obj, place := r.ObjectOf(id), r.WholePath(id)
		if obj == nil || obj.Parent() == nil || index.DeclaredIn(obj, code) || !index.Contains(r.call, code) {
			return index.Proved()
		}
		selector, qualified := r.Parent(id).(*ast.SelectorExpr)
		inRetry := (!qualified || selector.Sel != id) && r.FuncOf(id) == r.FuncOf(r.call)
		if inRetry && edit.Lookup(r.File, r.exit.Pos(), id.Name) != r.Info(id).Uses[id] && obj.Pkg() == r.File.Pkg.Types {
			return index.Refuted(id, "%s means something else in the failure branch", id.Name).
				Advise("rename one of them")
		}
		// What a body in sight does with an address has been judged by its effects.
		address, _ := r.Parent(place).(*ast.UnaryExpr)
		if r.VarOf(id) != nil &&
			(r.IsTarget(place) || address != nil && address.Op == token.AND && r.Called(r.call) == nil) {
			return index.Undecided(id, "the call can set %s, and a retry would do so while other code runs",
				r.Text(place))
		}
		return index.Proved()
	}).Advise(byHand)
}

// assignmentAfter returns an assignment to v, in the declaration around site, that can run after site, or nil.
func (c checker) assignmentAfter(site ast.Node, v *types.Var) ast.Node {
	for _, each := range c.Assignments(v) {
		if c.DeclOf(each.Node) == c.DeclOf(site) && c.CanChangeAfter(site, each.Node, v) {
			return each.Node
		}
	}
	return nil
}

// A change is a write to something that other code reads.
type change struct {
	read  ast.Expr
	write ast.Node
	// copyable says that a copy of the variable keeps the old value.
	copyable bool
}

// changesAfter lists what can follow site in its declaration, and changes or closes something that code reads.
func (c checker) changesAfter(code, site ast.Node) (changes []change) {
	around := index.Enclosing[ast.Decl](c.Index, c.FuncOf(site).Body)
	for id := range index.All[*ast.Ident](code) {
		read := c.WholePath(id)
		v := c.PathOf(read).Root
		if v == nil || v != c.VarOf(id) || index.DeclaredIn(v, code) || c.Declaration(v) == nil {
			continue
		}
		for use := range index.All[*ast.Ident](around) {
			if use.Name != v.Name() || c.VarOf(use) != v || index.Contains(code, use) {
				continue
			}
			place := c.WholePath(use)
			write := c.changeAt(place, c.PathOf(read), site)
			if write == nil || !c.IsDeferred(write) && !c.CanChangeAfter(site, write, v) {
				continue
			}
			_, addressed := c.Parent(read).(*ast.UnaryExpr)
			copyable := place == c.Whole(use) && c.IsTarget(place) && c.FuncOf(id) == c.FuncOf(site) && !addressed
			changes = append(changes, change{read, write, copyable})
		}
	}
	return changes
}

// changeAt returns the node that changes what is read through a place in the code, or nil.
func (c checker) changeAt(place ast.Expr, read index.Path, site ast.Node) ast.Node {
	overlaps := func(p index.Path) bool { return p.Covers(read) || read.Covers(p) }
	parent := c.Parent(place)
	if address, ok := parent.(*ast.UnaryExpr); overlaps(c.PathOf(place)) &&
		(c.IsTarget(place) || ok && address.Op == token.AND) {
		return parent
	}
	call, _ := parent.(*ast.CallExpr)
	if method, ok := parent.(*ast.SelectorExpr); ok {
		call = c.CallOf(method)
	}
	if call == nil || call == site || !overlaps(c.PathOf(place)) || !c.IsDeferred(call) && !c.CanFollow(site, call) {
		return nil
	}
	if c.Receiver(call) == place && library.IsStopMethod(c.ShortName(call)) {
		// What is closed when a function with no results returns is taken to last as long as the work that it runs.
		if !c.IsDeferred(call) || c.FuncOf(site).Sig.Results().Len() > 0 {
			return call
		}
		return nil
	}
	// Following every callee would load the whole program for the sake of its clients, which are safe to share.
	switch c.TypeOf(place).Underlying().(type) {
	case *types.Pointer, *types.Map, *types.Slice, *types.Struct:
		if c.WritesUnlocked(call, overlaps) {
			return call
		}
	}
	return nil
}
