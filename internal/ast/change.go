// Package ast edits Go source. A Change records edits against type-checked
// syntax; Render carries them out on a dave/dst tree, so that comments travel
// with their nodes, and splices the result into the original bytes.
package ast

import (
	"errors"
	"fmt"
	"go/ast"
	"go/token"
	"slices"
	"strings"

	"github.com/fixlife/fixlife/internal/source"
)

type editKind int

const (
	replace editKind = iota
	remove
	insertBefore
	insertAfter
	prepend
	appendTo
)

type edit struct {
	kind editKind
	node ast.Node
	code string
	// part, if set, is what an insertion prepares for.
	part ast.Node
}

type holeKind int

const (
	movedNode holeKind = iota
	movedBody
	movedComments
)

// A hole is a place in new code that existing code moves into.
type hole struct {
	name string
	kind holeKind
	node ast.Node
}

// holePrefix starts the identifier or comment that stands for a hole.
const holePrefix = "fixlifeHole_"

// A Change is a set of edits, in any number of files, that land together or not at all.
// New code is given as Go source, and is formatted when it is rendered.
type Change struct {
	prog    source.Program
	edits   []edit
	holes   []hole
	imports []importUse
	names   []string
	refusal error
}

// NewChange returns an empty change to prog.
func NewChange(prog source.Program) *Change {
	return &Change{prog: prog}
}

// Replace puts code in place of n. Comments of n that do not move stay there.
func (c *Change) Replace(n ast.Node, code string) { c.add(replace, n, code) }

// Remove deletes n from its list. Its comments stay in its place.
func (c *Change) Remove(n ast.Node) { c.add(remove, n, "") }

// InsertBefore adds code to the list that holds n, above n's comments.
func (c *Change) InsertBefore(n ast.Node, code string) { c.add(insertBefore, n, code) }

// Prepare is InsertBefore for code that concerns only one part of stmt. Changes
// that prepare other parts of the statement can be made together with this one.
func (c *Change) Prepare(stmt ast.Stmt, part ast.Node, code string) {
	c.edits = append(c.edits, edit{kind: insertBefore, node: stmt, code: code, part: part})
}

// InsertAfter adds code to the list that holds n.
func (c *Change) InsertAfter(n ast.Node, code string) { c.add(insertAfter, n, code) }

// Prepend adds code at the start of a block, clause, call, field list or composite literal.
func (c *Change) Prepend(list ast.Node, code string) { c.add(prepend, list, code) }

// Append adds code at the end of a block, clause, call, field list or composite literal.
func (c *Change) Append(list ast.Node, code string) { c.add(appendTo, list, code) }

func (c *Change) add(kind editKind, n ast.Node, code string) {
	if e := (edit{kind: kind, node: n, code: code}); !slices.Contains(c.edits, e) {
		c.edits = append(c.edits, e)
	}
}

// Move returns code that stands for n itself, with its comments and any edits
// inside it. The change must replace or remove n or something around it.
func (c *Change) Move(n ast.Node) string { return c.hole(movedNode, n) }

// MoveBody is Move for the statements of a block, without its braces.
func (c *Change) MoveBody(block *ast.BlockStmt) string { return c.hole(movedBody, block) }

// MoveComments returns a line that stands for the comments above n.
func (c *Change) MoveComments(n ast.Node) string { return "//" + c.hole(movedComments, n) + "\n" }

func (c *Change) hole(kind holeKind, n ast.Node) string {
	name := fmt.Sprintf("%s%d_", holePrefix, len(c.holes))
	c.holes = append(c.holes, hole{name, kind, n})
	return name
}

// Refuse records that the change cannot be made. The first reason is kept.
func (c *Change) Refuse(reason string) {
	if c.refusal == nil {
		c.refusal = errors.New(reason)
	}
}

// Err returns the reason given to Refuse, if any.
func (c *Change) Err() error { return c.refusal }

// Files lists the files that the change edits, by path.
func (c *Change) Files() []*source.File {
	var files []*source.File
	for _, e := range c.edits {
		if f := c.prog.FileAt(e.node.Pos()); !slices.Contains(files, f) {
			files = append(files, f)
		}
	}
	slices.SortFunc(files, func(a, b *source.File) int { return strings.Compare(a.Path, b.Path) })
	return files
}

// Replaced lists the nodes that the change replaces or removes.
func (c *Change) Replaced() []ast.Node {
	var nodes []ast.Node
	for _, e := range c.edits {
		if e.kind == replace || e.kind == remove {
			nodes = append(nodes, e.node)
		}
	}
	return nodes
}

// A Span is a closed range of source that a change alters. An insertion has Pos == End.
type Span struct{ Pos, End token.Pos }

// Spans lists what the change alters. Changes whose spans meet cannot be rendered together.
func (c *Change) Spans() []Span {
	spans := make([]Span, len(c.edits))
	for i, e := range c.edits {
		start, end := e.node.Pos(), e.node.End()
		switch e.kind {
		case insertBefore:
			if end = start; e.part != nil {
				start, end = e.part.Pos(), e.part.End()
			}
		case prepend:
			if call, ok := e.node.(*ast.CallExpr); ok {
				start = call.Lparen
			}
			end = start
		case insertAfter, appendTo:
			start = end
		}
		spans[i] = Span{start, end}
	}
	return spans
}
