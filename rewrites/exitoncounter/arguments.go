package exitoncounter

import (
	"fmt"
	"go/ast"
	"go/token"
	"go/types"
	"slices"
	"strings"

	"github.com/fixlife/fixlife/internal/analysis/control"
	"github.com/fixlife/fixlife/internal/analysis/index"
)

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
			return !c.Info(part).Types[part.Fun].IsType() && c.Constant(part) == nil &&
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
		for _, change := range r.changesAfter(code, r.call) {
			switch v := r.VarOf(r.Root(change.read)); {
			case v == r.err || index.DeclaredIn(v, r.failure):
			case change.copyable:
				add(v)
			default:
				r.fix.Refuse(fmt.Sprintf("%s changes later (%s), while a retry may be reading it; give the call a copy of its own", r.Text(change.read), r.Where(change.write)))
			}
		}
	}
	if slices.ContainsFunc(r.Assignments(stop), func(a index.Assignment) bool { return r.canRunAfter(a.Node, stop, r.call) }) {
		add(stop)
	}
	return strings.Join(names, ", ")
}

// A change is a write to something that other code reads.
type change struct {
	read  ast.Expr
	write ast.Node
	// copyable says that a copy of the variable keeps the old value.
	copyable bool
}

// changesAfter lists the writes in this function that can follow site and touch what code reads.
func (c checker) changesAfter(code, site ast.Node) []change {
	var changes []change
	for id := range index.All[*ast.Ident](code) {
		v := c.VarOf(id)
		if v == nil || v.IsField() || index.DeclaredIn(v, code) || c.Declaration(v) == nil {
			continue
		}
		read := c.widen(id)
		for _, use := range c.usesNear(v, site) {
			written := c.widen(use)
			write := c.writeTo(written)
			if write == nil || index.Contains(code, write) || !overlap(read, written) || !c.canRunAfter(write, v, site) {
				continue
			}
			_, escapes := write.(*ast.UnaryExpr)
			shared := c.FuncOf(id) != c.FuncOf(site) || c.writeTo(read) != nil
			changes = append(changes, change{read, write, written == c.Whole(use) && !escapes && !shared})
		}
	}
	return changes
}

// usesNear lists the references to v, and its declaration, in the declaration around site.
func (c checker) usesNear(v *types.Var, site ast.Node) []*ast.Ident {
	var found []*ast.Ident
	for id := range index.All[*ast.Ident](index.Enclosing[ast.Decl](c.Index, c.FuncOf(site).Body)) {
		if id.Name == v.Name() && c.VarOf(id) == v {
			found = append(found, id)
		}
	}
	return found
}

// widen returns the whole of x.f[i].g for its x. A method's name is no part of it.
func (c checker) widen(id *ast.Ident) ast.Expr {
	e := c.Whole(id)
	for {
		switch parent := c.Parent(e).(type) {
		case *ast.SelectorExpr:
			if c.VarOf(parent) == nil {
				return e
			}
			e = parent
		case *ast.IndexExpr:
			if parent.X != e {
				return e
			}
			e = parent
		case *ast.StarExpr, *ast.ParenExpr:
			e = parent.(ast.Expr)
		default:
			return e
		}
	}
}

// writeTo returns the node that assigns e or takes its address, or nil.
func (c checker) writeTo(e ast.Expr) ast.Node {
	switch parent := c.Parent(e).(type) {
	case *ast.AssignStmt:
		if slices.Contains(parent.Lhs, e) {
			return parent
		}
	case *ast.RangeStmt:
		if parent.X != e {
			return parent
		}
	case *ast.UnaryExpr:
		if parent.Op == token.AND {
			return parent
		}
	case *ast.IncDecStmt:
		return parent
	}
	return nil
}

// overlap reports whether one of two paths from the same variable leads through the other.
func overlap(a, b ast.Expr) bool {
	path := func(e ast.Expr) string {
		fields, _, _ := strings.Cut(types.ExprString(e), "[")
		return strings.NewReplacer("*", "", "(", "", ")", "").Replace(fields) + "."
	}
	return strings.HasPrefix(path(a), path(b)) || strings.HasPrefix(path(b), path(a))
}

// canRunAfter reports whether a write to v can run after site has, and reach the same variable.
func (c checker) canRunAfter(write ast.Node, v *types.Var, site ast.Node) bool {
	for parent := range c.Ancestors(site) {
		body := index.LoopBody(parent)
		if body == nil || index.DeclaredIn(v, body) || !index.Contains(parent, write) {
			continue
		}
		// From Go 1.22 each pass has its own copy of a loop's variables.
		if !index.DeclaredIn(v, parent) || !c.File.GoAtLeast("go1.22") {
			return true
		}
	}
	if fn := c.FuncOf(write); fn != nil && fn.Decl == nil && !index.Contains(fn.Node, site) && !index.DeclaredIn(v, fn.Node) {
		return true
	}
	if index.Contains(write, site) {
		// The start itself runs again if it is in a func that can be called again.
		fn := c.FuncOf(site)
		return fn.Decl == nil && !index.DeclaredIn(v, fn.Node) && c.HowRun(fn.Node.(*ast.FuncLit)) == control.AsValue
	}
	for parent, child := range c.Ancestors(site) {
		if index.Contains(parent, write) {
			check, isIf := parent.(*ast.IfStmt)
			_, isClause := child.(*ast.CaseClause)
			return write.Pos() > site.Pos() && !isClause && (!isIf || child != check.Body)
		}
	}
	return false
}
