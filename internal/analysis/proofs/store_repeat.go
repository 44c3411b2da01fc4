package proofs

import (
	"go/ast"
	"go/constant"
	"go/types"
	"slices"

	"github.com/fixlife/fixlife/internal/analysis/caches"
	"github.com/fixlife/fixlife/internal/analysis/effects"
	"github.com/fixlife/fixlife/internal/analysis/index"
	"github.com/fixlife/fixlife/internal/analysis/library"
	"github.com/fixlife/fixlife/internal/analysis/values"
)

// mayRepeat answers whether the lookup, and all else that a hit would have skipped, may be done again for the same key.
func (p *storeProof) mayRepeat() index.Answer {
	answer := p.isRepeatable(p.lookup.Call, true)
	for _, way := range p.ways {
		for _, move := range slices.Concat(way.before, way.after) {
			skipped := len(way.hitTests) == 0 && p.afterMiss.Holds() ||
				slices.ContainsFunc(way.hitTests, func(c *caches.HitTest) bool {
					return p.a.Consults(c.Read, move) != nil
				})
			if answer.Holds() && skipped && !index.Contains(p.a.Statement(p.store.Node), move) {
				answer = p.isRepeatable(move, false)
			}
		}
	}
	return answer.Advise("if it is safe to do again after a failure, store only when the error is nil")
}

func (p *storeProof) isRepeatable(n ast.Node, isLookup bool) index.Answer {
	for e := range p.allEffects(n) {
		call, _ := e.Node.(*ast.CallExpr)
		site, _ := e.Site().(ast.Expr)
		repeatable := index.Proved()
		switch {
		case !isLookup && (p.isOwnEffect(e) || p.a.AccessAt(site) != nil),
			p.accessIn(e) != nil && p.accessIn(e).Op != library.CacheStore:
		case e.Kind.Has(effects.Quiet | effects.Locks | effects.Unlocks | effects.Sleeps | effects.Waits | effects.Exits):
		case e.Kind == effects.Receives &&
			(isLookup || p.a.DoneOf(index.Received(p.a.Statement(e.Node))) != nil || e.Optional || p.isKey(e.Node)):
		case e.Kind.Has(effects.Sends|effects.Receives) && p.isGivenBack(e):
		case e.Kind == effects.Writes:
			if isLookup && !p.isRepeatableWrite(e) {
				repeatable = p.a.Objection(e)
			}
		case e.Kind.Has(effects.Unknown|effects.IO) && call != nil:
			repeatable = p.onlyReads(call, e.Kind, isLookup)
		case e.Kind == effects.Spawns && (isLookup || p.fills(call)) && len(p.handedOver(e)) > 0,
			p.opOn(e) != library.NoCacheOp:
		case call != nil && library.IsCancelFunc(p.a.TypeOf(call.Fun)), p.a.MethodCall(site, "Broadcast") != nil:
		case e.Kind.Has(effects.Sends|effects.Receives|effects.Closes|effects.Counts|effects.Signals) &&
			p.isMadeForCall(e.Path.Root):
		default:
			repeatable = p.a.Objection(e)
		}
		if !repeatable.Holds() {
			repeatable.Why += ", and the entry may be what keeps that from being done twice"
			return repeatable
		}
	}
	return index.Proved()
}

// isKey reports whether n gives the key of an access to the cache, and so is for the next entry and not for this one.
func (p *storeProof) isKey(n ast.Node) bool {
	element, ok := p.a.Parent(n).(*ast.IndexExpr)
	return ok && element.Index == n && p.a.AccessAt(element) != nil && p.isOwn(p.a.AccessAt(element))
}

// isGivenBack reports whether a send or receive takes a turn at a semaphore that its own function hands back.
func (p *storeProof) isGivenBack(turn effects.Effect) bool {
	fn := p.a.DeclOf(turn.Node)
	return fn != nil && turn.Subject != nil && index.Some(p.a.Effects(fn.Body), func(e effects.Effect) bool {
		return e.Kind|turn.Kind == effects.Sends|effects.Receives && e.Subject == turn.Subject &&
			index.Contains(fn.Node, e.Node)
	})
}

// isMadeForCall reports whether v is a local that holds a value of its own, made on each call.
func (p *storeProof) isMadeForCall(v *types.Var) bool {
	if v == nil || !index.IsLocal(v) || index.IsParameter(v) || p.a.Declaration(v) == nil {
		return false
	}
	_, isStruct := v.Type().Underlying().(*types.Struct)
	outer := p.a.Owner(v) != p.lookup.Func && p.a.Owner(v) == p.a.Owner(p.store.Cache.Root)
	return !outer && (isStruct || p.a.IsNew(p.a.Declaration(v)))
}

