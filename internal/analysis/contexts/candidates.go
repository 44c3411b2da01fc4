package contexts

import (
	"cmp"
	"go/ast"
	"go/types"
	"slices"

	"github.com/fixlife/fixlife/internal/analysis/index"
	"github.com/fixlife/fixlife/internal/analysis/library"
)

// A candidate is a context or stop channel that can be named at a site.
type candidate struct {
	Choice

	// path is what Code reads. Unlike Signal, it does not look through aliases.
	path     index.Path
	lifetime lifetime
}

func (c candidate) isField() bool {
	last, _ := contextMethod.Split()
	return c.path.Steps != "" && !c.path.Steps.Has(last)
}

// candidatesAt lists the contexts and stop channels that could serve at site, innermost first. A function's own
// context hides those of the functions around it, even if discarded. Requests and fields come in only where no
// variable does, but for a field that the work already uses.
func (a *Analysis) candidatesAt(site ast.Node, need Need) (candidates []candidate, discarded ast.Node) {
	var requests []candidate
	var holders []*types.Var
	for fn := a.FuncOf(site); fn != nil && discarded == nil && len(requests) == 0; fn = a.FuncOf(fn.Node) {
		for _, v := range a.visibleIn(fn, site) {
			switch isChannel := need.Channel && a.IsStopChannel(v); {
			case index.IsContext(v.Type()), isChannel:
				c := candidate{Choice: Choice{
					Code: v.Name(), Var: v, Signal: a.SignalOf(a.Declaration(v)), IsChannel: isChannel,
				}, path: index.Path{Root: v}}
				// A local that only holds Background is the bug, not a candidate.
				if c.lifetime = a.lifetimeAt(c.path, site); c.lifetime.cancellable || c.lifetime.fromCaller {
					candidates = append(candidates, c)
				}
			case index.IsParameter(v) && library.CarriesRequest(v.Type()):
				requests = append(requests, a.requestCandidate(index.Path{Root: v}, site))
			case index.IsParameter(v) && library.RequestField(v.Type()) != nil:
				requests = append(requests,
					a.requestCandidate(index.Path{Root: v}.Select(library.RequestField(v.Type())), site))
			default:
				holders = append(holders, v)
			}
		}
		if index.Some(fn.Sig.Params().Variables(), func(v *types.Var) bool { return index.IsContext(v.Type()) }) {
			discarded = fn.Type
		}
	}
	if len(candidates) == 0 && discarded == nil {
		candidates = requests
	}
	usedOnly := len(candidates) > 0 || discarded != nil
	return append(candidates, a.fieldCandidates(holders, site, need, usedOnly)...), discarded
}

func (a *Analysis) requestCandidate(request index.Path, site ast.Node) candidate {
	t, declaration := a.newTracer(), a.Declaration(request.Root)
	t.tie(declaration, library.RequestScope, route{outlived: a.Detached(site, declaration)})
	path := request.Extend(contextMethod)
	return candidate{Choice{Code: request.String() + ".Context()", Var: request.Root, Signal: path}, path, t.lifetime}
}

// visibleIn lists fn's own variables that can be named at site, latest first.
func (a *Analysis) visibleIn(fn *index.Func, site ast.Node) []*types.Var {
	info := a.Info(site)
	innermost := info.Scopes[fn.Type].Innermost(site.Pos())
	var visible []*types.Var
	for scope := innermost; scope != nil && scope != info.Scopes[fn.Type].Parent(); scope = scope.Parent() {
		for _, name := range scope.Names() {
			v, ok := scope.Lookup(name).(*types.Var)
			if !ok || v.Kind() == types.ResultVar {
				continue
			}
			id := a.Declaration(v)
			if _, found := innermost.LookupParent(name, site.Pos()); found == v && id != nil && a.FuncOf(id) == fn {
				visible = append(visible, v)
			}
		}
	}
	slices.SortFunc(visible, func(v, w *types.Var) int { return cmp.Compare(w.Pos(), v.Pos()) })
	return visible
}

// surroundings lists the code that belongs with a site, nearest first.
func (a *Analysis) surroundings(site ast.Node, need Need) []ast.Node {
	around := slices.DeleteFunc(slices.Clone(need.Near), func(n ast.Node) bool { return n == nil })
	for parent := range a.Ancestors(site) {
		if _, isLiteral := parent.(*ast.FuncLit); isLiteral || index.LoopBody(parent) != nil {
			around = append(around, parent)
		}
	}
	return around
}

// workAround is surroundings without the loops that only repeat the starting of the work.
func (a *Analysis) workAround(site ast.Node, need Need) []ast.Node {
	return slices.DeleteFunc(a.surroundings(site, need), func(n ast.Node) bool {
		return !slices.Contains(need.Near, n) &&
			(a.DeclOf(n) == nil || !a.Detached(site, a.DeclOf(n).Decl.Name) || index.LoopBody(n) != nil)
	})
}

// reads reports whether code under n reads a candidate's path.
func (a *Analysis) reads(n ast.Node, c candidate) bool {
	if !c.isField() {
		return a.Mentions(n, c.Var)
	}
	return index.Some(index.All[*ast.SelectorExpr](n), func(e *ast.SelectorExpr) bool {
		return a.PathOf(e) == c.path && !a.IsTarget(e)
	})
}
