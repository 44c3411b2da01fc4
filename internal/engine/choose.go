package engine

import (
	"fmt"
	"go/ast"
	"go/token"
	"slices"

	edit "github.com/fixlife/fixlife/internal/ast"
	"github.com/fixlife/fixlife/internal/load"
	"github.com/fixlife/fixlife/internal/rule"
)

// A proposal is a fix, with the sites that it mends.
type proposal struct {
	fix   *rule.Fix
	sites []*site
}

func (p *proposal) refuse(reason string) {
	for _, s := range p.sites {
		s.Status, s.Plan, s.Files, s.Reason = Manual, "", nil, reason
		s.entry.refusal = reason
		s.entry.update(s.Finding)
	}
}

// takeFixes returns the step that makes as many of the sites' fixes as fit together, or nil if none can be made.
func (r *run) takeFixes(sites []*site) *step {
	waiting := slices.DeleteFunc(proposals(sites), func(p *proposal) bool {
		reason := r.obstacle(p)
		if reason != "" {
			p.refuse(reason)
		}
		return reason != ""
	})
	if r.Suggest && r.round == 0 {
		r.suggest(waiting)
	}
	for len(waiting) > 0 && r.ctx.Err() == nil {
		var batch []*proposal
		batch, waiting = r.compatible(waiting)
		taken, next := r.admitMost(batch)
		if approved := r.approved(taken, len(waiting)); len(approved) < len(taken) {
			// Those that clashed with a declined fix get their turn.
			waiting = append(slices.DeleteFunc(batch, func(p *proposal) bool {
				return slices.Contains(taken, p) || p.sites[0].Status == Manual
			}), waiting...)
			taken, next = r.admit(nil, nil, approved)
		}
		if next != nil {
			var mended []*site
			for _, p := range taken {
				mended = append(mended, p.sites...)
			}
			r.ledger.close(mended)
			return next
		}
	}
	return nil
}

func proposals(sites []*site) []*proposal {
	var list []*proposal
	byFix := map[*rule.Fix]*proposal{}
	for _, s := range sites {
		if s.fix == nil || s.entry.hidden || s.entry.declined {
			continue
		}
		if byFix[s.fix] == nil {
			byFix[s.fix] = &proposal{fix: s.fix}
			list = append(list, byFix[s.fix])
		}
		byFix[s.fix].sites = append(byFix[s.fix].sites, s)
	}
	return list
}

// obstacle says why a fix may not be made, whatever it does, or returns "".
func (r *run) obstacle(p *proposal) string {
	for _, file := range p.fix.Files() {
		name := r.snapshot.FileName(file.Path)
		switch unwritable := load.Unwritable(file.Path); {
		case file.Generated:
			return fmt.Sprintf("the fix would edit %s, which is generated; change its generator", name)
		case r.snapshot.Abridged(file.Path):
			return fmt.Sprintf("the fix would edit %s, which is too large to edit; move its data tables to a file of their own",
				name)
		case r.excludes(file.Path):
			return fmt.Sprintf("the fix would edit %s, which the config excludes", name)
		case unwritable != "":
			return fmt.Sprintf("the fix would edit %s, which %s", name, unwritable)
		case !r.AllowErrors && len(r.errorsIn(r.snapshot.PackageOf(file.Path), file.Test)) > 0:
			return fmt.Sprintf("package %s has errors; correct them, or pass --allow-errors", file.Pkg.Types.Name())
		}
	}
	nodes := p.fix.Replaced()
	for _, s := range p.sites {
		nodes = append(nodes, s.node)
	}
	for _, n := range nodes {
		if pkg := r.snapshot.FileAt(n.Pos()).Pkg; len(pkg.Errors) > 0 {
			if id := pkg.Unresolved(n); id != nil {
				return fmt.Sprintf("the type of %s is unknown, so the fix cannot be checked; correct the package's errors first",
					id.Name)
			}
		}
	}
	return ""
}

