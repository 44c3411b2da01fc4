package ast

import (
	"fmt"
	"go/ast"

	"github.com/dave/dst"
	"github.com/dave/dst/dstutil"

	"github.com/fixlife/fixlife/internal/source"
)

// Render carries out changes whose spans do not meet, and returns the new text
// of each edited file by path. It fails rather than lose a comment.
func Render(changes ...*Change) (map[string][]byte, error) {
	r := &renderer{
		trees:    map[*source.File]*tree{},
		edits:    map[dst.Node][]pendingEdit{},
		moved:    map[dst.Node]bool{},
		replaced: map[dst.Node]dst.Node{},
		holes:    map[dst.Node]filling{},
	}
	for _, c := range changes {
		if err := r.add(c); err != nil {
			return nil, err
		}
	}
	for _, t := range r.order {
		dstutil.Apply(t.root, nil, r.editNode)
	}
	for _, t := range r.order {
		r.fillHoles(t.root)
		r.fixImports(t, changes)
	}
	if r.err != nil {
		return nil, r.err
	}

	texts := map[string][]byte{}
	var before, after [][]byte
	for _, t := range r.order {
		edited, err := t.print()
		if err != nil {
			return nil, fmt.Errorf("the edited code cannot be printed: %w", err)
		}
		text, err := Splice(t.file.Text, t.unedited, edited)
		if err != nil {
			return nil, err
		}
		texts[t.file.Path] = text
		before, after = append(before, t.file.Text), append(after, text)
	}
	if lost := LostComment(before, after); lost != "" {
		return nil, fmt.Errorf("the fix would lose the comment %q", lost)
	}
	return texts, nil
}

type renderer struct {
	trees map[*source.File]*tree
	order []*tree
	edits map[dst.Node][]pendingEdit
	// moved holds nodes that fill a hole, whose comments need no rescue.
	moved map[dst.Node]bool
	// replaced maps a node to what took its place, in case it then moves.
	replaced map[dst.Node]dst.Node
	// holes maps the placeholders in new code to their content.
	holes map[dst.Node]filling
	err   error
}

type pendingEdit struct {
	kind editKind
	code string
	// fillings and comments give the content of the change's holes by name.
	fillings map[string]filling
	comments map[string]dst.Decorations
}

func (r *renderer) add(c *Change) error {
	if c.refusal != nil {
		return c.refusal
	}
	for _, f := range c.Files() {
		if r.trees[f] == nil {
			t, err := decorate(f)
			if err != nil {
				return err
			}
			r.trees[f], r.order = t, append(r.order, t)
		}
	}
	twin := func(n ast.Node) dst.Node { return r.trees[c.prog.FileAt(n.Pos())].decorated[n] }

	fillings, comments := map[string]filling{}, map[string]dst.Decorations{}
	for name, h := range c.holes {
		n := twin(h.node)
		if h.kind == movedComments {
			r.refuseDirectives(n.Decorations().Start)
			comments["//"+name], n.Decorations().Start = n.Decorations().Start, nil
			continue
		}
		r.moved[n] = true
		fillings[name] = filling{node: n, body: h.kind == movedBody}
	}
	for _, e := range c.edits {
		n := twin(e.node)
		r.edits[n] = append(r.edits[n], pendingEdit{e.kind, e.code, fillings, comments})
	}
	return nil
}

func (r *renderer) fail(err error) {
	if r.err == nil {
		r.err = err
	}
}

// editNode runs bottom-up, so a node's children are final when it is reached.
func (r *renderer) editNode(cursor *dstutil.Cursor) bool {
	switch n := cursor.Node().(type) {
	case *dst.BlockStmt:
		n.List = editList(r, n, n.List, statements, &n.Decs.Lbrace)
	case *dst.CaseClause:
		n.Body = editList(r, n, n.Body, statements, &n.Decs.Colon)
	case *dst.CommClause:
		n.Body = editList(r, n, n.Body, statements, &n.Decs.Colon)
	case *dst.File:
		n.Decls = editList(r, n, n.Decls, declarations, &n.Decs.Name)
	case *dst.CallExpr:
		n.Args = editList(r, n, n.Args, elements, &n.Decs.Lparen)
	case *dst.CompositeLit:
		n.Elts = editList(r, n, n.Elts, elements, &n.Decs.Lbrace)
	case *dst.FieldList:
		form := parameters
		if _, ok := cursor.Parent().(*dst.StructType); ok {
			form = fields
		}
		n.List = editList(r, n, n.List, form, &n.Decs.Opening)
	}

	old := cursor.Node()
	_, isExpr := old.(dst.Expr)
	if !isExpr && cursor.Index() >= 0 {
		return true // its list replaces it, perhaps with several nodes
	}
	for _, e := range r.edits[old] {
		if e.kind != replace {
			continue
		}
		form := statements
		if isExpr {
			form = elements
		}
		if nodes := r.replacement(old, e, form); len(nodes) == 1 {
			cursor.Replace(nodes[0])
		} else {
			r.fail(fmt.Errorf("the fix needs several statements where only one can stand"))
		}
	}
	return true
}
