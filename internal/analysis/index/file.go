package index

import (
	"go/ast"
	"go/token"
	"go/types"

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
	// blocks has for each blockSize bytes of the file the index of the first node that starts there or later.
	blocks []int32
	uses   map[types.Object][]*ast.Ident
	// scanned counts the nodes that were searched for uses before that table was built.
	scanned int
}

func (x *Index) indexAt(pos token.Pos) *fileIndex {
	x.checkpoint()
	slot := &x.recentFiles[int(pos>>12)%len(x.recentFiles)]
	if f := *slot; f != nil && f.from <= pos && pos <= f.to {
		return f
	}
	key := x.Program.FileSet().File(pos)
	f := x.files[key]
	if f == nil {
		f = &fileIndex{file: x.Program.FileAt(pos)}
		x.files[key] = f
	}
	if key != nil {
		f.from, f.to, *slot = key.Pos(0), key.Pos(key.Size()), f
	}
	return f
}

// declaration returns the identifier at pos if it declares something.
func (f *fileIndex) declaration(pos token.Pos) *ast.Ident {
	_, nodes := f.startingAt(pos)
	for _, each := range nodes {
		if id, ok := each.node.(*ast.Ident); ok {
			if _, declares := f.file.Pkg.Info.Defs[id]; declares {
				return id
			}
		}
	}
	return nil
}

// scansBeforeTable is about how many searches of a file for one name cost as much as a table of all.
const scansBeforeTable = 6

func (f *fileIndex) usesOf(obj types.Object) (uses []*ast.Ident) {
	if nodes := f.preorder(); f.scanned < scansBeforeTable*len(nodes) {
		if IsLocal(obj) && f.file.Syntax.FileStart <= obj.Pos() && obj.Pos() <= f.file.Syntax.FileEnd {
			nodes = f.declarationAround(obj.Pos())
		}
		f.scanned += len(nodes)
		name := obj.Name()
		for _, each := range nodes {
			if id, ok := each.node.(*ast.Ident); ok && id.Name == name && Origin(f.file.Pkg.Info.Uses[id]) == obj {
				uses = append(uses, id)
			}
		}
		return uses
	}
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
