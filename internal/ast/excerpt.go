package ast

import (
	"bytes"
	"cmp"
	"go/ast"
	"go/token"
	"maps"
	"slices"

	"github.com/fixlife/fixlife/internal/linediff"
	"github.com/fixlife/fixlife/internal/source"
)

// An Excerpter renders changes one at a time, each in an excerpt of its files: the imports, and the
// declarations in and around its edits. So many changes to one file do not each cost the whole of it.
type Excerpter struct {
	layouts map[*source.File]*layout
	// Rendered counts, by path, the bytes that have been rendered.
	Rendered map[string]int
}

// NewExcerpter returns an Excerpter that has rendered nothing.
func NewExcerpter() *Excerpter {
	return &Excerpter{layouts: map[*source.File]*layout{}, Rendered: map[string]int{}}
}

// Replacements returns, by path, what Render would do to the files for this change alone.
func (x *Excerpter) Replacements(c *Change) (map[string][]linediff.Replacement, error) {
	if all, ok, err := x.inExcerpts(c.settled()); ok || err != nil {
		return all, err
	}
	texts, err := Render(c)
	if err != nil {
		return nil, err
	}
	all := map[string][]linediff.Replacement{}
	for _, f := range c.Files() {
		x.Rendered[f.Path] += len(f.Text)
		all[f.Path] = linediff.Replacements(f.Text, texts[f.Path])
	}
	return all, nil
}

// inExcerpts takes a settled copy of a change, and reports whether its replacements could all be placed in their files.
func (x *Excerpter) inExcerpts(c *Change) (all map[string][]linediff.Replacement, ok bool, err error) {
	nodes := map[*source.File][]ast.Node{}
	note := func(n ast.Node) {
		f := c.prog.FileAt(n.Pos())
		nodes[f] = append(nodes[f], n)
	}
	for _, e := range c.edits {
		note(e.node)
	}
	for _, h := range c.holes {
		note(h.node)
	}
	prog := excerpted{c.prog, map[*source.File]*excerpt{}}
	for f := range nodes {
		if x.layouts[f] == nil {
			x.layouts[f] = newLayout(f)
		}
		prog.excerpts[f] = x.layouts[f].excerpt(nodes[f])
		x.Rendered[f.Path] += len(prog.excerpts[f].Text)
	}
	c.prog = prog
	for i, use := range c.imports {
		c.imports[i].file = prog.standIn(use.file)
	}
	texts, err := renderSettled(c)
	if err != nil {
		return nil, false, err
	}
	all = map[string][]linediff.Replacement{}
	for f, e := range prog.excerpts {
		for _, r := range linediff.Replacements(e.Text, texts[f.Path]) {
			if r, ok = e.inFile(r); !ok {
				return nil, false, nil
			}
			all[f.Path] = append(all[f.Path], r)
		}
	}
	return all, true, nil
}

// excerpted is a program in which some files are cut down.
type excerpted struct {
	source.Program

	excerpts map[*source.File]*excerpt
}

func (p excerpted) FileAt(pos token.Pos) *source.File { return p.standIn(p.Program.FileAt(pos)) }

func (p excerpted) standIn(f *source.File) *source.File {
	if e := p.excerpts[f]; e != nil {
		return e.File
	}
	return f
}

// A section is a run of whole lines with its declarations. The first holds the package clause and the imports.
type section struct {
	start, end, line int
	decls            []ast.Decl
	imports          map[[2]string]bool
}

// A layout is a file cut into sections.
type layout struct {
	file     *source.File
	sections []section
	// users lists for each import the sections that use it, shortest first.
	users map[[2]string][]int
}

func newLayout(f *source.File) *layout {
	l := &layout{file: f, sections: []section{{line: 1}}, users: map[[2]string][]int{}}
	for _, decl := range f.Syntax.Decls {
		last := &l.sections[len(l.sections)-1]
		if start, ok := firstLine(f, decl); ok {
			last.end = start
			l.sections = append(l.sections,
				section{start: start, line: last.line + bytes.Count(f.Text[last.start:start], []byte("\n"))})
			last = &l.sections[len(l.sections)-1]
		}
		last.decls = append(last.decls, decl)
	}
	l.sections[len(l.sections)-1].end = len(f.Text)
	for i := range l.sections {
		s := &l.sections[i]
		s.imports = importsUsed(&tree{file: withDecls(f, s.decls)}, func(*ast.Ident) bool { return true })
		for key := range s.imports {
			l.users[key] = append(l.users[key], i)
		}
	}
	length := func(i int) int { return l.sections[i].end - l.sections[i].start }
	for _, users := range l.users {
		slices.SortStableFunc(users, func(a, b int) int { return cmp.Compare(length(a), length(b)) })
	}
	return l
}