// isRepeatableWrite reports whether a write inside the lookup comes to the same if it is made
// again, or only counts attempts.
func (p *storeProof) isRepeatableWrite(e effects.Effect) bool {
	root := e.Path.Root
	if root != nil && (p.isOutcome(root) || index.IsLocal(root) && !index.IsParameter(root)) || p.accessIn(e) != nil {
		return true
	}
	switch n := e.Node.(type) {
	case *ast.AssignStmt:
		return n.Tok.String() == "=" && !slices.ContainsFunc(n.Rhs, func(value ast.Expr) bool {
			return e.Subject == nil || p.a.Mentions(value, e.Subject)
		})
	case *ast.IncDecStmt:
		return p.grows(n)
	case *ast.CallExpr:
		return p.grows(n) || library.BehaviourOf(p.a.Callee(n)) == library.Decodes ||
			p.a.MethodCall(n, "Store", "Set", "Put", "Get") != nil
	}
	return false
}

// onlyReads answers whether a call whose body is not read changes nothing outside the process.
func (p *storeProof) onlyReads(call *ast.CallExpr, kind effects.Kind, isLookup bool) index.Answer {
	callee, name := p.a.Callee(call), p.a.LookupName(call)
	reads := library.IsReadName(name)
	if callee == nil && p.mayHoldAction(call.Fun) {
		reads = index.No
	}
	writes := index.Refuted(call, "%s may change something", p.a.CalleeText(call))
	switch {
	case p.a.Called(call) != nil:
		return index.Undecided(call, "%s goes too deep to be followed", p.a.CalleeText(call))
	case p.sendsMutation(call):
		return writes
	case library.OnlyReads(callee), p.isGetRequest(call), p.a.AccessAt(call) != nil, p.writesToMemory(call):
		return index.Proved()
	case !p.a.IsFallible(call):
		// A library's call that cannot fail builds a request or notes a span.
		if reads == index.No && len(p.a.Results(call)) == 0 && (callee == nil || p.a.Program.Owns(callee.Pos())) {
			return writes
		}
		return index.Proved()
	case reads == index.Yes:
		return index.Proved()
	case reads == index.No, kind == effects.Commands:
		return writes
	case slices.ContainsFunc(call.Args, func(arg ast.Expr) bool { return p.a.FuncValue(arg) != nil }):
		return index.Proved() // it runs a function that is judged too
	case len(p.a.Results(call)) == 1 && len(p.a.FilledBy(call)) == 0 &&
		library.IsReadName(p.a.LookupName(p.lookup.Call)) != index.Yes:
		return index.Undecided(call, "%s gives nothing but an error, so it may change something", p.a.CalleeText(call))
	case !isLookup:
		return index.Proved()
	}
	return p.looksLikeMemo(call)
}

// mayHoldAction reports whether a function value can be one whose body is not read, and that is
// named as an action or does I/O.
func (p *storeProof) mayHoldAction(function ast.Expr) bool {
	return slices.ContainsFunc(p.a.Origins(values.Value{Expr: function}), func(e values.Edge) bool {
		fn, ok := p.a.ObjectOf(e.From.Expr).(*types.Func)
		if !ok || e.Kind != values.Made || library.OnlyReads(fn) || p.a.Source(fn) != nil {
			return false
		}
		reads := library.IsReadName(fn.Name())
		return reads == index.No || reads == index.Unknown && library.BehaviourOf(fn) == library.Commands
	})
}

// sendsMutation reports whether a call is given a statement that changes a database.
func (p *storeProof) sendsMutation(call *ast.CallExpr) bool {
	return slices.ContainsFunc(p.a.SourcesOf(call.Args...), func(arg ast.Expr) bool {
		return !p.a.IsLookup(arg) && index.Some(index.All[ast.Expr](arg), func(e ast.Expr) bool {
			text := p.a.Constant(e)
			return text != nil && text.Kind() == constant.String && library.IsSQLMutation(constant.StringVal(text))
		})
	})
}

// writesToMemory reports whether a call such as io.Copy or fmt.Fprintf writes to a buffer or a hash.
func (p *storeProof) writesToMemory(call *ast.CallExpr) bool {
	target := p.a.Receiver(call)
	if target == nil && len(call.Args) > 0 {
		target = call.Args[0]
	}
	return target != nil && library.IsMemoryWriter(p.a.TypeOf(target))
}

