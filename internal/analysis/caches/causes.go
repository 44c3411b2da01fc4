package caches

import (
	"go/ast"
	"go/types"
	"slices"
	"strings"

	"github.com/fixlife/fixlife/internal/analysis/control"
	"github.com/fixlife/fixlife/internal/analysis/effects"
	"github.com/fixlife/fixlife/internal/analysis/index"
	"github.com/fixlife/fixlife/internal/analysis/library"
)

// FailureCanPass says whether a call that has failed may succeed later with the same arguments: its failure causes
// include I/O, a channel, or state that can change. It is Unknown if they include only an unlisted library.
func (a *Analysis) FailureCanPass(call *ast.CallExpr) index.Truth {
	if !slices.ContainsFunc(a.Results(call), index.IsError) {
		return a.canPassWithin(call)
	}
	if a.Called(call) == nil && !slices.ContainsFunc(call.Args, func(arg ast.Expr) bool {
		return a.FuncValue(arg) != nil
	}) ||
		a.takesContext(call) {
		return a.unseenCanPass(call)
	}
	passes := index.No
	named := func(inner *ast.CallExpr, fn *index.Func) bool {
		return (a.Called(inner) == fn || library.CallsBack(a.Callee(inner))) &&
			!a.takesContext(inner) && !a.IsProbe(inner)
	}
	for e := range a.EffectsWithin(call, named) {
		inner, isCall := e.Node.(*ast.CallExpr)
		switch {
		case e.Frame == nil && inner != call: // an argument
		case e.Kind == effects.Receives, e.Kind == effects.Reads && a.decidesFailure(e, call):
			return index.Yes
		case e.Kind.Has(effects.IO) && isCall && a.Called(inner) != nil: // the main module is a library that the tables list
			if passes = passes.Or(a.canPassWithin(inner)); passes == index.Yes {
				return passes
			}
		case e.Kind.Has(effects.Unknown|effects.IO) && isCall && a.IsFallible(inner) && !a.IsProbe(inner):
			if passes = passes.Or(a.unseenCanPass(inner)); passes == index.Yes {
				return passes
			}
		}
	}
	return passes
}

// takesContext reports whether call is given a context, other than to derive one.
func (a *Analysis) takesContext(call *ast.CallExpr) bool {
	results := a.Results(call)
	return (len(results) == 0 || !index.IsContext(results[0])) &&
		slices.ContainsFunc(call.Args, func(arg ast.Expr) bool { return index.IsContext(a.TypeOf(arg)) })
}

func (a *Analysis) unseenCanPass(call *ast.CallExpr) index.Truth {
	operands := call.Args
	if decoder, ok := a.Resolve(a.Receiver(call)).(*ast.CallExpr); ok {
		operands = slices.Concat(operands, decoder.Args)
	}
	switch callee := a.Callee(call); {
	case callee == nil, a.takesContext(call),
		slices.ContainsFunc(operands, func(e ast.Expr) bool { return library.IsStream(a.TypeOf(e)) }):
		return index.Yes
	case library.IsDeterministic(callee):
		return index.No
	case library.SuggestsIO(callee):
		return index.Yes
	}
	return index.Unknown
}

// IsProbe reports whether call is tried in "if _, err := call(); err == nil {…}", where its failure is no fault.
func (a *Analysis) IsProbe(call *ast.CallExpr) bool {
	stmt, ok := a.Parent(a.Parent(call)).(*ast.IfStmt)
	return ok && stmt.Init == a.Parent(call) && stmt.Else == nil && !a.Leaves(stmt.Body.List) &&
		a.Implies(control.Condition{Expr: stmt.Cond, Holds: true}, a.ErrorOf(call), true)
}

// decidesFailure reports whether a read is of state that can change between calls, and feeds a test or an error.
func (a *Analysis) decidesFailure(read effects.Effect, lookup *ast.CallExpr) bool {
	fn, root := a.FuncOf(read.Node), read.Path.Root
	if fn == nil || root == nil || !slices.ContainsFunc(a.deciders(fn), func(e ast.Expr) bool {
		return index.Contains(e, read.Node)
	}) {
		return false
	}
	if !index.IsLocal(root) {
		return a.isMutable(root) && !a.isOwnMemo(root, fn)
	}
	// The arguments are taken to stay the same, and a value that the lookup makes for itself is new each time.
	receiver := a.Unalias(a.ReceiverPath(lookup))
	captured := !index.DeclaredIn(root, a.FuncOf(lookup).Node) && !read.Frame.Entered(a.Owner(root))
	return index.IsParameter(root) && receiver.Covers(read.Path) || captured
}

// deciders lists what fn's tests and returned errors are computed from.
func (a *Analysis) deciders(fn *index.Func) []ast.Expr {
	return index.Memo(a.Index, "failure deciders", fn, func() []ast.Expr {
		found := control.TestsIn(fn.Body)
		// What a sync.Once has kept has the causes of the calls that it ran.
		runsOnce := index.Some(index.OwnIn[ast.Expr](fn), func(e ast.Expr) bool {
			return a.CallTo(e, "sync.Once.Do") != nil
		})
		for stmt := range index.OwnIn[*ast.ReturnStmt](fn) {
			if len(stmt.Results) > 0 && fn.ReturnsError() && !runsOnce {
				found = append(found, stmt.Results[len(stmt.Results)-1])
			}
		}
		// A call is judged by its own effects, and the text of an error decides nothing.
		found = slices.DeleteFunc(found, func(e ast.Expr) bool {
			call, ok := a.Resolve(e).(*ast.CallExpr)
			return ok && (a.BuildsError(call) || a.IsFallible(call))
		})
		return a.SourcesOf(found...)
	})
}

// isMutable reports whether a package's variable may be more than a constant that Go cannot declare as one.
func (a *Analysis) isMutable(v *types.Var) bool {
	id := a.Declaration(v)
	if id == nil {
		return false
	}
	declaration, _ := a.AssignmentAt(id)
	if declaration.Value == nil {
		return !a.isEmbedded(id)
	}
	literal, ok := index.Unaddress(declaration.Value).(*ast.CompositeLit)
	return ok && len(literal.Elts) == 0 || a.Constant(declaration.Value) != nil ||
		a.CallTo(declaration.Value, "make") != nil
}

func (a *Analysis) isEmbedded(id *ast.Ident) bool {
	docs := []*ast.CommentGroup{
		index.Enclosing[*ast.ValueSpec](a.Index, id).Doc, index.Enclosing[*ast.GenDecl](a.Index, id).Doc,
	}
	return slices.ContainsFunc(docs, func(doc *ast.CommentGroup) bool {
		return doc != nil && slices.ContainsFunc(doc.List, func(c *ast.Comment) bool {
			return strings.HasPrefix(c.Text, "//go:embed ")
		})
	})
}

// isOwnMemo reports whether a package's variable is a map in which fn alone keeps its earlier answers.
// A map of numbers or flags may as well count attempts.
func (a *Analysis) isOwnMemo(v *types.Var, fn *index.Func) bool {
	memo, ok := v.Type().Underlying().(*types.Map)
	if !ok || a.IsAPI(v) {
		return false
	}
	_, counts := memo.Elem().Underlying().(*types.Basic)
	return !counts && !slices.ContainsFunc(a.Uses(v), func(use *ast.Ident) bool { return !index.Contains(fn.Node, use) })
}
