package ast

import (
	"fmt"
	"slices"
	"strings"

	"github.com/dave/dst"
	"github.com/dave/dst/decorator"
	"github.com/dave/dst/dstutil"
)

// A listForm says how new code for one kind of list is parsed.
type listForm struct {
	open, close string
	extract     func(*dst.File) []dst.Node
	// spacing separates the items, or is None where they may share a line.
	spacing dst.SpaceType
}

var (
	declarations = listForm{"", "\n", func(f *dst.File) []dst.Node { return nodesOf(f.Decls) }, dst.EmptyLine}
	statements   = listForm{"func _() {\n", "\n}", func(f *dst.File) []dst.Node {
		return nodesOf(f.Decls[0].(*dst.FuncDecl).Body.List)
	}, dst.NewLine}
	parameters = listForm{"func _(", ")", func(f *dst.File) []dst.Node {
		return nodesOf(f.Decls[0].(*dst.FuncDecl).Type.Params.List)
	}, dst.None}
	fields = listForm{"var _ struct {\n", "\n}", func(f *dst.File) []dst.Node {
		return nodesOf(onlyValue(f).Type.(*dst.StructType).Fields.List)
	}, dst.NewLine}
	elements = listForm{"var _ = _{", "}", func(f *dst.File) []dst.Node {
		return nodesOf(onlyValue(f).Values[0].(*dst.CompositeLit).Elts)
	}, dst.None}
	selectCases = listForm{"func _() {\nselect {\n", "\n}\n}", func(f *dst.File) []dst.Node {
		return nodesOf(f.Decls[0].(*dst.FuncDecl).Body.List[0].(*dst.SelectStmt).Body.List)
	}, dst.NewLine}
)

func onlyValue(f *dst.File) *dst.ValueSpec {
	return f.Decls[0].(*dst.GenDecl).Specs[0].(*dst.ValueSpec)
}

func nodesOf[T dst.Node](list []T) []dst.Node {
	nodes := make([]dst.Node, len(list))
	for i, n := range list {
		nodes[i] = n
	}
	return nodes
}

// A filling is existing code on its way into a hole.
type filling struct {
	node dst.Node
	body bool
	// edited says to take the node's replacement, if it has one.
	edited bool
}

// parse turns an edit's code into nodes, and notes the holes among them.
func (r *renderer) parse(target dst.Node, e pendingEdit, form listForm) []dst.Node {
	if strings.HasPrefix(e.code, "case ") {
		form = selectCases
	}
	file, err := decorator.Parse("package p\n\n" + form.open + e.code + form.close)
	if err != nil {
		r.fail(fmt.Errorf("the fix is not valid Go: %w", err))
		return nil
	}
	dst.Inspect(file, func(n dst.Node) bool {
		if n == nil {
			return false
		}
		if id, ok := n.(*dst.Ident); ok {
			if f, ok := e.fillings[id.Name]; ok {
				f.edited = f.node != target
				r.holes[id] = f
			}
		}
		start := &n.Decorations().Start
		for i, comment := range *start {
			if moved, ok := e.comments[comment]; ok {
				*start = slices.Replace(*start, i, i+1, moved...)
				break
			}
		}
		return true
	})
	return form.extract(file)
}

// fillHoles swaps every placeholder under root for the code that it stands for.
func (r *renderer) fillHoles(root dst.Node) {
	dstutil.Apply(root, func(cursor *dstutil.Cursor) bool {
		switch n := cursor.Node().(type) {
		case *dst.BlockStmt:
			n.List = r.fillStatements(n.List, &n.Decs.Lbrace)
		case *dst.CaseClause:
			n.Body = r.fillStatements(n.Body, &n.Decs.Colon)
		case *dst.CommClause:
			n.Body = r.fillStatements(n.Body, &n.Decs.Colon)
		case *dst.Ident:
			if f, ok := r.holes[n]; ok {
				content := r.content(f)
				r.fillHoles(content)
				decs := content.Decorations()
				decs.Before, decs.After = n.Decs.Before, n.Decs.After
				decs.Start.Prepend(n.Decs.Start...)
				decs.End.Append(n.Decs.End...)
				cursor.Replace(content)
			}
		}
		return true
	}, nil)
}

func (r *renderer) content(f filling) dst.Node {
	if replacement, ok := r.replaced[f.node]; ok && f.edited {
		return replacement
	}
	return f.node
}

func (r *renderer) fillStatements(list []dst.Stmt, opening *dst.Decorations) []dst.Stmt {
	var filled []dst.Stmt
	for _, stmt := range list {
		f, ok := filling{}, false
		if placeholder, isExpr := stmt.(*dst.ExprStmt); isExpr {
			f, ok = r.holes[placeholder.X]
		}
		if !ok {
			filled = append(filled, stmt)
			continue
		}
		content := []dst.Stmt{r.content(f).(dst.Stmt)}
		leading := stmt.Decorations().Start
		if f.body {
			block := f.node.(*dst.BlockStmt)
			content = r.fillStatements(block.List, &block.Decs.Lbrace)
			leading = slices.Concat(leading, commentsIn(block.Decs.Start), commentsIn(block.Decs.Lbrace), commentsIn(block.Decs.End))
		}
		if len(content) == 0 {
			appendLines(opening, slices.Concat(leading, commentsIn(stmt.Decorations().End)))
			continue
		}
		first, last := content[0].Decorations(), content[len(content)-1].Decorations()
		first.Before, last.After = stmt.Decorations().Before, stmt.Decorations().After
		first.Start.Prepend(leading...)
		last.End.Append(stmt.Decorations().End...)
		filled = append(filled, content...)
	}
	return filled
}

// wraps reports whether the edit's code contains the very node that it replaces.
func wraps(e pendingEdit, old dst.Node) bool {
	for name, f := range e.fillings {
		if f.node == old && strings.Contains(e.code, name) {
			return true
		}
	}
	return false
}
