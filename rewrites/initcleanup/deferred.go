package initcleanup

import (
	"fmt"
	"go/ast"
	"go/types"
	"slices"

	"github.com/fixlife/fixlife/internal/analysis/index"
	"github.com/fixlife/fixlife/internal/analysis/resources"
	edit "github.com/fixlife/fixlife/internal/ast"
	"github.com/fixlife/fixlife/internal/refactor"
	"github.com/fixlife/fixlife/internal/rule"
)

// maxRepeats is how often a line may be written before it is better said once.
const maxRepeats = 2

// deferUnlessDone stops, in one deferred function each, the values that many returns abandon, and lists those:
//
//	succeeded := false
//	defer func() {
//		if !succeeded {
//			w.Stop()
//		}
//	}()
//
// A deferred stop runs after those at the return, so it takes only a run of values from the first on.
func deferUnlessDone(p *rule.Pass, fix *rule.Fix, verdicts []*verdict) (guarded []*verdict) {
	var keeps []ast.Node
	for _, v := range verdicts {
		if !v.safe.Holds() {
			continue
		}
		more := slices.Clone(keeps)
		for _, exit := range p.ReturnsAfter(v.Resource) {
			if !exitsAt(v.Leak, exit.Node) && !slices.Contains(more, exit.Node) {
				more = append(more, exit.Node)
			}
		}
		if !canDefer(p, v, verdicts) || !canMark(more, append(slices.Clone(guarded), v)) {
			break
		}
		keeps, guarded = more, append(guarded, v)
	}
	if len(guarded) == 0 {
		return nil
	}
	fn := guarded[0].Func
	var failed, declaration string
	if err := namedError(p, guarded, keeps); err != nil {
		failed = err.Name() + " != nil"
	} else {
		flag := fix.Fresh(fn.Node, "succeeded", "started")
		failed, declaration = "!"+flag, flag+" := false\n"
		for _, stmt := range keeps {
			if p.IsImplicit(stmt) {
				fix.Append(fn.Body, flag+" = true")
			} else {
				fix.InsertBefore(stmt, flag+" = true")
			}
		}
	}
	for _, v := range guarded {
		point := p.DeferPoint(v.Resource)
		if declaration != "" && p.Parent(point) != fn.Body {
			fix.InsertBefore(outermost(p, point), declaration)
			declaration = ""
		}
		optional, _ := p.Nilness(v.Resource)
		test := failed
		if optional {
			test += " && " + v.Place.String() + " != nil"
		}
		code := refactor.StopCode(v.Resource, v.Place.String(), false, false)
		fix.InsertAfter(point, fmt.Sprintf("%sdefer func() {\nif %s {\n%s\n}\n}()", declaration, test, code))
		declaration = ""
	}
	return guarded
}

func canDefer(p *rule.Pass, v *verdict, all []*verdict) bool {
	point := p.DeferPoint(v.Resource)
	if v.local != nil || len(v.Exits) <= maxRepeats || point == nil {
		return false
	}
	// A return sets a named result before deferred code runs, most often to nil.
	return v.Func.ResultIndex(v.Place.Root) < 0 &&
		p.CanWriteStop(v.Resource, resources.Exit{Node: point, After: true, Current: true}).Holds() &&
		!slices.ContainsFunc(v.Exits, func(exit resources.Exit) bool { return exit.Earlier }) &&
		!slices.ContainsFunc(all, func(other *verdict) bool { return other != v && other.Place == v.Place }) &&
		!slices.ContainsFunc(v.Uses, func(u resources.Use) bool { return p.Stops(v.Resource, u) && !v.IsLaunch(u.At) }) &&
		!index.Some(index.OwnIn[*ast.LabeledStmt](v.Func), func(*ast.LabeledStmt) bool { return true })
}

// canMark reports whether the returns that keep the values are few, and abandon none of them.
func canMark(keeps []ast.Node, guarded []*verdict) bool {
	return len(keeps) > 0 && len(keeps) <= maxRepeats && !slices.ContainsFunc(keeps, func(stmt ast.Node) bool {
		return slices.ContainsFunc(guarded, func(v *verdict) bool { return exitsAt(v.Leak, stmt) })
	})
}

// namedError returns the function's named error, if that is set at just the returns which abandon the values; or nil.
func namedError(p *rule.Pass, guarded []*verdict, keeps []ast.Node) *types.Var {
	fn := guarded[0].Func
	if !fn.ReturnsError() {
		return nil
	}
	last := fn.Sig.Results().Len() - 1
	err := fn.Sig.Results().At(last)
	if err.Name() == "" || err.Name() == "_" || p.IsVolatile(err) ||
		slices.ContainsFunc(p.Assignments(err), func(each index.Assignment) bool { return p.FuncOf(each.Node) != fn }) ||
		slices.ContainsFunc(keeps, func(stmt ast.Node) bool {
			return !p.IsNil(p.ReturnedAt(fn, stmt.(*ast.ReturnStmt), last))
		}) {
		return nil
	}
	for _, v := range guarded {
		if edit.Lookup(p.File, p.DeferPoint(v.Resource).End(), err.Name()) != err {
			return nil
		}
	}
	return err
}

// outermost returns the statement of the function's body that holds stmt.
func outermost(p *rule.Pass, stmt ast.Stmt) (top ast.Node) {
	for parent, child := range p.Ancestors(stmt) {
		if top = child; parent == p.FuncOf(stmt).Body {
			break
		}
	}
	return top
}
