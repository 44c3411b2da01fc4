package load

import (
	"errors"
	"fmt"
	"go/ast"
	"go/parser"
	"go/scanner"
	"go/token"
	"os"
	"strconv"
	"sync"

	"github.com/fixlife/fixlife/internal/source"
)

// Limits on one file, far above real code. docs/guarantees.md states them.
const (
	maxFileBytes = 64 << 20
	maxNesting   = 1000
)

// A text is one version of a file. Snapshots share it, and its syntax, until the file is edited.
type text struct {
	path    string
	bytes   []byte
	readErr error

	once   sync.Once
	syntax *ast.File
	errors []source.Error

	importsOnce sync.Once
	importPaths []string
}

func readText(path string) *text {
	t := &text{path: path}
	switch info, err := os.Stat(path); {
	case err != nil:
		t.readErr = err
	case !info.Mode().IsRegular():
		t.readErr = errors.New("not a regular file")
	case info.Size() > maxFileBytes:
		t.readErr = fmt.Errorf("larger than the limit of %d MiB; split it", maxFileBytes>>20)
	default:
		t.bytes, t.readErr = os.ReadFile(path)
	}
	return t
}

// parse returns nil for a file that cannot be read or is past a limit. A file
// with a syntax error yields the part that parsed.
func (t *text) parse(fset *token.FileSet) (*ast.File, []source.Error) {
	t.once.Do(func() {
		err := t.readErr
		if err == nil && deepestNesting(t.bytes) > maxNesting {
			err = fmt.Errorf("brackets nest deeper than the limit of %d; flatten the code", maxNesting)
		}
		if err == nil {
			t.syntax, err = parser.ParseFile(fset, t.path, t.bytes, parser.ParseComments|parser.SkipObjectResolution)
		}
		if list, ok := errors.AsType[scanner.ErrorList](err); ok {
			t.errors = []source.Error{{Position: list[0].Pos, Message: "syntax error: " + list[0].Msg}}
		} else if err != nil {
			t.errors = []source.Error{{Position: token.Position{Filename: t.path}, Message: err.Error()}}
		}
	})
	return t.syntax, t.errors
}

// imports returns the paths that the file imports, reading no further than those.
func (t *text) imports() []string {
	t.importsOnce.Do(func() {
		header, _ := parser.ParseFile(token.NewFileSet(), "", t.bytes, parser.ImportsOnly|parser.SkipObjectResolution)
		for _, spec := range header.Imports {
			if path, err := strconv.Unquote(spec.Path.Value); err == nil {
				t.importPaths = append(t.importPaths, path)
			}
		}
	})
	return t.importPaths
}

// ReadFile returns a file's text, and whether it is within the limits and parses.
func ReadFile(path string) ([]byte, bool) {
	t := readText(path)
	_, errs := t.parse(token.NewFileSet())
	return t.bytes, len(errs) == 0
}