// compatible parts proposals into those that can be made together and the rest. Fixes
// wait for each other if their edits meet, or if different rules made them in one
// declaration: each was planned without the other.
func (r *run) compatible(list []*proposal) (batch, rest []*proposal) {
	owners := map[ast.Decl]string{}
	// taken holds, for each declaration, the spans edited in it, in order.
	taken := map[ast.Decl][]edit.Span{}
	after := func(spans []edit.Span, pos token.Pos) int {
		i, _ := slices.BinarySearchFunc(spans, pos, func(s edit.Span, pos token.Pos) int { return int(s.End - pos) })
		return i
	}
	for _, p := range list {
		spans := outermost(p.fix.Spans())
		if slices.ContainsFunc(spans, func(span edit.Span) bool {
			decl := r.declarationAt(span.Pos)
			i := after(taken[decl], span.Pos)
			return owners[decl] != "" && owners[decl] != p.sites[0].Rule ||
				i < len(taken[decl]) && taken[decl][i].Pos <= span.End
		}) {
			rest = append(rest, p)
			continue
		}
		batch = append(batch, p)
		for _, span := range spans {
			decl := r.declarationAt(span.Pos)
			owners[decl], taken[decl] = p.sites[0].Rule, slices.Insert(taken[decl], after(taken[decl], span.Pos), span)
		}
	}
	return batch, rest
}

// outermost sorts spans and merges those that meet.
func outermost(spans []edit.Span) []edit.Span {
	slices.SortFunc(spans, func(a, b edit.Span) int { return int(a.Pos - b.Pos) })
	var merged []edit.Span
	for _, span := range spans {
		if last := len(merged) - 1; last >= 0 && span.Pos <= merged[last].End {
			merged[last].End = max(merged[last].End, span.End)
		} else {
			merged = append(merged, span)
		}
	}
	return merged
}

// declarationAt returns the first top-level declaration that does not end before pos, or else the last.
func (r *run) declarationAt(pos token.Pos) ast.Decl {
	decls := r.snapshot.FileAt(pos).Syntax.Decls
	i, _ := slices.BinarySearchFunc(decls, pos, func(d ast.Decl, pos token.Pos) int { return int(d.End() - pos) })
	return decls[min(i, len(decls)-1)]
}

// admitMost is admit for a new batch. It first weeds out the proposals that fail
// on their own, which is cheaper than trying each beside all that were taken.
func (r *run) admitMost(batch []*proposal) ([]*proposal, *step) {
	sound, next := r.dropUnsound(batch)
	if next != nil {
		return sound, next
	}
	return r.admit(nil, nil, sound)
}

// dropUnsound refuses the proposals that fail alone and returns the rest, with their step if all verified together.
func (r *run) dropUnsound(list []*proposal) ([]*proposal, *step) {
	if r.ctx.Err() != nil {
		return nil, nil
	}
	next, err := r.verify(list)
	switch {
	case err == nil:
		return list, next
	case len(list) == 1:
		list[0].refuse(err.Error())
		return nil, nil
	}
	first, second := list[:len(list)/2], list[len(list)/2:]
	switch blamed := r.blame(list, err); len(blamed) {
	case 0:
	case len(list):
		for _, p := range list {
			p.refuse(blamed[p].Error())
		}
		return nil, nil
	default:
		// One may be blamed for what it does only beside the others, so the blamed are tried again without them.
		first = slices.DeleteFunc(slices.Clone(list), func(p *proposal) bool { return blamed[p] == nil })
		second = slices.DeleteFunc(slices.Clone(list), func(p *proposal) bool { return blamed[p] != nil })
	}
	r.dropUnsound(first)
	sound, next := r.dropUnsound(second)
	rest := slices.DeleteFunc(slices.Clone(list), func(p *proposal) bool { return p.sites[0].Status == Manual })
	if len(rest) != len(sound) {
		next = nil
	}
	return rest, next
}

// admit adds to the taken proposals, whose step is so far, all of more that verify with them.
// One that fails alone is refused; one that fails only in company is left for a later round.
func (r *run) admit(taken []*proposal, soFar *step, more []*proposal) ([]*proposal, *step) {
	if len(more) == 0 || r.ctx.Err() != nil {
		return taken, soFar
	}
	all := slices.Concat(taken, more)
	next, err := r.verify(all)
	switch {
	case err == nil:
		return all, next
	case len(more) > 1:
		taken, soFar = r.admit(taken, soFar, more[:len(more)/2])
		return r.admit(taken, soFar, more[len(more)/2:])
	case len(taken) == 0:
		more[0].refuse(err.Error())
	}
	return taken, soFar
}
