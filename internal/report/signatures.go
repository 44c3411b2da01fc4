package report

import (
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"strings"

	"github.com/fixlife/fixlife/internal/engine"
)

// A signatureChange is a function whose callers must change with it.
type signatureChange struct{ path, before, after string }

func changedSignatures(edits []engine.Edit) (changes []signatureChange) {
	for _, e := range edits {
		_, before := signaturesIn(e.Before)
		names, after := signaturesIn(e.After)
		for _, name := range names {
			if was, existed := before[name]; existed && was != after[name] {
				changes = append(changes, signatureChange{e.Path, name + was, name + after[name]})
			}
		}
	}
	return changes
}

// signaturesIn lists a file's functions in order, with the parameters and results of each.
func signaturesIn(text []byte) (names []string, signatures map[string]string) {
	signatures = map[string]string{}
	// A file that the engine edits parses.
	file, _ := parser.ParseFile(token.NewFileSet(), "", text, parser.SkipObjectResolution)
	for _, decl := range file.Decls {
		if fn, ok := decl.(*ast.FuncDecl); ok {
			name := fn.Name.Name
			if fn.Recv.NumFields() > 0 {
				name = "(" + types.ExprString(fn.Recv.List[0].Type) + ")." + name
			}
			names, signatures[name] = append(names, name), strings.TrimPrefix(types.ExprString(fn.Type), "func")
		}
	}
	return names, signatures
}
