package ast

import (
	"go/ast"
	"go/token"
	"go/types"
	"reflect"
	"slices"
	"strings"

	"github.com/dave/dst"
	"github.com/dave/dst/dstutil"
)

// settled returns a copy of the change without the holes that no code uses, and
// with the edits that code needs when it moves to a file with other imports.
func (c *Change) settled() *Change {
	s := *c
	s.edits, s.imports, s.holes = slices.Clone(c.edits), slices.Clone(c.imports), nil
	for _, h := range c.holes {
		i := slices.IndexFunc(c.edits, func(e edit) bool { return strings.Contains(e.code, h.name) })
		if i < 0 {
			continue
		}
		s.holes = append(s.holes, h)
		if to := c.edits[i].node.Pos(); h.kind != movedComments && c.prog.FileAt(to) != c.prog.FileAt(h.node.Pos()) {
			s.requalify(h.node, to)
		}
	}
	return &s
}

// requalify makes the references to other packages under moved valid at another file's position.
func (c *Change) requalify(moved ast.Node, to token.Pos) {
	from := c.prog.FileAt(moved.Pos())
	for _, use := range c.imports {
		if use.file == from && moved.Pos() <= use.pos && use.pos < moved.End() {
			use.file = c.prog.FileAt(to)
			c.imports = append(c.imports, use)
		}
	}
	replaced := c.Replaced()
	ast.Inspect(moved, func(n ast.Node) bool {
		id, _ := n.(*ast.Ident)
		if selector, ok := n.(*ast.SelectorExpr); ok {
			id = selector.Sel
		}
		obj := from.Pkg.Info.Uses[id]
		if _, isImport := obj.(*types.PkgName); obj == nil || isImport || obj.Pkg() == nil ||
			obj.Pkg() == from.Pkg.Types || obj.Parent() != obj.Pkg().Scope() {
			return true
		}
		code := c.qualify(to, obj.Pkg().Path(), obj.Pkg().Name(), id.Name)
		if code != from.Slice(n) && !slices.Contains(replaced, n) && !slices.Contains(replaced, ast.Node(id)) {
			c.Replace(n, code)
		}
		return false
	})
}

// dropsPlaceOf reports whether the code around n goes. If n is both replaced and
// moved, it is then the replacement that moves; otherwise that stays and n moves.
func (c *Change) dropsPlaceOf(n ast.Node) bool {
	replaced, dropped := c.Replaced(), false
	ast.Inspect(c.prog.FileAt(n.Pos()).Syntax, func(outer ast.Node) bool {
		if outer == nil || outer == n || outer.Pos() > n.Pos() || outer.End() < n.End() {
			return false
		}
		moved := slices.ContainsFunc(c.holes, func(h hole) bool { return h.node == outer && h.kind != movedComments })
		dropped = !moved && (dropped || slices.Contains(replaced, outer))
		return true
	})
	return dropped
}

// A filling is existing code on its way into a hole.
type filling struct {
	node dst.Node
	body bool
	// edited says to take the node's replacement, if it has one.
	edited bool
}

// movesReplacementOf reports whether the change moves what takes old's place, rather than old.
func (e pendingEdit) movesReplacementOf(old dst.Node) bool {
	return e.hasFilling(func(_ string, f filling) bool { return f.node == old && f.edited })
}

// mentions reports whether the edit's code holds the very node that it replaces.
func (e pendingEdit) mentions(old dst.Node) bool {
	return e.hasFilling(func(name string, f filling) bool { return f.node == old && strings.Contains(e.code, name) })
}

func (e pendingEdit) hasFilling(match func(string, filling) bool) bool {
	for name, f := range e.fillings {
		if match(name, f) {
			return true
		}
	}
	return false
}

