package index_test

import (
	"go/ast"
	"testing"

	"github.com/fixlife/fixlife/internal/analysis/analysistest"
)

func TestAccessPaths(t *testing.T) {
	c := analysistest.Load(t, `
type base struct{ ctx context.Context; sync.Mutex }
type server struct{ *base; conns []struct{ id int }; n int }
func (s *server) f(other func() *server) {
	_ = /*promoted*/ s.ctx
	_ = /*spelled*/ (*s).base.ctx
	_ = /*element*/ s.conns[0].id
	_ = /*call*/ other().ctx
	b, n := s.base, s.n
	_, _ = /*alias*/ b.ctx, /*copy*/ n
	/*lock*/ s.Lock()
}`)
	for mark, want := range map[string]string{
		"promoted": "s.base.ctx", "spelled": "s.base.ctx", "element": "s.conns[].id", "call": "", "alias": "s.base.ctx", "copy": "n",
	} {
		if got := c.Unalias(c.PathOf(analysistest.Marked[ast.Expr](c, mark))).String(); got != want {
			t.Errorf("%s: got %q, want %q", mark, got, want)
		}
	}
	lock := c.ReceiverPath(analysistest.Marked[*ast.CallExpr](c, "lock"))
	if lock.String() != "s.base.Mutex" || lock.Last().Name() != "Mutex" {
		t.Errorf("the lock is %v, which ends in %v", lock, lock.Last())
	}
	if element := analysistest.Marked[ast.Expr](c, "element"); c.Same(element, element) {
		t.Error("an element names no one place")
	}
}
