package load

import (
	"errors"
	"fmt"
	"go/ast"
	"go/parser"
	"go/scanner"
	"go/token"
	"io/fs"
	"os"
	"strconv"
	"sync"

	"github.com/fixlife/fixlife/internal/source"
)

// Limits on one file, far above real code. docs/guarantees.md states them.
const (
	maxFileBytes = 64 << 20
	maxNesting   = 1000
	// go/types takes quadratic time over chains that need no brackets, such as "a + b + …".
	maxDepth = 10_000
	// Generated tables join many string literals, so several of those count as one level.
	literalsPerLevel = 5
)

// A text is one version of a file. Snapshots share it, and its syntax, until the file is edited.
type text struct {
	path    string
	bytes   []byte
	mode    fs.FileMode // of a symbolic link itself
	readErr error
	origin  origin

	once   sync.Once
	syntax *ast.File
	errors []source.Error
	words  int
	// abridged says that syntax lacks the elements of some tables.
	abridged bool

	headerOnce   sync.Once
	parsedHeader header
}

func readText(path string) *text { return (&text{path: path}).read() }

func (t *text) read() *text {
	info, err := os.Lstat(t.path)
	if err == nil {
		if t.mode = info.Mode(); t.mode&fs.ModeSymlink != 0 {
			info, err = os.Stat(t.path)
		}
	}
	switch {
	case err != nil:
		t.readErr = err
	case !info.Mode().IsRegular():
		t.readErr = errors.New("not a regular file")
	case info.Size() > maxFileBytes:
		t.readErr = fmt.Errorf("larger than the limit of %d MiB; split it", maxFileBytes>>20)
	default:
		t.bytes, t.readErr = os.ReadFile(t.path)
	}
	return t
}

// parse returns nil for a file that cannot be read or is past a limit. A file
// with a syntax error yields the part that parsed.
func (t *text) parse(fset *token.FileSet) (*ast.File, []source.Error) {
	t.once.Do(func() {
		err := t.readErr
		code := t.bytes
		if worthAbridging(code) {
			code, t.abridged = withoutTables(code)
		}
		var nesting int
		if nesting, t.words = measure(code); nesting > maxNesting {
			err = fmt.Errorf("brackets nest deeper than the limit of %d; flatten the code", maxNesting)
		}
		if err == nil {
			t.syntax, err = parser.ParseFile(fset, t.path, code, parser.ParseComments|parser.SkipObjectResolution)
		}
		if t.syntax != nil && len(t.bytes) > maxDepth && isTooDeep(t.syntax) {
			t.syntax, err = nil, fmt.Errorf("an expression or a chain of else-ifs goes deeper than the limit of %d; split it", maxDepth)
		}
		if list, ok := errors.AsType[scanner.ErrorList](err); ok {
			t.errors = []source.Error{{Position: list[0].Pos, Message: "syntax error: " + list[0].Msg}}
		} else if err != nil {
			t.errors = []source.Error{{Position: token.Position{Filename: t.path}, Message: err.Error()}}
		}
	})
	return t.syntax, t.errors
}

func isTooDeep(file *ast.File) bool {
	depths, tooDeep := []int{0}, false
	ast.Inspect(file, func(n ast.Node) bool {
		if n == nil {
			depths = depths[:len(depths)-1]
			return false
		}
		depth := depths[len(depths)-1] + literalsPerLevel
		if sum, ok := n.(*ast.BinaryExpr); ok {
			if literal, ok := sum.Y.(*ast.BasicLit); ok && literal.Kind == token.STRING {
				depth -= literalsPerLevel - 1
			}
		}
		if tooDeep = tooDeep || depth > maxDepth*literalsPerLevel; !tooDeep {
			depths = append(depths, depth)
		}
		return !tooDeep
	})
	return tooDeep
}

// A header is the start of a file, as far as the go command reads it to list a package.
type header struct {
	bytes   []byte
	name    string
	imports []string
}

func (t *text) header() header {
	t.headerOnce.Do(func() {
		f, err := parser.ParseFile(token.NewFileSet(), "", t.bytes, parser.ImportsOnly|parser.SkipObjectResolution)
		h := header{bytes: t.bytes, name: f.Name.Name}
		if err == nil {
			h.bytes = t.bytes[:f.End()-f.FileStart]
		}
		for _, spec := range f.Imports {
			if path, err := strconv.Unquote(spec.Path.Value); err == nil {
				h.imports = append(h.imports, path)
			}
		}
		t.parsedHeader = h
	})
	return t.parsedHeader
}

// ReadFile returns a file's text, and whether it is within the limits and parses.
func ReadFile(path string) ([]byte, bool) {
	t := readText(path)
	_, errs := t.parse(token.NewFileSet())
	return t.bytes, len(errs) == 0
}
