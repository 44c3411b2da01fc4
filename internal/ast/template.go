package ast

import (
	"fmt"
	"slices"
	"strings"

	"github.com/dave/dst"
	"github.com/dave/dst/decorator"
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
	methods = listForm{"var _ interface {\n", "\n}", func(f *dst.File) []dst.Node {
		return nodesOf(onlyValue(f).Type.(*dst.InterfaceType).Methods.List)
	}, dst.NewLine}
	signature = listForm{"func _() ", "", func(f *dst.File) []dst.Node {
		return []dst.Node{f.Decls[0].(*dst.FuncDecl).Type.Results}
	}, dst.None}
	selectCases = listForm{"func _() {\nselect {\n", "\n}\n}", func(f *dst.File) []dst.Node {
		return nodesOf(f.Decls[0].(*dst.FuncDecl).Body.List[0].(*dst.SelectStmt).Body.List)
	}, dst.NewLine}
	switchCases = listForm{"func _() {\nswitch {\n", "\n}\n}", func(f *dst.File) []dst.Node {
		return nodesOf(f.Decls[0].(*dst.FuncDecl).Body.List[0].(*dst.SwitchStmt).Body.List)
	}, dst.NewLine}
)

func specs(decl *dst.GenDecl) listForm {
	form := listForm{decl.Tok.String() + " (\n", "\n)", func(f *dst.File) []dst.Node {
		return nodesOf(f.Decls[0].(*dst.GenDecl).Specs)
	}, dst.NewLine}
	if !decl.Lparen {
		form.open, form.close, form.spacing = decl.Tok.String()+" ", "", dst.None
	}
	return form
}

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

// parse turns an edit's code into nodes, and notes the holes among them.
func (r *renderer) parse(target dst.Node, e pendingEdit, form listForm) []dst.Node {
	if e.code == "" {
		return e.nodes
	}
	code := e.code
	if form.spacing == dst.None && strings.HasPrefix(code, "//") {
		code = "\n" + code // or the comment would belong to the bracket
	}
	if form.open == statements.open &&
		!slices.ContainsFunc(tokenize([]byte(code)), func(l lexeme) bool { return !l.comment }) {
		return e.commentsAlone()
	}
	file, err := decorator.Parse("package p\n\n" + form.open + code + form.close)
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
				f.edited = f.edited && f.node != target
				r.holes[id] = f
			}
		}
		decs := n.Decorations()
		decs.Start, decs.End = e.expand(decs.Start), e.expand(decs.End)
		if block, ok := n.(*dst.BlockStmt); ok {
			block.Decs.Lbrace = e.expand(block.Decs.Lbrace)
		}
		return true
	})
	return form.extract(file)
}

// commentsAlone carries code that is nothing but comments on a statement that prints as nothing.
func (e pendingEdit) commentsAlone() []dst.Node {
	carrier := &dst.EmptyStmt{Implicit: true}
	for _, l := range tokenize([]byte(e.code)) {
		carrier.Decs.Start.Append(l.text)
	}
	if carrier.Decs.Start = e.expand(carrier.Decs.Start); len(carrier.Decs.Start) == 0 {
		return nil
	}
	return []dst.Node{carrier}
}

// expand swaps the placeholders among decs for the comments that they stand for.
func (e pendingEdit) expand(decs dst.Decorations) dst.Decorations {
	var expanded dst.Decorations
	for _, d := range decs {
		if moved, ok := e.comments[d]; ok {
			expanded = append(expanded, moved...)
		} else {
			expanded = append(expanded, d)
		}
	}
	return expanded
}
