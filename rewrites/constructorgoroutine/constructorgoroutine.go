// Package constructorgoroutine gives an end to goroutines that constructors start.
package constructorgoroutine

import (
	_ "embed"
	"fmt"
	"go/ast"
	"go/types"
	"regexp"
	"slices"

	"github.com/fixlife/fixlife/internal/analysis/index"
	"github.com/fixlife/fixlife/internal/analysis/library"
	"github.com/fixlife/fixlife/internal/analysis/proofs"
	"github.com/fixlife/fixlife/internal/rule"
)

//go:embed doc.md
var doc string

// Rule rewrites
//
//	func New() *T { t := &T{}; go func() { for { t.sweep(); time.Sleep(d) } }(); return t }
//	func (t *T) Run(ctx context.Context) { <-ctx.Done() }
//
// to
//
//	func New() *T { t := &T{}; return t }
//	func (t *T) Run(ctx context.Context) { go wait.UntilWithContext(ctx, t.sweep, d); <-ctx.Done() }
//
// or else ends the loop where it is, on the constructor's own signal or on a context that is threaded in.
//
// Either way the goroutine ends earlier, so nothing may wait for it or need it once the signal has ended,
// and it must have a wait at which it can leave. The move also starts it later, so every user must
// call Run, once, before anything needs the goroutine, and for as long as the object is used.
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

// A goroutine is an endless one that a constructor starts, itself or through a helper.
type goroutine struct {
	*proofs.Goroutine

	constructor *index.Func
}

func run(pass *rule.Pass) {
	c := checker{pass}
	for stmt := range index.Each[*ast.GoStmt](c.Index, c.File.Syntax) {
		constructor := c.constructorOf(c.FuncOf(stmt), maxHelpers)
		if constructor != nil && c.EndlessGoroutine(stmt) != nil {
			c.Report(c.check(&goroutine{c.EndlessGoroutine(stmt), constructor}))
		}
	}
}

func (c checker) check(g *goroutine) rule.Finding {
	finding := rule.Finding{
		Node:    g.Stmt,
		Message: "nothing can stop this goroutine, so each call of " + g.constructor.Obj.Name() + " leaks it and all that it refers to",
		Fix:     c.NewFix(),
	}
	if !finding.Fix.Require(c.GoroutineMayEnd(g.Goroutine), "") || !finding.Fix.Require(c.canLeave(g), "") {
		return finding
	}
	var cannotMove error
	if o := c.ownerOf(g); o != nil {
		if finding.Plan = c.moveIntoRun(finding.Fix, g, o); finding.Fix.Err() == nil {
			return finding
		}
		cannotMove, finding.Fix = finding.Fix.Err(), c.NewFix()
	}
	finding.Plan = c.stopInPlace(finding.Fix, g)
	if err := finding.Fix.Err(); err != nil && cannotMove != nil {
		finding.Fix, finding.Reason = nil, fmt.Sprintf("%v (it cannot move into Run: %v)", err, cannotMove)
	}
	return finding
}

// maxHelpers is how many calls may lie between a constructor and its go statement.
const maxHelpers = 3

// constructorOf returns fn if it is a constructor, or else one that calls it, if it is an unexported
// helper that nothing but constructors calls. Otherwise it returns nil. fn may be nil.
func (c checker) constructorOf(fn *index.Func, helpers int) (constructor *index.Func) {
	switch {
	case fn == nil || fn.Decl == nil:
		return nil
	case index.Memo(c.Index, "is constructor", fn, func() bool { return c.isConstructor(fn) }):
		return fn
	case helpers == 0 || fn.Obj.Exported() || len(c.Callers(fn).Values) > 0:
		return nil
	}
	for _, call := range slices.Backward(c.Callers(fn).Calls) {
		if constructor = c.constructorOf(c.FuncOf(call), helpers-1); constructor == nil {
			return nil
		}
	}
	return constructor
}

// isConstructor reports whether fn is named as one, or returns an object that it builds.
func (c checker) isConstructor(fn *index.Func) bool {
	if fn.Decl == nil || fn.Sig.Results().Len() == 0 {
		return false
	}
	return library.IsConstructorName(fn.Obj.Name()) || index.Some(index.Own[*ast.ReturnStmt](fn.Body), func(ret *ast.ReturnStmt) bool {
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
