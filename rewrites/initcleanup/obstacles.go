package initcleanup

import (
	"fmt"
	"go/ast"
	"go/types"
	"slices"

	"github.com/fixlife/fixlife/internal/analysis/index"
	"github.com/fixlife/fixlife/internal/analysis/resources"
	edit "github.com/fixlife/fixlife/internal/ast"
	"github.com/fixlife/fixlife/internal/rule"
)

// obstacle says why the leak needs a person, or returns "".
func obstacle(p *rule.Pass, leak *resources.Leak) string {
	if leak.Stop == nil || !leak.Stop.Exported() && leak.Stop.Pkg() != p.File.Pkg.Types {
		return fmt.Sprintf("%s has no method that stops its %s; add one, and call it before each error return", typeName(leak.Type), leak.What)
	}
	if leak.Stop.Signature().Params().Len() > 0 {
		return fmt.Sprintf("%s takes arguments; choose them, and call it before each error return", leak.Stop.Name())
	}
	if field := p.Unready(leak); field != nil {
		return fmt.Sprintf("%s could hang or crash this early, since it relies on %s (%s); make it safe to call, then call it before each error return",
			leak.Stop.Name(), p.Text(field), p.Where(field))
	}
	if leak.Reader != nil {
		return fmt.Sprintf("a goroutine reads its channel (%s) and would not end quietly once that is closed; make it return then, and stop the %s before each error return",
			p.Where(leak.Reader), leak.What)
	}
	if isOptional(p, leak) && hidesNil(p, leak) {
		return fmt.Sprintf("the %s may be a nil pointer inside an interface, which a nil test would miss; keep it in a variable of its own type, and stop it before each error return", leak.What)
	}
	for _, failure := range leak.Failures {
		if reason := obstacleAt(p, leak, failure); reason != "" {
			return reason
		}
	}
	return ""
}

func obstacleAt(p *rule.Pass, leak *resources.Leak, failure resources.Failure) string {
	at := p.Where(failure.Return)
	if lock := p.LockTakenByStop(leak, failure.Return); lock != nil {
		return fmt.Sprintf("%s takes the lock that is held at %s (%s); stop the %s once that is released", leak.Stop.Name(), at, p.Text(lock), leak.What)
	}
	if _, labelled := p.Parent(failure.Return).(*ast.LabeledStmt); labelled {
		return fmt.Sprintf("jumps lead to the return at %s; stop the %s on those that follow its start", at, leak.What)
	}
	if failure.Earlier && !canStopAll(p, leak, failure.Return) {
		return fmt.Sprintf("at %s, what earlier passes of the loop started is in no plain list of its own; collect it in one, and stop each", at)
	}
	if !failure.Current {
		return ""
	}
	switch {
	case !isVisible(p, leak.Local, failure.Return):
		return fmt.Sprintf("no variable names the %s at %s; keep it in one, and stop it there", leak.What, at)
	case failure.Stopped:
		return fmt.Sprintf("some ways to %s have stopped it already, and a second %s may panic; stop it on the others", at, leak.Stop.Name())
	case failure.Failed || !p.Dominates(leak.Start, failure.Return) && !isNilUntilStarted(p, leak):
		return fmt.Sprintf("some ways to %s have not started it; stop it on those that have", at)
	case slices.ContainsFunc(failure.Return.Results, func(e ast.Expr) bool { return p.Mentions(e, leak.Local) && len(leak.Fields) == 0 }):
		return fmt.Sprintf("the return at %s still uses %s; build the error first, then stop it", at, leak.Name())
	}
	return ""
}

func isVisible(p *rule.Pass, v *types.Var, at ast.Node) bool {
	return v != nil && edit.Lookup(p.File, at.Pos(), v.Name()) == v
}

// isNilUntilStarted reports whether the leak's variable holds either nil or something that this function started.
func isNilUntilStarted(p *rule.Pass, leak *resources.Leak) bool {
	if !canBeNil(leak.Type) || len(leak.Fields) > 0 || index.IsParameter(leak.Local) || leak.Launched {
		return false
	}
	leaks := p.Leaks(p.FuncOf(leak.Start))
	return !slices.ContainsFunc(p.Assignments(leak.Local), func(a index.Assignment) bool {
		_, declares := a.Node.(*ast.ValueSpec)
		starts := slices.ContainsFunc(leaks, func(other *resources.Leak) bool { return a.Value == other.Start && other.Stop == leak.Stop })
		return !starts && (!declares || a.Value != nil)
	})
}

// canStopAll reports whether the leak's list starts empty and gets nothing but what the start makes, once each.
func canStopAll(p *rule.Pass, leak *resources.Leak, at ast.Node) bool {
	if !isVisible(p, leak.List, at) {
		return false
	}
	elements, ok := leak.List.Type().Underlying().(interface{ Elem() types.Type })
	if !ok || index.Method(elements.Elem(), leak.Stop.Name()) == nil {
		return false
	}
	_, isMap := elements.(*types.Map)
	additions := 0
	for _, use := range p.Uses(leak.List) {
		if index, ok := p.Parent(use).(*ast.IndexExpr); ok && index.X == use {
			if assign, ok := p.Parent(index).(*ast.AssignStmt); ok && slices.Contains(assign.Lhs, ast.Expr(index)) {
				if additions++; !isMap || len(assign.Lhs) > 1 {
					return false
				}
			}
		}
	}
	for _, a := range p.Assignments(leak.List) {
		if call := p.CallTo(a.Value, "append"); call != nil && len(call.Args) == 2 && p.LocalOf(call.Args[0]) == leak.List {
			additions++
		} else if !isEmpty(p, a, isMap) {
			return false
		}
	}
	return additions == 1
}

func isEmpty(p *rule.Pass, a index.Assignment, isMap bool) bool {
	if call := p.CallTo(a.Value, "make"); call != nil {
		return isMap || p.Constant(call.Args[1]) != nil && p.Constant(call.Args[1]).String() == "0"
	}
	if literal, ok := a.Value.(*ast.CompositeLit); ok {
		return len(literal.Elts) == 0
	}
	_, declares := a.Node.(*ast.ValueSpec)
	return declares && a.Value == nil
}
