package outline

import (
	"bytes"
	"cmp"
	"go/token"
	"maps"
	"slices"
	"sync"

	"github.com/fixlife/fixlife/internal/load/lex"
)

// A part is a declaration that can be checked apart from its neighbours.
type part struct {
	*lex.Declaration

	file int32
}

// An outliner makes the outline of a package from the skeletons of its files.
type outliner struct {
	Outline
	*scratch

	// qualifiers maps the names of each file's imports to them. "" stands for a name that is not known.
	qualifiers []map[string][]*lex.Declaration
	// declaring maps each name to its declaration. Constants of one block share theirs.
	declaring map[string]*[]part
	reached   []*[]part
	numbers   map[*[]part]Group

	borrowedNames map[string]span
	importIndexes map[*lex.Declaration]int32
}

// scratch is memory that one outliner leaves to the next.
type scratch struct {
	declarations []lex.Declaration
	parts        []part
	// written becomes the outline's text.
	written []byte
}

var scratches = sync.Pool{New: func() any { return new(scratch) }}

// New keeps the declarations that exported names lead to. Most of a package's
// imports serve none of those, and so are never read. Unexported methods go
// too where no importer's types depend on them, unless allMethods is set.
func New(skeletons [][]byte, allMethods bool, packageName func(importPath string) string) *Outline {
	o := &outliner{
		scratch:   scratches.Get().(*scratch),
		declaring: map[string]*[]part{}, numbers: map[*[]part]Group{},
		borrowedNames: map[string]span{}, importIndexes: map[*lex.Declaration]int32{},
	}
	defer scratches.Put(o.scratch)
	o.written = o.written[:0]
	parts := o.read(skeletons, packageName)
	if !allMethods {
		parts = withoutUnseenMethods(parts)
	}
	for _, p := range parts {
		o.declare(p)
	}
	for _, name := range slices.Sorted(maps.Keys(o.declaring)) {
		o.offer(name, o.declaring[name])
	}
	for len(o.groups) < len(o.reached) {
		o.addGroup(*o.reached[len(o.groups)])
	}
	o.text = string(o.written)
	// A copy, which holds nothing of the skeletons.
	return new(o.Outline)
}

// read notes the files' imports, and returns their other declarations.
func (o *outliner) read(skeletons [][]byte, packageName func(importPath string) string) []part {
	o.declarations, o.parts = o.declarations[:0], o.parts[:0]
	for file, skeleton := range skeletons {
		known := len(o.declarations)
		more, ok := lex.AppendDeclarations(o.declarations, skeleton)
		o.declarations, o.Broken = more, o.Broken || !ok
		qualifiers := map[string][]*lex.Declaration{}
		for i := known; i < len(o.declarations); i++ {
			if d := &o.declarations[i]; d.Keyword == token.IMPORT {
				name := cmp.Or(importName(d), packageName(d.Path))
				qualifiers[name] = append(qualifiers[name], d)
			} else {
				o.parts = append(o.parts, part{d, int32(file)})
			}
		}
		o.qualifiers = append(o.qualifiers, qualifiers)
	}
	return o.parts
}

func importName(d *lex.Declaration) string {
	if len(d.Names) == 0 {
		return ""
	}
	return d.Names[0]
}

// withoutUnseenMethods drops the unexported methods that no interface declares and no value's expression selects.
func withoutUnseenMethods(parts []part) []part {
	isHidden := func(p part) bool { return p.Receiver != "" && !token.IsExported(p.Names[0]) }
	unseen := map[string]bool{}
	for _, p := range parts {
		if isHidden(p) {
			unseen[p.Names[0]] = true
		}
	}
	for _, p := range parts {
		// Most signatures have neither an interface nor an array's length.
		if len(unseen) == 0 || p.Keyword == token.FUNC && !bytes.ContainsAny(p.Text, "{[") {
			continue
		}
		for r := range p.References() {
			if len(r.Member) > 0 {
				delete(unseen, string(r.Member))
			} else if r.Called {
				delete(unseen, string(r.Name))
			}
		}
	}
	return slices.DeleteFunc(parts, func(p part) bool { return isHidden(p) && unseen[p.Names[0]] })
}

