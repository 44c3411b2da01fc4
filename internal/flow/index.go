package flow

import (
	"cmp"
	"go/ast"
	"go/token"
	"go/types"
	"slices"

	"github.com/fixlife/fixlife/internal/source"
)

// An index holds what is known of one file; its tables are built on first use.
type index struct {
	// file is nil outside the main modules.
	file *source.File
	// nodes is the file's syntax in preorder, without comments. A search by
	// position finds a node in it for a fraction of the cost of filling a map.
	nodes []indexedNode
	uses  map[types.Object][]*ast.Ident
}

type indexedNode struct {
	node ast.Node
	// offset is where the node starts, but never before the one above it in the list.
	offset int32
	parent int32
}

func (g *Graph) indexAt(pos token.Pos) *index {
	g.guardStack()
	key := g.Program.FileSet().File(pos)
	if g.indexes[key] == nil {
		g.indexes[key] = &index{file: g.Program.FileAt(pos)}
	}
	return g.indexes[key]
}

func (x *index) preorder() []indexedNode {
	if x.nodes != nil || x.file == nil {
		return x.nodes
	}
	const bytesPerNode = 8
	x.nodes = make([]indexedNode, 0, len(x.file.Text)/bytesPerNode)
	var offset, parent int32
	ast.Inspect(x.file.Syntax, func(n ast.Node) bool {
		switch n.(type) {
		case nil:
			parent = x.nodes[parent].parent
		case *ast.CommentGroup:
			return false
		default:
			offset = max(offset, int32(x.file.Offset(n.Pos())))
			x.nodes, parent = append(x.nodes, indexedNode{n, offset, parent}), int32(len(x.nodes))
		}
		return true
	})
	return x.nodes
}

// startingAt returns the nodes that start at pos, outermost first.
func (x *index) startingAt(pos token.Pos) []indexedNode {
	if x.file == nil {
		return nil
	}
	nodes, offset := x.preorder(), int32(x.file.Offset(pos))
	from, _ := slices.BinarySearchFunc(nodes, offset, func(n indexedNode, offset int32) int { return cmp.Compare(n.offset, offset) })
	to := from
	for to < len(nodes) && nodes[to].offset == offset {
		to++
	}
	return nodes[from:to]
}

func (x *index) parent(n ast.Node) ast.Node {
	for _, each := range x.startingAt(n.Pos()) {
		// A declaration's type starts at "func", but comes after the name in preorder.
		if decl, ok := each.node.(*ast.FuncDecl); ok && n == decl.Type {
			return decl
		}
		if each.node == n && n != x.file.Syntax {
			return x.nodes[each.parent].node
		}
	}
	return nil
}

// declaration returns the identifier at pos if it declares something.
func (x *index) declaration(pos token.Pos) *ast.Ident {
	for _, each := range x.startingAt(pos) {
		if id, ok := each.node.(*ast.Ident); ok {
			if _, declares := x.file.Pkg.Info.Defs[id]; declares {
				return id
			}
		}
	}
	return nil
}

func (x *index) usesOf(obj types.Object) []*ast.Ident {
	if x.uses == nil {
		x.uses = map[types.Object][]*ast.Ident{}
		for _, each := range x.preorder() {
			if id, ok := each.node.(*ast.Ident); ok {
				if used := origin(x.file.Pkg.Info.Uses[id]); used != nil {
					x.uses[used] = append(x.uses[used], id)
				}
			}
		}
	}
	return x.uses[obj]
}

// origin maps a member of an instantiated generic to its declaration.
func origin(obj types.Object) types.Object {
	switch obj := obj.(type) {
	case *types.Func:
		return obj.Origin()
	case *types.Var:
		return obj.Origin()
	}
	return obj
}
