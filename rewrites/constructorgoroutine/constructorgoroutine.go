// Package constructorgoroutine gives an end to goroutines that constructors start.
package constructorgoroutine

import (
	_ "embed"
	"go/ast"
	"go/types"
	"regexp"
	"slices"

	"github.com/fixlife/fixlife/internal/analysis/index"
	"github.com/fixlife/fixlife/internal/rule"
)

//go:embed doc.md
var doc string

// Rule rewrites
//
//	func New() *T { t := &T{}; go func() { for { t.sweep(); time.Sleep(d) } }(); return t }
//
// so that the loop runs, in order of preference, inside T's Run under
// wait.UntilWithContext, on the constructor's own context, or on one that is
// threaded into the constructor.
var Rule = &rule.Rule{
	Name:    "constructor-goroutine",
	Summary: "a constructor starts a goroutine that nothing can stop",
	Doc:     doc,
	Candidate: func(text []byte, _ rule.Options) bool {
		return rule.Contains(text, "\tgo ", " go ", ";go ", "{go ", "\ngo ") && goStatement.Match(text)
	},
	Run: run,
}

var goStatement = regexp.MustCompile(`go\s+(func\b|/[/*]|\(|[\pL_][\pL\pN_.\s]*[(\[/])`)

// A checker is the rule's run over one file.
type checker struct{ *rule.Pass }

func run(pass *rule.Pass) {
	c := checker{pass}
	for stmt := range index.Each[*ast.GoStmt](c.Index, c.File.Syntax) {
		if constructor := c.FuncOf(stmt); constructor != nil && index.Memo(c.Index, "is constructor", constructor, func() bool { return c.isConstructor(constructor) }) {
			if g := c.endless(constructor, stmt); g != nil {
				c.Report(c.check(g))
			}
		}
	}
}

func (c checker) check(g *goroutine) rule.Finding {
	finding := rule.Finding{
		Node:    g.stmt,
		Message: "nothing can stop this goroutine, so each call of " + g.constructor.Obj.Name() + " leaks it and all that it refers to",
	}
	if finding.Reason = c.obstacle(g); finding.Reason != "" {
		return finding
	}
	finding.Fix = c.NewFix()
	plan, whyNot := c.moveIntoRun(finding.Fix, g)
	if plan != "" && finding.Fix.Err() == nil {
		finding.Plan = plan
		return finding
	}
	if err := finding.Fix.Err(); err != nil {
		whyNot = err.Error()
	}
	finding.Fix = c.NewFix()
	finding.Plan = c.stopInPlace(finding.Fix, g)
	if err := finding.Fix.Err(); err != nil && whyNot != "" {
		finding.Fix, finding.Reason = nil, err.Error()+" (it cannot move into Run: "+whyNot+")"
	}
	return finding
}

var constructorName = regexp.MustCompile(`^([Mm]ust)?[Nn]ew([^a-z]|$)`)

// isConstructor reports whether fn is named as one, or returns an object that it builds.
func (c checker) isConstructor(fn *index.Func) bool {
	if fn.Decl == nil || fn.Sig.Results().Len() == 0 {
		return false
	}
	return constructorName.MatchString(fn.Obj.Name()) || index.Some(index.Own[*ast.ReturnStmt](fn.Body), func(ret *ast.ReturnStmt) bool {
		return slices.ContainsFunc(ret.Results, func(result ast.Expr) bool {
			named := index.Named(c.TypeOf(result))
			if named == nil || index.IsError(named) || c.Declaration(named.Obj()) == nil {
				return false
			}
			_, isStruct := named.Underlying().(*types.Struct)
			v := c.LocalOf(index.Unaddress(result))
			return (isStruct || types.IsInterface(named)) && (c.creation(result) != nil || v != nil && !index.IsParameter(v))
		})
	})
}

// creation returns the composite literal or new(T) that e is known to be, or to point to, or nil.
func (c checker) creation(e ast.Expr) ast.Expr {
	e = index.Unaddress(e)
	if v := c.LocalOf(e); v != nil {
		values := slices.DeleteFunc(slices.Clone(c.Assignments(v)), func(a index.Assignment) bool { return a.Value == nil })
		if len(values) != 1 || index.IsParameter(v) {
			return nil
		}
		e = index.Unaddress(values[0].Value)
	}
	if _, isLiteral := e.(*ast.CompositeLit); isLiteral || c.CallTo(e, "new") != nil {
		return e
	}
	return nil
}