// declare files a part under the names that keep it alive. A method lives with its type.
func (o *outliner) declare(p part) {
	owners := p.Names
	if p.Receiver != "" {
		owners = []string{p.Receiver}
	}
	var own *[]part
	for _, name := range owners {
		switch known := o.declaring[name]; {
		case name == "_", name == "init", name == "":
		case known != nil:
			*known = append(*known, p)
		case own == nil:
			own = &[]part{p}
			fallthrough
		default:
			o.declaring[name] = own
		}
	}
}

// offer enters a name in the tables by which importers find its group.
func (o *outliner) offer(name string, parts *[]part) {
	var underlying []byte
	if i := slices.IndexFunc(*parts, func(p part) bool { return p.Keyword == token.TYPE }); i >= 0 {
		var isAlias bool
		// An alias with methods gives them to a type of another name.
		if underlying, isAlias = (*parts)[i].Underlying(); isAlias && len(*parts) > 1 {
			o.First = append(o.First, o.reach(parts))
		}
	}
	if token.IsExported(name) {
		written := o.write(name)
		o.exported = append(o.exported, export{written, o.reach(parts)})
		for _, each := range lex.InterfaceMethods(underlying) {
			o.methods = append(o.methods, method{written, o.write(each)})
		}
	}
}

// write adds to the outline's text.
func (o *outliner) write(text string) span {
	o.written = append(o.written, text...)
	return tail(o.written, len(o.written)-len(text))
}

// tail returns the span from an index to the end.
func tail[T any](table []T, from int) span { return span{int32(from), int32(len(table))} }

// reach returns the number that a declaration's group has, or will have.
func (o *outliner) reach(parts *[]part) Group {
	g, known := o.numbers[parts]
	if !known {
		g = Group(len(o.reached))
		o.numbers[parts], o.reached = g, append(o.reached, parts)
	}
	return g
}

func (o *outliner) addGroup(parts []part) {
	pieces, uses, borrows, start := len(o.pieces), len(o.uses), len(o.borrows), len(o.written)
	for i, p := range parts {
		o.written = append(append(append(append(o.written, p.Keyword.String()...), ' '), p.Text...), '\n')
		if i+1 == len(parts) || parts[i+1].file != p.file {
			o.pieces, start = append(o.pieces, piece{p.file, tail(o.written, start)}), len(o.written)
		}
	}
	for _, p := range parts {
		for r := range p.References() {
			o.follow(p.file, r)
		}
	}
	slices.Sort(o.uses[uses:])
	slices.SortFunc(o.borrows[borrows:], func(a, b borrowed) int {
		return cmp.Or(cmp.Compare(a.Import, b.Import), cmp.Compare(a.Name.From, b.Name.From))
	})
	o.uses = o.uses[:uses+len(slices.Compact(o.uses[uses:]))]
	o.borrows = o.borrows[:borrows+len(slices.Compact(o.borrows[borrows:]))]
	o.groups = append(o.groups, group{tail(o.pieces, pieces), tail(o.uses, uses), tail(o.borrows, borrows)})
}

// follow adds to the tables what a reference in one of the files may mean.
func (o *outliner) follow(file int32, r lex.Reference) {
	imports := o.qualifiers[file]
	borrow := func(from []*lex.Declaration, name []byte) {
		for _, each := range from {
			o.borrows = append(o.borrows, borrowed{o.importIndex(file, each), o.borrowedName(name)})
		}
	}
	switch declaration := o.declaring[string(r.Name)]; {
	case len(r.Name) == 0:
	case declaration != nil:
		o.uses = append(o.uses, o.reach(declaration))
	case len(r.Member) > 0 && imports[string(r.Name)] != nil:
		borrow(imports[string(r.Name)], r.Member)
	case imports["."] != nil && token.IsExported(string(r.Name)):
		borrow(imports["."], r.Name)
	case len(r.Member) > 0:
		borrow(imports[""], r.Member)
	}
}

func (o *outliner) borrowedName(name []byte) span {
	written, known := o.borrowedNames[string(name)]
	if !known {
		written = o.write(string(name))
		o.borrowedNames[string(name)] = written
	}
	return written
}

func (o *outliner) importIndex(file int32, d *lex.Declaration) int32 {
	index, known := o.importIndexes[d]
	if !known {
		index = int32(len(o.imports))
		o.importIndexes[d], o.imports = index, append(o.imports, imported{file, o.write(importName(d)), o.write(d.Path)})
	}
	return index
}