// fillHoles swaps every placeholder under root for the code that it stands for, and returns the new root.
func (r *renderer) fillHoles(root dst.Node) dst.Node {
	return dstutil.Apply(root, func(cursor *dstutil.Cursor) bool {
		switch n := cursor.Node().(type) {
		case *dst.BlockStmt:
			n.List = r.fillStatements(n.List, &n.Decs.Lbrace)
		case *dst.CaseClause:
			n.Body = r.fillStatements(n.Body, &n.Decs.Colon)
		case *dst.CommClause:
			n.Body = r.fillStatements(n.Body, &n.Decs.Colon)
		case *dst.ExprStmt: // in a header, or under a label
			if f, ok := r.statementHole(n); ok {
				cursor.Replace(r.fillOne(n, f))
				return false
			}
		case *dst.Ident:
			if f, ok := r.holes[n]; ok {
				cursor.Replace(r.fillOne(n, f))
				return false
			}
		}
		return true
	}, nil)
}

func (r *renderer) fillOne(placeholder dst.Node, f filling) dst.Node {
	nodes := r.content(f)
	if len(nodes) != 1 {
		r.fail(errNoList)
	}
	content := r.fillHoles(nodes[0])
	decs, outer := content.Decorations(), placeholder.Decorations()
	decs.Before, decs.After = outer.Before, outer.After
	decs.Start.Prepend(outer.Start...)
	decs.End.Append(outer.End...)
	return content
}

func (r *renderer) content(f filling) []dst.Node {
	if replacement, ok := r.replaced[f.node]; ok && f.edited {
		return replacement
	}
	return []dst.Node{f.node}
}

// statementHole returns the statements that stmt stands for, if it is a placeholder for any.
func (r *renderer) statementHole(stmt dst.Stmt) (filling, bool) {
	placeholder, ok := stmt.(*dst.ExprStmt)
	if !ok {
		return filling{}, false
	}
	f := r.holes[placeholder.X]
	_, ok = f.node.(dst.Stmt)
	return f, ok
}

func (r *renderer) fillStatements(list []dst.Stmt, opening *dst.Decorations) []dst.Stmt {
	var filled []dst.Stmt
	for _, stmt := range list {
		f, ok := r.statementHole(stmt)
		if !ok {
			filled = append(filled, stmt)
			continue
		}
		var content []dst.Stmt
		for _, n := range r.content(f) {
			content = append(content, n.(dst.Stmt))
		}
		outer := stmt.Decorations()
		leading := outer.Start
		if f.body {
			block := f.node.(*dst.BlockStmt)
			content = block.List
			leading = slices.Concat(leading,
				ownLines(commentsIn(slices.Concat(block.Decs.Start, block.Decs.Lbrace, block.Decs.End))))
		}
		if content = r.fillStatements(content, opening); len(content) == 0 {
			home := opening
			if len(filled) > 0 {
				home = &filled[len(filled)-1].Decorations().End
			}
			appendLines(home, trimNewlines(slices.Concat(leading, commentsIn(outer.End))))
			continue
		}
		first, last := content[0].Decorations(), content[len(content)-1].Decorations()
		first.Before, last.After = outer.Before, outer.After
		first.Start.Prepend(leading...)
		appendTrailing(&last.End, outer.End)
		filled = append(filled, content...)
	}
	return filled
}

// cloneRepeats copies code that is used more than once, which dst cannot print. Only the first use has the comments.
func cloneRepeats(root dst.Node, seen map[dst.Node]bool) {
	dstutil.Apply(root, func(cursor *dstutil.Cursor) bool {
		n := cursor.Node()
		if n == nil {
			return false
		}
		if seen[n] {
			clone := dst.Clone(n)
			dst.Inspect(clone, func(child dst.Node) bool {
				if child != nil {
					spacing := dst.NodeDecs{Before: child.Decorations().Before, After: child.Decorations().After}
					reflect.ValueOf(child).Elem().FieldByName("Decs").SetZero() // each kind of node has its own type
					*child.Decorations() = spacing
				}
				return true
			})
			cursor.Replace(clone)
			return false
		}
		seen[n] = true
		return true
	}, nil)
}
