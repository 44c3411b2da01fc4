package ast

import (
	"errors"
	"fmt"
	"go/ast"
	"slices"

	"github.com/dave/dst"
	"github.com/dave/dst/dstutil"

	"github.com/fixlife/fixlife/internal/source"
)

var errNoList = errors.New("the fix needs to add or remove code inside the header of a statement; move that code to a line of its own")

// Render carries out changes whose spans do not meet, and returns the new text
// of each edited file by path. It fails rather than lose a comment.
func Render(changes ...*Change) (map[string][]byte, error) {
	settled := make([]*Change, len(changes))
	for i, c := range changes {
		settled[i] = c.settled()
	}
	return renderSettled(settled...)
}

func renderSettled(changes ...*Change) (map[string][]byte, error) {
	r := &renderer{
		trees:    map[*source.File]*tree{},
		edits:    map[dst.Node][]pendingEdit{},
		moved:    map[dst.Node]bool{},
		replaced: map[dst.Node][]dst.Node{},
		holes:    map[dst.Node]filling{},
	}
	for _, c := range changes {
		if err := r.add(c); err != nil {
			return nil, err
		}
	}
	for _, t := range r.order {
		dstutil.Apply(t.root, r.enter, r.leave)
	}
	if len(r.edits) > 0 {
		r.fail(errNoList)
	}
	seen := map[dst.Node]bool{}
	for _, t := range r.order {
		r.fillHoles(t.root)
		r.fixImports(t)
		cloneRepeats(t.root, seen)
	}
	if r.err != nil {
		return nil, r.err
	}

	texts := map[string][]byte{}
	var before, after [][]byte
	for _, t := range r.order {
		text, err := t.text()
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
	// edits holds those that have yet to be carried out.
	edits   map[dst.Node][]pendingEdit
	imports []importUse
	// moved holds nodes that fill a hole, whose comments need no rescue.
	moved map[dst.Node]bool
	// replaced maps a node to what took its place, in case it then moves.
	replaced map[dst.Node][]dst.Node
	// holes maps the placeholders in new code to their content.
	holes map[dst.Node]filling
	// lines holds the nodes that start a line, from the file down to the node being edited.
	lines []dst.Node
	err   error
}

type pendingEdit struct {
	kind editKind
	code string
	// nodes, if set, stand in for code.
	nodes []dst.Node
	// fillings and comments give the content of the change's holes by name.
	fillings map[string]filling
	comments map[string]dst.Decorations
}

func (r *renderer) add(c *Change) error {
	if c.refusal != nil {
		return c.refusal
	}
	twin := func(n ast.Node) dst.Node {
		f := c.prog.FileAt(n.Pos())
		if r.trees[f] == nil {
			t, err := decorate(f)
			if err != nil {
				r.fail(err)
				return &dst.BadStmt{}
			}
			r.trees[f], r.order = t, append(r.order, t)
		}
		return r.trees[f].decorated[n]
	}

	fillings, comments := map[string]filling{}, map[string]dst.Decorations{}
	for _, e := range c.edits {
		n := twin(e.node)
		r.edits[n] = append(r.edits[n], pendingEdit{kind: e.kind, code: e.code, fillings: fillings, comments: comments})
	}
	for _, h := range c.holes {
		n := twin(h.node)
		if h.kind == movedComments {
			r.refuseDirectives(n.Decorations().Start)
			comments["//"+h.name], n.Decorations().Start = n.Decorations().Start, nil
			continue
		}
		r.moved[n] = true
		fillings[h.name] = filling{node: n, body: h.kind == movedBody, edited: c.dropsPlaceOf(h.node)}
	}
	r.imports = append(r.imports, c.imports...)
	return r.err
}

func (r *renderer) fail(err error) {
	if r.err == nil {
		r.err = err
	}
}

// take returns the edits of some kinds that wait for n, which the caller must carry out.
func (r *renderer) take(n dst.Node, kinds ...editKind) []pendingEdit {
	var taken, left []pendingEdit
	for _, e := range r.edits[n] {
		if slices.Contains(kinds, e.kind) {
			taken = append(taken, e)
		} else {
			left = append(left, e)
		}
	}
	if r.edits[n] = left; left == nil {
		delete(r.edits, n)
	}
	return taken
}

func (r *renderer) enter(cursor *dstutil.Cursor) bool {
	switch n := cursor.Node().(type) {
	case nil:
		return false
	case dst.Stmt, dst.Decl:
		if cursor.Index() >= 0 {
			r.lines = append(r.lines, n)
		}
	default:
		if n.Decorations().Before != dst.None {
			r.lines = append(r.lines, n)
		}
	}
	return true
}

// leave runs bottom-up, so a node's children are final when it is reached.
func (r *renderer) leave(cursor *dstutil.Cursor) bool {
	n := cursor.Node()
	r.editLists(n, cursor.Parent())
	if last := len(r.lines) - 1; last >= 0 && r.lines[last] == n {
		r.lines = r.lines[:last]
	}
	// A list replaces its own statements and fields, perhaps with several.
	if _, isExpr := n.(dst.Expr); len(r.edits[n]) > 0 && (isExpr || cursor.Index() < 0) {
		r.editInPlace(cursor)
	}
	return true
}

func (r *renderer) editLists(n, parent dst.Node) {
	switch n := n.(type) {
	case *dst.BlockStmt:
		form := statements
		switch parent.(type) {
		case *dst.SelectStmt:
			form = selectCases
		case *dst.SwitchStmt, *dst.TypeSwitchStmt:
			form = switchCases
		}
		n.List = editList(r, n, n.List, form, &n.Decs.Lbrace)
	case *dst.CaseClause:
		n.Body = editList(r, n, n.Body, statements, &n.Decs.Colon)
	case *dst.CommClause:
		n.Body = editList(r, n, n.Body, statements, &n.Decs.Colon)
	case *dst.File:
		n.Decls = editList(r, n, n.Decls, declarations, &n.Decs.Name)
	case *dst.GenDecl:
		n.Specs = editList(r, n, n.Specs, specs(n), &n.Decs.Lparen)
	case *dst.CallExpr:
		n.Args = editList(r, n, n.Args, elements, &n.Decs.Lparen)
	case *dst.CompositeLit:
		n.Elts = editList(r, n, n.Elts, elements, &n.Decs.Lbrace)
	case *dst.ReturnStmt:
		n.Results = editList(r, n, n.Results, elements, &n.Decs.Return)
	case *dst.FieldList:
		form := parameters
		switch parent.(type) {
		case *dst.StructType:
			form = fields
		case *dst.InterfaceType:
			form = methods
		}
		n.List = editList(r, n, n.List, form, &n.Decs.Opening)
	}
}

// editInPlace edits an expression, or a node that is in no list.
func (r *renderer) editInPlace(cursor *dstutil.Cursor) {
	old, form := cursor.Node(), statements
	switch old.(type) {
	case dst.Expr:
		form = elements
	case *dst.FieldList:
		form = signature
	}
	if label, ok := cursor.Parent().(*dst.LabeledStmt); ok && label.Stmt == old {
		r.editLabelled(label)
		return
	}
	for _, e := range r.take(old, replace) {
		if nodes := r.replacement(old, e, form); len(nodes) == 1 {
			cursor.Replace(nodes[0])
		} else {
			r.fail(errNoList)
		}
	}
	if slot := optionalSlot(cursor.Parent(), cursor.Name()); slot != nil && len(r.take(old, remove)) > 0 {
		r.hoist(r.rescue(old))
		*slot = nil
	}
}

// optionalSlot returns the field of parent with that name if it is a statement that may be absent.
func optionalSlot(parent dst.Node, name string) *dst.Stmt {
	switch p := parent.(type) {
	case *dst.IfStmt:
		return map[string]*dst.Stmt{"Init": &p.Init, "Else": &p.Else}[name]
	case *dst.ForStmt:
		return map[string]*dst.Stmt{"Init": &p.Init, "Post": &p.Post}[name]
	case *dst.SwitchStmt:
		return map[string]*dst.Stmt{"Init": &p.Init}[name]
	}
	return nil
}

// editLabelled keeps a label on the first statement of a replacement, and
// leaves the other new statements to the list that holds the label.
func (r *renderer) editLabelled(label *dst.LabeledStmt) {
	old := label.Stmt
	var rest []pendingEdit
	for _, e := range r.take(old, replace, remove) {
		nodes := r.replacement(old, e, statements)
		if len(nodes) == 0 {
			r.hoist(r.rescue(old))
			nodes = []dst.Node{&dst.EmptyStmt{Implicit: true}}
		}
		label.Stmt = nodes[0].(dst.Stmt)
		rest = []pendingEdit{{kind: insertAfter, nodes: nodes[1:]}}
	}
	if rest = append(rest, r.take(old, insertBefore, insertAfter)...); len(rest) > 0 {
		r.edits[label] = append(r.edits[label], rest...)
	}
}
