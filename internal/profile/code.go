package profile

import (
	"bytes"
	"cmp"
	"go/ast"
	"go/token"
	"go/types"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/fixlife/fixlife/internal/analysis/index"
	"github.com/fixlife/fixlife/internal/engine"
	"github.com/fixlife/fixlife/internal/load/gofile"
	"github.com/fixlife/fixlife/internal/load/layout"
)

// code finds the functions of a binary in the modules' present source, by name. A path or a line only breaks a tie.
type code struct {
	fset  *token.FileSet
	files map[string]*gofile.File
	// inDir and named list the files by folder and by base name; dirs maps import paths to folders.
	inDir, named map[string][]string
	dirs         map[string]string
	// mainDir is the folder of the main package that the binary was built from, or "".
	mainDir string
	found   map[Frame]*function
}

// A function is a declaration or a literal.
type function struct {
	engine.Function

	// name is the declaration's, as a finding has it.
	name    string
	endLine int
	text    []byte
}

func newCode(targets []*layout.Target) *code {
	c := &code{
		fset: token.NewFileSet(), files: map[string]*gofile.File{},
		inDir: map[string][]string{}, named: map[string][]string{},
		dirs: map[string]string{}, found: map[Frame]*function{},
	}
	for _, t := range targets {
		survey := t.Survey(func(string) {})
		for _, file := range slices.Sorted(maps.Keys(survey.Origins)) {
			if dir, base := filepath.Dir(file), filepath.Base(file); survey.Origins[file] == layout.InPattern {
				c.inDir[dir], c.named[base] = append(c.inDir[dir], file), append(c.named[base], file)
				c.dirs[survey.ImportPaths[dir]] = dir
			}
		}
	}
	return c
}

func (c *code) file(path string) *gofile.File {
	if c.files[path] == nil {
		c.files[path] = gofile.Read(path)
	}
	return c.files[path]
}

// locate returns the function that a frame is in, or nil if it is not the modules' own.
func (c *code) locate(frame Frame) *function {
	fn, known := c.found[frame]
	if !known {
		s := parseSymbol(frame.Function)
		dir := c.dirs[s.pkg]
		if s.pkg == "main" {
			dir = c.mainDir
		}
		fn = c.locateIn(dir, s, frame)
		c.found[frame] = fn
	}
	return fn
}

func (c *code) locateIn(dir string, s symbol, frame Frame) *function {
	if dir == "" || s.wrapper {
		return nil
	}
	files := c.inDir[dir]
	if len(s.literals) > 0 && len(s.names) > 1 {
		// The function that makes the literal may have been inlined from another package.
		files = slices.Concat(files, c.named[path.Base(frame.File)])
	}
	for _, file := range slices.SortedStableFunc(slices.Values(files), func(a, b string) int {
		return sharedSuffix(b, frame.File) - sharedSuffix(a, frame.File)
	}) {
		if fn := c.findIn(file, s, frame); fn != nil {
			return fn
		}
	}
	return nil
}

// sharedSuffix counts the last elements in which a file's path agrees with one that a binary recorded.
func sharedSuffix(file, recorded string) (count int) {
	ours, theirs := strings.Split(filepath.ToSlash(file), "/"), strings.Split(recorded, "/")
	for count < min(len(ours), len(theirs)) && ours[len(ours)-1-count] == theirs[len(theirs)-1-count] {
		count++
	}
	return count
}