// firstLine returns the offset of the line on which a declaration starts, with its comment, if a section can start there.
func firstLine(f *source.File, decl ast.Decl) (offset int, ok bool) {
	var doc *ast.CommentGroup
	switch decl := decl.(type) {
	case *ast.FuncDecl:
		doc = decl.Doc
	case *ast.GenDecl:
		if doc = decl.Doc; decl.Tok == token.IMPORT {
			return 0, false
		}
	}
	pos := decl.Pos()
	if doc != nil {
		pos = doc.Pos()
	}
	above := bytes.TrimRight(f.Text[:f.Offset(pos)], " \t")
	return len(above), bytes.HasSuffix(above, []byte("\n"))
}

func withDecls(f *source.File, decls []ast.Decl) *source.File {
	file, syntax := *f, *f.Syntax
	file.Syntax, syntax.Decls = &syntax, decls
	return &file
}

// An excerpt is a file made of some sections of another. Its syntax is shared, so its positions do not fit its text.
type excerpt struct {
	*source.File

	parts []part
	// complete says that it ends where the file does.
	complete bool
}

// A part is a section with its offset and line in an excerpt.
type part struct {
	section

	offset, firstLine int
}

// excerpt takes the sections that hold the nodes. Their neighbours come too, which decide spacing
// and alignment, and for each of their imports another user, so that it is not taken for orphaned.
func (l *layout) excerpt(nodes []ast.Node) *excerpt {
	edited := map[int]bool{}
	for _, n := range nodes {
		i, _ := slices.BinarySearchFunc(l.sections, l.file.Offset(n.Pos()), func(s section, offset int) int {
			return s.end - 1 - offset
		})
		for ; i < len(l.sections) && l.sections[i].start < l.file.Offset(n.End()); i++ {
			edited[i] = true
		}
	}
	taken := map[int]bool{0: true, min(1, len(l.sections)-1): true}
	for i := range edited {
		taken[max(i-1, 0)], taken[i], taken[min(i+1, len(l.sections)-1)] = true, true, true
		for key := range l.sections[i].imports {
			if other := slices.IndexFunc(l.users[key], func(user int) bool { return !edited[user] }); other >= 0 {
				taken[l.users[key][other]] = true
			}
		}
	}
	e := &excerpt{File: withDecls(l.file, nil)}
	e.Text = nil
	line := 1
	for _, i := range slices.Sorted(maps.Keys(taken)) {
		s := l.sections[i]
		text := l.file.Text[s.start:s.end]
		e.parts = append(e.parts, part{s, len(e.Text), line})
		e.Text, e.Syntax.Decls = append(e.Text, text...), append(e.Syntax.Decls, s.decls...)
		line += bytes.Count(text, []byte("\n"))
	}
	if e.complete = taken[len(l.sections)-1]; !e.complete {
		// With a blank line at its end, it would not pass for gofmt-clean.
		code := len(bytes.TrimRight(e.Text, "\r\n"))
		e.Text = e.Text[:code+bytes.IndexByte(e.Text[code:], '\n')+1]
	}
	return e
}

// inFile moves a replacement to the whole file. It fails for one that touches a place where sections are left out.
func (e *excerpt) inFile(r linediff.Replacement) (_ linediff.Replacement, ok bool) {
	var home part
	for i, p := range e.parts {
		if p.offset <= r.Offset {
			home = p
		}
		if i > 0 && e.parts[i-1].end != p.start && r.Offset <= p.offset && p.offset <= r.EndOffset {
			return r, false
		}
	}
	ok = e.complete || r.EndOffset < len(e.Text)
	lines, offset := home.line-home.firstLine, home.start-home.offset
	r.Line, r.EndLine, r.Offset, r.EndOffset = r.Line+lines, r.EndLine+lines, r.Offset+offset, r.EndOffset+offset
	return r, ok
}
