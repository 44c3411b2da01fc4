package sleepcontext

import (
	"fmt"
	"go/ast"
	"go/types"
	"slices"
	"strings"

	"github.com/fixlife/fixlife/internal/analysis/contexts"
	"github.com/fixlife/fixlife/internal/analysis/index"
)

// abandonedOnReturn says what the function holds at the sleep and only hands on later, or returns "".
func (s *site) abandonedOnReturn(choice contexts.Choice) string {
	const reason = "leaving here would abandon what %s gave at %s; stop that in a select's case for cancellation"
	if start := s.RunningAt(s.sleep, choice.Var); start != nil {
		return fmt.Sprintf(reason, firstLine(s.Text(start.Fun)), s.Where(start))
	}
	handedOn := index.Memo(s.Index, "closers handed on", s.fn, func() []*ast.Ident {
		return slices.DeleteFunc(slices.Collect(index.Own[*ast.Ident](s.fn.Body)), func(id *ast.Ident) bool {
			v := s.LocalOf(id)
			return v == nil || !s.isHandedOn(id) || !needsClosing(v.Type()) || !index.DeclaredIn(v, s.fn.Body)
		})
	})
	for _, id := range handedOn {
		v := s.LocalOf(id)
		definition, _ := s.Definition(v)
		made, ok := definition.Value.(*ast.CallExpr)
		if ok && id.Pos() > s.sleep.Pos() && !index.Contains(s.loop, made) && s.Dominates(made, s.sleep) && !s.isDeferredBefore(v) {
			return fmt.Sprintf(reason, firstLine(s.Text(made.Fun)), s.Where(made))
		}
	}
	return ""
}

// isHandedOn reports whether a variable is returned or stored here.
func (s *site) isHandedOn(id *ast.Ident) bool {
	switch s.Parent(id).(type) {
	case *ast.ReturnStmt, *ast.KeyValueExpr, *ast.CompositeLit:
		return true
	}
	return s.AssignedTo(id, 0) != nil
}

func needsClosing(t types.Type) bool {
	return strings.HasPrefix(index.TypeName(t), "context.Cancel") || index.Method(t, "Close") != nil
}

func (s *site) isDeferredBefore(v *types.Var) bool {
	return slices.ContainsFunc(s.Uses(v), func(use *ast.Ident) bool { return use.Pos() < s.sleep.Pos() && s.isDeferred(use) })
}
