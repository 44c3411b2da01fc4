package missingstop

import (
	"fmt"
	"go/ast"

	"github.com/fixlife/fixlife/internal/analysis/control"
	"github.com/fixlife/fixlife/internal/analysis/index"
	"github.com/fixlife/fixlife/internal/analysis/resources"
	"github.com/fixlife/fixlife/internal/refactor"
	"github.com/fixlife/fixlife/internal/rule"
)

// checkFields reports the fields that a type's Stop forgets.
func checkFields(p *rule.Pass, fn *index.Func) {
	for _, part := range p.ForgottenParts(fn) {
		name := index.Path{Root: fn.Sig.Recv()}.Select(part.Field).String()
		call := part.StopText(name)
		fix, beside := p.NewFix(), besideSibling(p, part)
		if beside == nil {
			fix.Refuse(fmt.Sprintf("%s stops its other parts only on some conditions; add %s where it belongs",
				fn.Obj.Name(), call))
		} else if fix.Require(p.CanStopPart(part), "add "+call+" once that is safe") {
			code := refactor.StopCode(part.Resource, name, false, p.PartMayBeNil(part))
			if index.Some(index.Own[*ast.ReturnStmt](beside), func(*ast.ReturnStmt) bool { return true }) {
				fix.InsertBefore(beside, code)
			} else {
				fix.InsertAfter(beside, code)
			}
		}
		p.Report(rule.Finding{
			Node: fn.Decl.Name, Fix: fix, Plan: "add " + call,
			Message: fmt.Sprintf("%s stops %s, but nothing stops the %s in %s", fn.Obj.Name(),
				p.StoppedField(fn, part.Sibling).Name(), part.What, name),
			Trace: []rule.Step{{Node: part.Start, Text: "it starts here"}},
		})
	}
}

// besideSibling returns the statement that stops the sibling, with any test of that sibling alone; or nil.
func besideSibling(p *rule.Pass, part *resources.Part) ast.Stmt {
	stmt, sibling := p.Statement(part.Sibling), p.StoppedField(part.Owner, part.Sibling)
	if outer, ok := p.Parent(p.Parent(stmt)).(*ast.IfStmt); ok && p.Mentions(outer.Cond, sibling) {
		stmt = p.Statement(outer)
	}
	around := p.FuncOf(stmt)
	once, _ := p.Parent(around.Node).(*ast.CallExpr)
	if p.Parent(stmt) != around.Body || p.HowRun(part.Sibling) == control.InGoroutine ||
		around != part.Owner && (once == nil || p.CalleeName(once) != "sync.Once.Do") {
		return nil
	}
	return stmt
}
