package outline

import (
	"bytes"
	"cmp"
	"go/token"
	"maps"
	"slices"

	"github.com/fixlife/fixlife/internal/load/lex"
)

// A part is a declaration that can be checked apart from its neighbours.
type part struct {
	*lex.Declaration

	file int
}

// An outliner makes the outline of a package from the skeletons of its files.
type outliner struct {
	Outline

	// qualifiers maps the names of each file's imports to them. "" stands for a name that is not known.
	qualifiers []map[string][]*lex.Declaration
	// declaring maps each name to its declaration. Constants of one block share theirs.
	declaring map[string]*[]part
	reached   []*[]part
	groups    map[*[]part]int
	imports   map[*lex.Declaration]int
}

// New keeps the declarations that exported names lead to. Most of a package's
// imports serve none of those, and so are never read. Unexported methods go
// too where no importer's types depend on them, unless allMethods is set.
func New(skeletons [][]byte, allMethods bool, packageName func(importPath string) string) *Outline {
	o := &outliner{
		Outline:   Outline{Exported: map[string]int{}, Interfaces: map[string][]string{}},
		declaring: map[string]*[]part{}, groups: map[*[]part]int{}, imports: map[*lex.Declaration]int{},
	}
	var parts []part
	for file, skeleton := range skeletons {
		declarations, ok := lex.Declarations(skeleton)
		o.Broken = o.Broken || !ok
		qualifiers := map[string][]*lex.Declaration{}
		for i := range declarations {
			if d := &declarations[i]; d.Keyword == token.IMPORT {
				name := cmp.Or(importName(d), packageName(d.Path))
				qualifiers[name] = append(qualifiers[name], d)
			} else {
				parts = append(parts, part{d, file})
			}
		}
		o.qualifiers = append(o.qualifiers, qualifiers)
	}
	if !allMethods {
		parts = withoutUnseenMethods(parts)
	}
	for _, p := range parts {
		o.declare(p)
	}
	for _, name := range slices.Sorted(maps.Keys(o.declaring)) {
		o.offer(name, o.declaring[name])
	}
	for len(o.Groups) < len(o.reached) {
		o.Groups = append(o.Groups, o.newGroup(*o.reached[len(o.Groups)]))
	}
	// A copy, so that the skeletons can be collected.
	return new(o.Outline)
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
		o.Exported[name] = o.reach(parts)
		for _, method := range lex.InterfaceMethods(underlying) {
			o.Interfaces[method] = append(o.Interfaces[method], name)
		}
	}
}

// reach returns the index that a declaration's group has, or will have.
func (o *outliner) reach(parts *[]part) int {
	index, known := o.groups[parts]
	if !known {
		index = len(o.reached)
		o.groups[parts], o.reached = index, append(o.reached, parts)
	}
	return index
}

func (o *outliner) newGroup(parts []part) (g Group) {
	size := 0
	for _, p := range parts {
		size += len(p.Keyword.String()) + len(p.Text) + len(" \n")
	}
	text := make([]byte, 0, size)
	for i, p := range parts {
		text = append(append(append(append(text, p.Keyword.String()...), ' '), p.Text...), '\n')
		if i+1 == len(parts) || parts[i+1].file != p.file {
			g.Pieces, text = append(g.Pieces, Piece{File: p.file, Text: slices.Clip(text)}), text[len(text):]
		}
		for r := range p.References() {
			o.follow(&g, p.file, r)
		}
	}
	slices.Sort(g.Uses)
	slices.SortFunc(g.Borrows, func(a, b Borrowed) int {
		return cmp.Or(cmp.Compare(a.Import, b.Import), cmp.Compare(a.Name, b.Name))
	})
	g.Uses, g.Borrows = slices.Clone(slices.Compact(g.Uses)), slices.Clone(slices.Compact(g.Borrows))
	return g
}

// follow adds to a group what a reference in one of the files may mean.
func (o *outliner) follow(g *Group, file int, r lex.Reference) {
	imports := o.qualifiers[file]
	borrow := func(from []*lex.Declaration, name []byte) {
		for _, imported := range from {
			g.Borrows = append(g.Borrows, Borrowed{o.importIndex(file, imported), string(name)})
		}
	}
	switch declaration := o.declaring[string(r.Name)]; {
	case len(r.Name) == 0:
	case declaration != nil:
		g.Uses = append(g.Uses, o.reach(declaration))
	case len(r.Member) > 0 && imports[string(r.Name)] != nil:
		borrow(imports[string(r.Name)], r.Member)
	case imports["."] != nil && token.IsExported(string(r.Name)):
		borrow(imports["."], r.Name)
	case len(r.Member) > 0:
		borrow(imports[""], r.Member)
	}
}

func (o *outliner) importIndex(file int, d *lex.Declaration) int {
	index, known := o.imports[d]
	if !known {
		index = len(o.Imports)
		o.imports[d], o.Imports = index, append(o.Imports, Import{File: file, Name: importName(d), Path: d.Path})
	}
	return index
}
