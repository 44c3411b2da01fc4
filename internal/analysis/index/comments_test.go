package index_test

import (
	"go/ast"
	"slices"
	"testing"

	"github.com/fixlife/fixlife/internal/analysis/analysistest"
	"github.com/fixlife/fixlife/internal/analysis/index"
)

func TestComments(t *testing.T) {
	c := analysistest.Load(t, `func f() {
	// above
	print(0)

	// apart

	print(1)
	print(2) // beside
}`)
	list := c.Func("f").Body.List
	for i, want := range []string{"above\n", "", "beside\n"} {
		if got := c.CommentOn(list[i]).Text(); got != want {
			t.Errorf("statement %d: got %q, want %q", i, got, want)
		}
	}
	if !c.HasComment(list[0].End(), list[1].Pos()) || c.HasComment(list[1].Pos(), list[2].End()) {
		t.Error("only the first two statements have a comment between them")
	}
	mixed := []ast.Stmt{list[2], list[0], list[1]}
	if index.InSourceOrder(c.Index, mixed); !slices.Equal(mixed, list) {
		t.Error("the statements are not in order")
	}
}
