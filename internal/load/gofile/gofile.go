// Package gofile reads and parses one Go file, within limits.
package gofile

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

	"github.com/fixlife/fixlife/internal/load/lex"
	"github.com/fixlife/fixlife/internal/load/shortcut"
	"github.com/fixlife/fixlife/internal/source"
)

// Limits on one file, far above real code. docs/guarantees.md states them.
const (
	maxFileBytes = 64 << 20
	// go/types takes quadratic time over chains that need no brackets, such as "a + b + …".
	maxDepth = 10_000
	// Generated tables join many string literals, so several of those count as one level.
	literalsPerLevel = 5
)

// A File is one version of a file. Snapshots share it, and its syntax, until the file is edited.
type File struct {
	Path    string
	Bytes   []byte
	Mode    fs.FileMode // of a symbolic link itself
	ReadErr error

	once     sync.Once
	syntax   *ast.File
	errors   []source.Error
	words    int
	abridged bool

	headerOnce sync.Once
	header     Header
}

// Read returns a file from disk.
func Read(path string) *File { return (&File{Path: path}).Read() }

// Read fills in a file that has only its path, and returns it.
func (f *File) Read() *File {
	info, err := os.Lstat(f.Path)
	if err == nil {
		if f.Mode = info.Mode(); f.Mode&fs.ModeSymlink != 0 {
			info, err = os.Stat(f.Path)
		}
	}
	switch {
	case err != nil:
		f.ReadErr = err
	case !info.Mode().IsRegular():
		f.ReadErr = errors.New("not a regular file")
	case info.Size() > maxFileBytes:
		f.ReadErr = fmt.Errorf("larger than the limit of %d MiB; split it", maxFileBytes>>20)
	default:
		f.Bytes, f.ReadErr = os.ReadFile(f.Path)
	}
	return f
}

// Parse returns nil for a file that cannot be read or is past a limit. A file
// with a syntax error yields the part that parsed.
func (f *File) Parse(fset *token.FileSet) (*ast.File, []source.Error) {
	f.once.Do(func() {
		err := f.ReadErr
		code := f.Bytes
		if worthAbridging(code) {
			code, f.abridged = lex.WithoutTables(code)
		}
		var nesting int
		if nesting, f.words = lex.Measure(code); nesting > lex.MaxNesting {
			err = fmt.Errorf("brackets nest deeper than the limit of %d; flatten the code", lex.MaxNesting)
		}
		if err == nil {
			f.syntax, err = parser.ParseFile(fset, f.Path, code, parser.ParseComments|parser.SkipObjectResolution)
		}
		if f.syntax != nil && len(f.Bytes) > maxDepth && isTooDeep(f.syntax) {
			f.syntax, err = nil, fmt.Errorf("an expression or a chain of else-ifs goes deeper than the limit of %d; split it",
				maxDepth)
		}
		if list, ok := errors.AsType[scanner.ErrorList](err); ok {
			f.errors = []source.Error{{Position: list[0].Pos, Message: "syntax error: " + list[0].Msg}}
		} else if err != nil {
			f.errors = []source.Error{{Position: token.Position{Filename: f.Path}, Message: err.Error()}}
		}
	})
	return f.syntax, f.errors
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

// Start returns the position of a parsed file in its file set, and otherwise token.NoPos.
func (f *File) Start() token.Pos {
	if f.syntax == nil {
		return token.NoPos
	}
	return f.syntax.FileStart
}

// Words returns how many words the code of a parsed file has.
func (f *File) Words() int { return f.words }

// Abridged reports whether the file was parsed without the elements of some tables.
func (f *File) Abridged() bool { return f.abridged }

// A Header is the start of a file, as far as the go command reads it to list a package.
type Header struct {
	Bytes   []byte
	Name    string
	Imports []string
}

// Header is safe for concurrent use.
func (f *File) Header() Header {
	f.headerOnce.Do(func() {
		start, err := parser.ParseFile(token.NewFileSet(), "", f.Bytes, parser.ImportsOnly|parser.SkipObjectResolution)
		h := Header{Bytes: f.Bytes, Name: start.Name.Name}
		if err == nil {
			h.Bytes = f.Bytes[:start.End()-start.FileStart]
		}
		for _, spec := range start.Imports {
			if path, err := strconv.Unquote(spec.Path.Value); err == nil {
				h.Imports = append(h.Imports, path)
			}
		}
		f.header = h
	})
	return f.header
}

// A table of literals takes some sixty times its size as syntax and types, and no rule asks about
// its elements. So large files are parsed without them. docs/guarantees.md states these sizes.
const (
	abridgeGeneratedFrom = 256 << 10
	abridgeAnyFrom       = 4 << 20
)

func worthAbridging(src []byte) bool {
	if len(src) < abridgeGeneratedFrom || !shortcut.Tables.On() {
		return false
	}
	header, err := parser.ParseFile(token.NewFileSet(), "", src, parser.PackageClauseOnly|parser.ParseComments)
	return err == nil && (len(src) >= abridgeAnyFrom || ast.IsGenerated(header))
}
