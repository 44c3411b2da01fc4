package ast

import (
	"slices"
	"strings"

	"github.com/dave/dst"
)

// A listBuilder assembles an edited list, keeping its blank lines and the
// comments of removed items. opening is the decoration after the list's bracket.
type listBuilder struct {
	form    listForm
	opening *dst.Decorations
	items   []dst.Node
	// orphans are the comments of removed items, waiting for the next item.
	orphans dst.Decorations
	// gap is the space above a removed item, which the next item inherits.
	gap     dst.SpaceType
	removed bool
}

func editList[T dst.Node](r *renderer, owner dst.Node, list []T, form listForm, opening *dst.Decorations) []T {
	edited := len(r.edits[owner]) > 0 || slices.ContainsFunc(list, func(n T) bool { return len(r.edits[n]) > 0 })
	if !edited {
		return list
	}
	code := func(target dst.Node, kind editKind) []dst.Node {
		var nodes []dst.Node
		for _, e := range r.take(target, kind) {
			nodes = append(nodes, r.parse(nil, e, form)...)
		}
		return nodes
	}

	b := listBuilder{form: form, opening: opening}
	first := code(owner, prepend)
	for _, item := range list {
		current := []dst.Node{item}
		if len(r.take(item, remove)) > 0 {
			current = nil
		}
		for _, e := range r.take(item, replace) {
			if current != nil {
				// On a line of its own a statement keeps its comments, which would otherwise go above the one around it.
				if _, isStmt := current[0].(dst.Stmt); isStmt && len(commentsUnder(item, nil)) > 0 {
					item.Decorations().Before = max(item.Decorations().Before, dst.NewLine)
				}
				current = r.replacement(item, e, form)
			}
		}
		first = append(first, code(item, insertBefore)...)
		if len(current) == 0 {
			b.insertAfter(first)
			comments := r.rescue(item)
			if form.spacing == dst.None && item.Decorations().Before == dst.None {
				r.hoist(comments)
				comments = nil
			}
			b.remove(item, comments)
		} else {
			b.insertBefore(first, current[0])
			b.add(current...)
		}
		first = nil
		b.insertAfter(code(item, insertAfter))
	}
	b.insertAfter(append(first, code(owner, appendTo)...))
	return finishList[T](&b)
}

func (b *listBuilder) add(nodes ...dst.Node) {
	if b.removed {
		decs := nodes[0].Decorations()
		if len(b.items) == 0 || len(b.orphans) > 0 {
			decs.Before = b.gap
		} else if b.form.spacing != dst.None {
			decs.Before = max(decs.Before, b.gap)
		}
		decs.Start.Prepend(b.orphans...)
		b.orphans, b.removed = nil, false
	}
	b.items = append(b.items, nodes...)
}

func (b *listBuilder) remove(item dst.Node, comments dst.Decorations) {
	decs := item.Decorations()
	if !b.removed {
		b.gap, b.removed = decs.Before, true
	}
	b.orphans = append(b.orphans, ownLines(comments)...)
	if len(comments) > 0 && decs.After == dst.EmptyLine {
		b.orphans = append(b.orphans, "\n")
	}
}

// insertBefore adds nodes above next, taking over the blank line that it had.
func (b *listBuilder) insertBefore(nodes []dst.Node, next dst.Node) {
	if len(nodes) == 0 {
		return
	}
	decs := next.Decorations()
	b.space(nodes, decs.Before)
	first := nodes[0].Decorations()
	first.Before = max(first.Before, decs.Before)
	if len(b.items) == 0 {
		first.Before = min(first.Before, dst.NewLine)
	}
	if b.form.spacing == dst.None && decs.After == dst.None && decs.Before != dst.None {
		// The items share a line below the bracket: join them there.
		nodes[len(nodes)-1].Decorations().After, decs.Before = dst.None, dst.None
	}
	decs.Before = min(decs.Before, dst.NewLine)
	b.add(nodes...)
}

// insertAfter adds nodes below the last item, taking over the blank line that followed it.
func (b *listBuilder) insertAfter(nodes []dst.Node) {
	if len(nodes) == 0 {
		return
	}
	if len(b.items) == 0 {
		b.space(nodes, dst.None)
		nodes[0].Decorations().Before = min(nodes[0].Decorations().Before, dst.NewLine)
		b.add(nodes...)
		return
	}
	previous := b.items[len(b.items)-1].Decorations()
	b.space(nodes, previous.After)
	last := nodes[len(nodes)-1].Decorations()
	last.After = max(last.After, previous.After)
	previous.After = min(previous.After, dst.NewLine)
	if b.form.spacing == dst.None && previous.Before == dst.None {
		nodes[0].Decorations().Before, previous.After = dst.None, dst.None
	}
	b.add(nodes...)
}

// space puts new nodes on lines of their own if the form or their neighbour calls for it.
func (b *listBuilder) space(nodes []dst.Node, neighbour dst.SpaceType) {
	least := max(b.form.spacing, min(neighbour, dst.NewLine))
	for _, n := range nodes {
		decs := n.Decorations()
		decs.Before, decs.After = max(decs.Before, least), max(decs.After, least)
	}
}

func finishList[T dst.Node](b *listBuilder) []T {
	orphans := trimNewlines(b.orphans)
	switch {
	case b.removed && len(b.items) == 0:
		appendLines(b.opening, orphans)
		// A block that closed up into one line would be aligned with the lines around it.
		if len(*b.opening) == 0 && b.gap != dst.None && b.form.spacing != dst.None {
			b.opening.Append("\n")
		}
	case b.removed:
		last := b.items[len(b.items)-1].Decorations()
		last.After = min(last.After, dst.NewLine)
		if b.gap == dst.EmptyLine && len(orphans) > 0 {
			orphans = slices.Concat(dst.Decorations{"\n"}, orphans)
		}
		appendLines(&last.End, orphans)
	}
	list := make([]T, len(b.items))
	for i, n := range b.items {
		list[i] = n.(T)
	}
	return list
}

// replacement builds the nodes that take old's place, with its spacing and the
// comments that do not move elsewhere.
func (r *renderer) replacement(old dst.Node, e pendingEdit, form listForm) []dst.Node {
	nodes := r.parse(old, e, form)
	if len(nodes) == 0 {
		return nil
	}
	decs := old.Decorations()
	first, last := nodes[0].Decorations(), nodes[len(nodes)-1].Decorations()
	first.Before, last.After = decs.Before, decs.After
	r.replaced[old] = nodes
	_, isStmt := old.(dst.Stmt)
	ownLine, below := splitTrailing(decs.End)

	switch {
	case !r.moved[old]:
	case e.movesReplacementOf(old):
		for _, n := range nodes {
			r.moved[n] = true
		}
		if r.moved[old] = e.mentions(old); r.moved[old] {
			return nodes
		}
	case isStmt:
		decs.End, decs.Before, decs.After = ownLine, dst.NewLine, dst.NewLine
		appendTrailing(&last.End, below)
		return nodes
	}

	start := decs.Start
	decs.Start, decs.End = nil, nil
	if isStmt {
		r.refuseDirectives(slices.Concat(start, ownLine))
	}
	inside := r.rescue(old)
	if isStmt && strings.Contains(strings.TrimSpace(e.code), "\n") {
		// Beside the last of several lines, it would seem to be about that line alone.
		inside, ownLine = append(inside, ownLine...), nil
	}
	if first.Before == dst.None {
		r.hoist(inside)
		inside = nil
	}
	first.Start.Prepend(slices.Concat(start, ownLines(inside))...)
	last.End.Append(ownLine...)
	appendTrailing(&last.End, below)
	return nodes
}
