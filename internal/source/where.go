package source

import (
	"fmt"
	"go/ast"
)

// Where gives n's place for a message, such as "cmd/server/main.go:41".
func Where(prog Program, n ast.Node) string {
	position := prog.FileSet().PositionFor(n.Pos(), false)
	return fmt.Sprintf("%s:%d", prog.FileName(position.Filename), position.Line)
}
