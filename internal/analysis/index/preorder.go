package index

import (
	"go/ast"
	"go/token"
	"iter"
	"slices"
	"sort"
	"sync"
)

const blockSize = 64

type indexedNode struct {
	node ast.Node
	// offset is where the node starts, but never before the one above it in the list.
	offset int32
	parent int32
}

func (f *fileIndex) preorder() []indexedNode {
	if f.nodes != nil || f.file == nil {
		return f.nodes
	}
	scratch := nodeBuffers.Get().(*[]indexedNode)
	f.nodes = (*scratch)[:0]
	offset, parent := int32(0), int32(-1)
	ast.Inspect(f.file.Syntax, func(n ast.Node) bool {
		switch n.(type) {
		case nil:
			parent = f.nodes[parent].parent
		case *ast.CommentGroup:
			return false
		default:
			offset = max(offset, f.offsetOf(n.Pos()))
			f.nodes, parent = append(f.nodes, indexedNode{n, offset, parent}), int32(len(f.nodes))
		}
		return true
	})
	*scratch, f.nodes = f.nodes, slices.Clone(f.nodes)
	nodeBuffers.Put(scratch)
	f.blocks = make([]int32, 0, offset/blockSize+1)
	for i, each := range f.nodes {
		for len(f.blocks) <= int(each.offset/blockSize) {
			f.blocks = append(f.blocks, int32(i))
		}
	}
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

func (f *fileIndex) offsetOf(pos token.Pos) int32 { return int32(f.file.Offset(pos)) }

// firstFrom returns the index of the first node that starts at pos or later.
func (f *fileIndex) firstFrom(pos token.Pos) int {
	nodes, offset := f.preorder(), f.offsetOf(pos)
	i := int(f.blocks[min(int(max(offset, 0)/blockSize), len(f.blocks)-1)])
	for i < len(nodes) && nodes[i].offset < offset {
		i++
	}
	return i
}

// declarationAfter returns the index of the first top-level declaration that starts after pos.
func (f *fileIndex) declarationAfter(pos token.Pos) int {
	decls := f.file.Syntax.Decls
	return sort.Search(len(decls), func(i int) bool { return decls[i].Pos() > pos })
}

// topLevelAt returns the last top-level declaration that starts at pos or before, or nil.
func (f *fileIndex) topLevelAt(pos token.Pos) ast.Decl {
	if f.file == nil {
		return nil
	}
	if next := f.declarationAfter(pos); next > 0 {
		return f.file.Syntax.Decls[next-1]
	}
	return nil
}

// declarationAround returns the nodes of the top-level declaration that holds pos.
func (f *fileIndex) declarationAround(pos token.Pos) []indexedNode {
	decls, next := f.file.Syntax.Decls, f.declarationAfter(pos)
	nodes := f.preorder()
	if next < len(decls) {
		nodes = nodes[:f.firstFrom(decls[next].Pos())]
	}
	if next > 0 {
		nodes = nodes[f.firstFrom(decls[next-1].Pos()):]
	}
	return nodes
}

// startingAt returns the nodes that start at pos, outermost first, and the index of the first.
func (f *fileIndex) startingAt(pos token.Pos) (int, []indexedNode) {
	if f.file == nil {
		return 0, nil
	}
	nodes, offset := f.preorder(), f.offsetOf(pos)
	from := f.firstFrom(pos)
	to := from
	for to < len(nodes) && nodes[to].offset == offset {
		to++
	}
	return from, nodes[from:to]
}

// below yields every T at or under root, and may stay out of function literals. It reads far
// less memory than a walk of the tree.
func below[T ast.Node](f *fileIndex, root *ast.BlockStmt, intoLiterals bool) iter.Seq[T] {
	return func(yield func(T) bool) {
		first, nodes := f.startingAt(root.Lbrace)
		top := first + slices.IndexFunc(nodes, func(each indexedNode) bool { return each.node == root })
		if top < first { // a syntax error has put the nodes out of order
			walk[T](root, intoLiterals)(yield)
			return
		}
		// The nodes under one are those after it whose parents are not before it.
		isUnder := func(i, top int) bool { return i < len(f.nodes) && int(f.nodes[i].parent) >= top }
		for i := top; i == top || isUnder(i, top); i++ {
			n := f.nodes[i].node
			if found, ok := n.(T); ok && !yield(found) {
				return
			}
			if _, isLiteral := n.(*ast.FuncLit); isLiteral && !intoLiterals {
				for literal := i; isUnder(i+1, literal); {
					i++
				}
			}
		}
	}
}

// parentOf returns the index of the node above n, or -1.
func (f *fileIndex) parentOf(n ast.Node, pos token.Pos) int32 {
	first, nodes := f.startingAt(pos)
	for i, each := range nodes {
		if each.node == n {
			return each.parent
		}
		// A declaration's type starts at "func", but comes after the name in preorder.
		if decl, ok := each.node.(*ast.FuncDecl); ok && n == decl.Type {
			return int32(first + i)
		}
	}
	return -1
}
