// Package loopvarescape gives each iteration its own copy of a loop variable that outlives it.
//
// Before:
//
//	for _, pod := range pods {
//		c.evictLater(&pod)
//	}
//
// After:
//
//	for _, pod := range pods {
//		pod := pod
//		c.evictLater(&pod)
//	}
//
// Preconditions:
//   - the file's language version is below Go 1.22;
//   - a reference to the variable outlives its iteration;
//   - the body of a three-clause loop does not change the variable, since the loop would not see that;
//   - the body does not declare the name itself, and the variable holds no lock.
package loopvarescape

import (
	_ "embed"
	"fmt"
	"go/ast"
	"go/token"
	"go/types"
	"slices"
	"strings"

	"github.com/fixlife/fixlife/internal/analysis/index"
	"github.com/fixlife/fixlife/internal/analysis/values"
	"github.com/fixlife/fixlife/internal/rule"
)

//go:embed doc.md
var doc string

// Rule is loopvar-escape.
var Rule = &rule.Rule{
	Name:      "loopvar-escape",
	Summary:   "a loop variable's address, or a closure over it, outlives its iteration (before Go 1.22)",
	Doc:       doc,
	Candidate: rule.Mentions(`for\b`, `:=`),
	BelowGo:   "go1.22",
	Run:       run,
}

func run(p *rule.Pass) {
	for loop := range index.Each[ast.Stmt](p.Index, p.File.Syntax) {
		if index.LoopBody(loop) != nil && p.FuncOf(loop) != nil {
			check(p, loop)
		}
	}
}

// check makes one finding for a loop, however many of its variables escape.
func check(p *rule.Pass, loop ast.Stmt) {
	var finding rule.Finding
	var copies []string
	fix := p.NewFix()
	for _, v := range shared(p, loop) {
		escape := p.EscapeOf(v, loop)
		if escape.Reference == nil {
			continue
		}
		if len(escape.Path) == 0 {
			p.Note(escape.Reference, explainSafe(v, escape))
			continue
		}
		if finding.Node == nil {
			finding = describe(v, escape)
		}
		requireCopyable(p, fix, loop, v)
		copies = append(copies, v.Name()+" := "+v.Name())
	}
	if finding.Node == nil {
		return
	}
	finding.Fix = fix
	fix.Prepend(index.LoopBody(loop), strings.Join(copies, "\n"))
	finding.Plan = "start each iteration with " + strings.Join(copies, " and ")
	p.Report(finding)
}

// shared lists the variables that a loop declares once and changes between iterations.
func shared(p *rule.Pass, loop ast.Stmt) []*types.Var {
	var names []ast.Expr
	switch loop := loop.(type) {
	case *ast.RangeStmt:
		if loop.Tok == token.DEFINE {
			names = []ast.Expr{loop.Key, loop.Value}
		}
	case *ast.ForStmt:
		if init, ok := loop.Init.(*ast.AssignStmt); ok && init.Tok == token.DEFINE {
			names = slices.DeleteFunc(slices.Clone(init.Lhs), func(name ast.Expr) bool {
				return !changes(p, p.VarOf(name))
			})
		}
	}
	var variables []*types.Var
	for _, name := range names {
		if v := p.VarOf(name); v != nil && v.Name() != "_" {
			variables = append(variables, v)
		}
	}
	return variables
}

// changes reports whether a three-clause loop may give v another value. A limit
// or a pointer to an iterator stays as it is, and every iteration can share it.
func changes(p *rule.Pass, v *types.Var) bool {
	if v == nil {
		return false
	}
	switch v.Type().Underlying().(type) {
	case *types.Struct, *types.Array:
		return true
	}
	return len(p.Assignments(v)) > 1 || index.Named(v.Type()) != nil && hasPointerMethods(v.Type())
}

func hasPointerMethods(t types.Type) bool {
	return types.NewMethodSet(types.NewPointer(t)).Len() > types.NewMethodSet(t).Len()
}

func describe(v *types.Var, escape values.Escape) rule.Finding {
	finding := rule.Finding{
		Node: escape.Reference,
		Message: fmt.Sprintf("every iteration shares %s, and this reference to it %s, where it sees the values of later iterations",
			v.Name(), escape.Fate),
	}
	for _, hop := range escape.Path {
		finding.Trace = append(finding.Trace, rule.Step(hop))
	}
	return finding
}

func explainSafe(v *types.Var, escape values.Escape) string {
	why := "nothing keeps it"
	if len(escape.Harmless) > 0 {
		why = strings.Join(escape.Harmless, "; ")
	}
	return fmt.Sprintf("the reference to %s does not outlive its iteration: %s", v.Name(), why)
}

// requireCopyable refuses the fix unless v can simply be copied at the top of the body.
func requireCopyable(p *rule.Pass, fix *rule.Fix, loop ast.Stmt, v *types.Var) {
	if _, threeClause := loop.(*ast.ForStmt); threeClause {
		fix.Require(p.LeavesUnchanged(index.LoopBody(loop), v),
			"the loop would not see a change to a copy, so copy it just where it is handed on")
	}
	if other := p.File.Pkg.Info.Scopes[index.LoopBody(loop)].Lookup(v.Name()); other != nil {
		fix.Require(index.Refuted(p.Declaration(other), "the body declares another %s further down", v.Name()),
			"rename that one, then copy "+v.Name()+" at the top")
	}
	if holdsLock(v.Type()) {
		fix.Refuse(v.Name() + " holds a lock, which must not be copied; loop over indexes or pointers instead")
	}
}

// holdsLock is go vet's test for a value that must not be copied.
func holdsLock(t types.Type) bool {
	switch u := t.Underlying().(type) {
	case *types.Array:
		return holdsLock(u.Elem())
	case *types.Struct:
		if index.Method(t, "Unlock") != nil && types.NewMethodSet(t).Lookup(nil, "Unlock") == nil {
			return true
		}
		return index.Some(u.Fields(), func(field *types.Var) bool { return holdsLock(field.Type()) })
	}
	return false
}
