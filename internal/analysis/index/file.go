package index

import (
	"cmp"
	"go/ast"
	"go/token"
	"go/types"
	"iter"
	"slices"
	"sync"

	"github.com/fixlife/fixlife/internal/source"
)

// A fileIndex holds what is known of one file; its tables are built on first use.
type fileIndex struct {
	// file is nil outside the main modules.
	file     *source.File
	from, to token.Pos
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

func (x *Index) indexAt(pos token.Pos) *fileIndex {
	x.checkpoint()
	if x.latest != nil && x.latest.from <= pos && pos <= x.latest.to {
		return x.latest
	}
	key := x.Program.FileSet().File(pos)
	f := x.files[key]
	if f == nil {
		f = &fileIndex{file: x.Program.FileAt(pos)}
		x.files[key] = f
	}
	if key != nil {
		f.from, f.to, x.latest = key.Pos(0), key.Pos(key.Size()), f
	}
	return f
}

func (f *fileIndex) preorder() []indexedNode {
	if f.nodes != nil || f.file == nil {
		return f.nodes
	}
	scratch := nodeBuffers.Get().(*[]indexedNode)
	f.nodes = (*scratch)[:0]
	var offset, parent int32
	ast.Inspect(f.file.Syntax, func(n ast.Node) bool {
		switch n.(type) {
		case nil:
			parent = f.nodes[parent].parent
		case *ast.CommentGroup:
			return false
		default:
			offset = max(offset, int32(f.file.Offset(n.Pos())))
			f.nodes, parent = append(f.nodes, indexedNode{n, offset, parent}), int32(len(f.nodes))
		}
		return true
	})
	*scratch, f.nodes = f.nodes, slices.Clone(f.nodes)
	nodeBuffers.Put(scratch)
	return f.nodes
}

// nodeBuffers let each file's list be allocated once, at its size.
var nodeBuffers = sync.Pool{New: func() any { return new([]indexedNode) }}

func ofType[T ast.Node](nodes []indexedNode) iter.Seq[T] {
	return func(yield func(T) bool) {
		for _, each := range nodes {
			if n, ok := each.node.(T); ok && !yield(n) {
				return
			}
		}
	}
}

// startingAt returns the nodes that start at pos, outermost first.
func (f *fileIndex) startingAt(pos token.Pos) []indexedNode {
	if f.file == nil {
		return nil
	}
	nodes, offset := f.preorder(), int32(f.file.Offset(pos))
	from, _ := slices.BinarySearchFunc(nodes, offset, func(n indexedNode, offset int32) int {
		return cmp.Compare(n.offset, offset)
	})
	to := from
	for to < len(nodes) && nodes[to].offset == offset {
		to++
	}
	return nodes[from:to]
}

func (f *fileIndex) parent(n ast.Node) ast.Node {
	for _, each := range f.startingAt(n.Pos()) {
		// A declaration's type starts at "func", but comes after the name in preorder.
		if decl, ok := each.node.(*ast.FuncDecl); ok && n == decl.Type {
			return decl
		}
		if each.node == n && n != f.file.Syntax {
			return f.nodes[each.parent].node
		}
	}
	return nil
}

// declaration returns the identifier at pos if it declares something.
func (f *fileIndex) declaration(pos token.Pos) *ast.Ident {
	for _, each := range f.startingAt(pos) {
		if id, ok := each.node.(*ast.Ident); ok {
			if _, declares := f.file.Pkg.Info.Defs[id]; declares {
				return id
			}
		}
	}
	return nil
}

func (f *fileIndex) usesOf(obj types.Object) []*ast.Ident {
	if f.uses == nil {
		f.uses = map[types.Object][]*ast.Ident{}
		for _, each := range f.preorder() {
			if id, ok := each.node.(*ast.Ident); ok {
				if used := Origin(f.file.Pkg.Info.Uses[id]); used != nil {
					f.uses[used] = append(f.uses[used], id)
				}
			}
		}
	}
	return f.uses[obj]
}

// Origin maps a member of an instantiated generic to its declaration.
func Origin(obj types.Object) types.Object {
	switch obj := obj.(type) {
	case *types.Func:
		return obj.Origin()
	case *types.Var:
		return obj.Origin()
	}
	return obj
}
