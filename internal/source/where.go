package source

import (
	"fmt"
	"go/ast"
	"path/filepath"
)

// Where gives n's place in a short form for messages, such as "server/main.go:41".
func Where(prog Program, n ast.Node) string {
	position := prog.FileSet().PositionFor(n.Pos(), false)
	dir, name := filepath.Split(position.Filename)
	if file := prog.FileAt(n.Pos()); file != nil && filepath.Base(file.Pkg.Types.Path()) == filepath.Base(dir) {
		name = filepath.Base(dir) + "/" + name
	}
	return fmt.Sprintf("%s:%d", name, position.Line)
}