func (c *code) findIn(file string, s symbol, frame Frame) *function {
	if !s.isInitialiser() && !bytes.Contains(c.file(file).Bytes, []byte(s.name())) {
		return nil
	}
	syntax, _ := c.file(file).Parse(c.fset)
	if syntax == nil {
		return nil
	}
	whole := strings.Join(s.names, ".")
	var best ast.Node
	var bestName string
	for _, decl := range syntax.Decls {
		name, n := declaredName(decl), ast.Node(nil)
		switch {
		case s.isInitialiser() && (name == "init" || name == "") && sharedSuffix(file, frame.File) > 0:
			if n = decl; len(s.literals) > 0 || name == "" {
				n = c.nearestLiteral(decl, frame.Line)
			}
		case name == whole && !s.isInitialiser():
			if n = numberedLiteral(decl, s.literals); n == nil {
				n = c.nearestLiteral(decl, frame.Line)
			}
		case len(s.literals) > 0 && name != "" && strings.HasSuffix(whole, "."+name):
			// An inlined literal is numbered among its caller's.
			n = c.nearestLiteral(decl, frame.Line)
		}
		if n != nil && (best == nil || name == whole && bestName != whole ||
			(name == whole) == (bestName == whole) && c.distance(n, frame.Line) < c.distance(best, frame.Line)) {
			best, bestName = n, name
		}
	}
	if best == nil {
		return nil
	}
	start, end := c.fset.PositionFor(best.Pos(), false), c.fset.PositionFor(best.End(), false)
	return &function{
		Function: engine.Function{Path: file, Line: start.Line, Column: start.Column},
		name:     bestName, endLine: end.Line, text: c.file(file).Bytes[start.Offset:end.Offset],
	}
}

// declaredName returns "f" or "T.m" for a function, and "" for another declaration.
func declaredName(decl ast.Decl) string {
	fn, ok := decl.(*ast.FuncDecl)
	switch {
	case !ok:
		return ""
	case fn.Recv.NumFields() == 0:
		return fn.Name.Name
	}
	return symbolNoise.ReplaceAllString(types.ExprString(fn.Recv.List[0].Type), "") + "." + fn.Name.Name
}

// numberedLiteral follows the compiler's numbering down from a function. It returns nil if there is no such literal.
func numberedLiteral(fn ast.Node, numbers []int) ast.Node {
	for _, number := range numbers {
		inner := slices.DeleteFunc(slices.Collect(index.Own[*ast.FuncLit](fn)), func(l *ast.FuncLit) bool {
			return l == fn
		})
		if number < 1 || number > len(inner) {
			return nil
		}
		fn = inner[number-1]
	}
	return fn
}

// nearestLiteral returns the innermost literal at or closest to a line, or nil.
func (c *code) nearestLiteral(decl ast.Node, line int) (nearest ast.Node) {
	for literal := range index.All[*ast.FuncLit](decl) {
		if nearest == nil || c.distance(literal, line) <= c.distance(nearest, line) {
			nearest = literal
		}
	}
	return nearest
}

func (c *code) distance(n ast.Node, line int) int {
	return max(0, c.fset.PositionFor(n.Pos(), false).Line-line, line-c.fset.PositionFor(n.End(), false).Line)
}

// chooseMain sets mainDir to the main package that has most of the profile's functions of
// package main, and more than half.
func (c *code) chooseMain(p *Profile) {
	// callees maps the frames of package main to what each is calling.
	callees := map[Frame]string{}
	for _, stack := range p.Stacks {
		for i, frame := range stack.Frames {
			if s := parseSymbol(frame.Function); s.pkg == "main" && !s.wrapper {
				callees[frame] = stack.operationAt(i)
			}
		}
	}
	if len(callees) == 0 {
		return
	}
	var most, closest int
	for _, dir := range slices.Sorted(maps.Keys(c.inDir)) {
		if !slices.ContainsFunc(c.inDir[dir], func(file string) bool { return c.file(file).Header().Name == "main" }) {
			continue
		}
		var known, closeness int
		for frame, operation := range callees {
			// Every program has a main, so that name alone proves nothing.
			if fn := c.locateIn(dir, parseSymbol(frame.Function), frame); fn != nil &&
				(fn.name != "main" || fn.mayDo(operation, frame)) {
				known, closeness = known+1, closeness+sharedSuffix(fn.Path, frame.File)
			}
		}
		if 2*known > len(callees) && cmp.Or(known-most, closeness-closest) > 0 {
			c.mainDir, most, closest = dir, known, closeness
		}
	}
}

// mayDo reports whether the function's text fits what a frame in it was doing.
func (fn *function) mayDo(operation string, frame Frame) bool {
	word := map[string]string{engine.Sends: "<-", engine.Receives: "<-", engine.Selects: "select"}[operation]
	return sharedSuffix(fn.Path, frame.File) > 1 || bytes.Contains(fn.text, []byte(cmp.Or(word, operation))) ||
		operation == engine.Receives && bytes.Contains(fn.text, []byte("range"))
}
