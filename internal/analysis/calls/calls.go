// Package calls is the call graph: who calls a function, what a call runs, whether
// those lists are complete, and whether a goroutine or a closure is over when its function returns.
package calls

import (
	"go/ast"
	"go/types"
	"slices"
	"strings"

	"github.com/fixlife/fixlife/internal/analysis/control"
	"github.com/fixlife/fixlife/internal/analysis/index"
)

// Control names the analysis below, for control.Walk and its like.
type Control = control.Analysis

// An Analysis adds the call graph to control flow.
type Analysis struct{ *Control }

// Callers are the places that name a function, tests aside.
type Callers struct {
	Calls []*ast.CallExpr
	// Values are the places where it is used as a value, to be called who knows where.
	Values []ast.Expr
}

// Callers returns the direct callers of a declared function, or of a literal
// that is called at once or through a local.
func (a *Analysis) Callers(fn *index.Func) Callers {
	return index.Memo(a.Index, "callers", fn, func() (callers Callers) {
		var references []ast.Expr
		var uses []*ast.Ident
		if fn.Obj != nil {
			uses = a.Uses(fn.Obj)
		} else if holder := a.LocalOf(a.AssignedTo(fn.Node.(*ast.FuncLit), 0)); holder != nil &&
			holder.Kind() == types.LocalVar {
			uses = a.Uses(holder)
		} else {
			references = append(references, fn.Node.(*ast.FuncLit))
		}
		for _, use := range uses {
			if !a.IsTarget(use) {
				references = append(references, a.Whole(use))
			}
		}
		for _, reference := range references {
			if call := a.CallOf(reference); call != nil {
				callers.Calls = append(callers.Calls, call)
			} else {
				callers.Values = append(callers.Values, reference)
			}
		}
		return callers
	})
}

// CallersKnown answers whether Callers(fn).Calls is every way that fn can run, tests aside.
// That the runtime calls main and init does not count.
func (a *Analysis) CallersKnown(fn *index.Func) index.Answer {
	if values := a.Callers(fn).Values; len(values) > 0 {
		return index.Undecided(values[0], "%s is used as a value", a.Describe(fn))
	}
	return a.NamedCallersKnown(fn)
}

// NamedCallersKnown is CallersKnown, with no regard to the uses of fn as a value that Callers lists.
func (a *Analysis) NamedCallersKnown(fn *index.Func) index.Answer {
	if fn.Obj == nil {
		return index.Proved()
	}
	if named := a.UsesKnown(fn.Obj); !named.Holds() {
		return named
	}
	if directive := LinkDirective(fn); directive != "" {
		return index.Undecided(fn.Node, "%s has a %s directive", a.Describe(fn), directive)
	}
	if iface := a.Satisfies(fn.Obj); iface != "" {
		return index.Undecided(nil, "%s can be called through %s", a.Describe(fn), iface)
	}
	return index.Proved()
}

// Describe names a function for a message.
func (a *Analysis) Describe(fn *index.Func) string {
	if fn.Decl == nil {
		return "the function literal"
	}
	return a.FuncName(fn.Decl)
}

// LinkDirective returns the directive through which code that is not Go, or not in sight, calls a function; or "".
func LinkDirective(fn *index.Func) string {
	if fn.Decl != nil && fn.Decl.Doc != nil {
		for _, comment := range fn.Decl.Doc.List {
			word, _, _ := strings.Cut(comment.Text, " ")
			if slices.Contains([]string{"//export", "//go:linkname", "//go:wasmexport"}, word) {
				return word
			}
		}
	}
	return ""
}

// A Frame is a call that an analysis has gone into. Outer is the one that it was made in, or nil.
type Frame struct {
	Call   *ast.CallExpr
	Callee *index.Func
	Outer  *Frame
}

// Entered reports whether fn is on the stack. f may be nil.
func (f *Frame) Entered(fn *index.Func) bool {
	return f != nil && (f.Callee == fn || f.Outer.Entered(fn))
}

// Depth counts the calls on the stack. f may be nil.
func (f *Frame) Depth() int {
	if f == nil {
		return 0
	}
	return f.Outer.Depth() + 1
}

// Site returns the outermost call on the stack or, if there is none, n.
func (f *Frame) Site(n ast.Node) ast.Node {
	if f == nil {
		return n
	}
	return f.Outer.Site(f.Call)
}