// isGetRequest reports whether a call sends an HTTP request that can only be a GET or a HEAD.
func (p *storeProof) isGetRequest(call *ast.CallExpr) bool {
	if len(call.Args) != 1 || !index.IsNamed(p.a.TypeOf(call.Args[0]), "net/http.Request") {
		return false
	}
	return p.isGet(call.Args[0], maxGetters)
}

func (p *storeProof) isGet(request ast.Expr, depth int) bool {
	return depth > 0 && !slices.ContainsFunc(p.a.Origins(values.Value{Expr: request}), func(e values.Edge) bool {
		if e.Kind == values.Zero {
			return false
		}
		if derived := p.a.MethodCall(e.From.Expr, "WithContext", "Clone"); derived != nil {
			return !p.isGet(derived, depth-1)
		}
		made := p.a.CallTo(e.From.Expr, "net/http.NewRequest", "net/http.NewRequestWithContext")
		if made == nil || len(made.Args) < 3 {
			return true
		}
		method := values.Value{Expr: made.Args[len(made.Args)-3], Frame: e.From.Frame}
		return slices.ContainsFunc(p.a.Origins(method), func(e values.Edge) bool {
			return e.Kind != values.Constant ||
				!slices.Contains([]string{`"GET"`, `"HEAD"`}, p.a.Constant(e.From.Expr).ExactString())
		})
	})
}

// looksLikeMemo answers whether a call of which neither body nor name tells is used as a read is:
// the key says all that the lookup is asked, and nothing around it speaks of an action or of duplicates.
func (p *storeProof) looksLikeMemo(call *ast.CallExpr) index.Answer {
	unknown := func(why string) index.Answer {
		return index.Undecided(call, "what %s does cannot be seen, %s", p.a.CalleeText(call), why)
	}
	if library.IsReadName(p.a.LookupName(p.lookup.Call)) == index.No {
		return unknown("and " + p.a.LookupName(p.lookup.Call) + " is named as an action")
	}
	purpose := index.Unknown
	if fn := p.a.DeclOf(p.lookup.Call); fn != nil {
		if purpose = library.IsReadName(fn.Obj.Name()); purpose == index.No {
			return unknown("and " + fn.Obj.Name() + " is named as an action")
		}
		if library.SpeaksOfDuplicates(fn.Decl.Doc.Text() + p.a.Text(fn.Decl) + p.docOf(p.store.Cache)) {
			return unknown("and the code speaks of duplicates")
		}
	}
	key := p.inputsOf(p.store.Keys())
	asked := p.inputsOf(append([]ast.Expr{p.lookup.Call.Fun}, p.lookup.Call.Args...))
	for _, input := range asked {
		_, isFunc := input.Root.Type().Underlying().(*types.Signature)
		if purpose != index.Yes && !slices.ContainsFunc(key, func(part index.Path) bool { return part.Covers(input) }) &&
			(!isFunc || len(asked) == 1 && len(key) > 0) {
			return unknown("the key does not say what it is asked (" + input.String() + ")")
		}
	}
	return index.Proved()
}

// docOf returns the comments on a cache's variable and on the type that holds it.
func (p *storeProof) docOf(cache index.Path) (text string) {
	id := p.a.Declaration(cache.Last())
	if id == nil {
		return ""
	}
	for parent := range p.a.Ancestors(id) {
		switch parent := parent.(type) {
		case *ast.Field:
			text += parent.Doc.Text() + parent.Comment.Text()
		case *ast.TypeSpec:
			text += parent.Name.Name + " " + parent.Doc.Text()
		case *ast.GenDecl:
			text += parent.Doc.Text()
		}
	}
	return text
}

// inputsOf lists the parts of the lookup's function's parameters, contexts and clients aside, that some
// expressions are computed from.
func (p *storeProof) inputsOf(exprs []ast.Expr) (inputs []index.Path) {
	for _, source := range p.a.SourcesOf(exprs...) {
		ast.Inspect(source, func(n ast.Node) bool {
			e, _ := n.(ast.Expr)
			path := p.a.PathOf(e)
			if path.Root != nil && path.Root.Kind() == types.ParamVar && p.a.Owner(path.Root) == p.lookup.Func &&
				path.Root != p.store.Cache.Root {
				if iface, ok := p.a.TypeOf(e).Underlying().(*types.Interface); !ok || iface.NumMethods() == 0 {
					inputs = append(inputs, path)
				}
			}
			return path.Root == nil
		})
	}
	return inputs
}
