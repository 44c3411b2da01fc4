package constructorgoroutine

import (
	"fmt"
	"go/ast"
	"go/constant"
	"go/types"
	"regexp"
	"slices"

	"github.com/fixlife/fixlife/internal/analysis/index"
	"github.com/fixlife/fixlife/internal/analysis/resources"
)

// An owner is the object that a constructor builds, of a type with a blocking Run.
type owner struct {
	named *types.Named
	// creation is its composite literal or new(T), and local the variable that holds it, if any.
	creation ast.Expr
	local    *types.Var
	// result is its place among the constructor's results; byPointer says that no copy is returned.
	result    int
	byPointer bool
	run       *index.Func
}

// ownerOf returns the one object that the goroutine's constructor returns, or nil if it has no Run to move into.
func (c checker) ownerOf(g *goroutine) *owner {
	for result := range g.constructor.Sig.Results().Len() {
		o := c.returned(g.constructor, result)
		if o == nil {
			continue
		}
		for _, name := range []string{"Run", "Start"} {
			run := c.Source(index.Method(o.named, name))
			if run == nil || index.Named(run.Sig.Recv().Type()).Obj() != o.named.Obj() || c.FileOf(run.Node).Pkg != c.File.Pkg {
				continue
			}
			if index.Some(run.Sig.Params().Variables(), func(v *types.Var) bool { return index.IsContext(v.Type()) }) && c.BlockingStatement(run) != nil {
				o.run = run
				return o
			}
		}
	}
	return nil
}

func (c checker) returned(constructor *index.Func, result int) *owner {
	var o *owner
	for ret := range index.Own[*ast.ReturnStmt](constructor.Body) {
		if len(ret.Results) != constructor.Sig.Results().Len() {
			return nil
		}
		e := ret.Results[result]
		if c.IsNil(e) {
			continue
		}
		creation := c.creation(e)
		if creation == nil || index.Named(c.TypeOf(creation)) == nil || o != nil && o.creation != creation {
			return nil
		}
		_, byPointer := c.TypeOf(e).(*types.Pointer)
		o = &owner{named: index.Named(c.TypeOf(creation)).Origin(), creation: creation, local: c.LocalOf(index.Unaddress(e)), result: result, byPointer: byPointer}
	}
	if o != nil {
		if _, isStruct := o.named.Underlying().(*types.Struct); isStruct {
			return o
		}
	}
	return nil
}

// whyNotRun says why some object would lose the loop, or gain one, if Run started it, or returns "".
func (c checker) whyNotRun(g *goroutine, o *owner) string {
	name := o.run.Obj.Name()
	if other := c.otherCreation(o); other != nil {
		return fmt.Sprintf("the object made at %s has no such goroutine", c.Where(other))
	}
	callers := c.Callers(g.constructor)
	offersRun := types.IsInterface(g.constructor.Sig.Results().At(o.result).Type()) && index.Method(g.constructor.Sig.Results().At(o.result).Type(), name) != nil
	switch {
	case !c.Program.Whole():
		return "that depends on callers in other packages"
	case (len(callers.Values) > 0 || len(callers.Calls) == 0) && !offersRun:
		return "no user of the constructor is seen to call " + name
	}
	for _, call := range callers.Calls {
		journey := c.Follow(call, o.result)
		runs := slices.DeleteFunc(slices.Clone(journey.Ends), func(end ast.Expr) bool { return !c.Selects(end, name) && !c.isHandedOver(end, name) })
		if len(runs) == 0 && (!offersRun || !journey.Lost) {
			return fmt.Sprintf("the caller at %s never calls %s", c.Where(call), name)
		}
		serves := c.servesOthers(g, o, journey, runs)
		for _, run := range runs {
			if serves && c.runsOnLeaderOnly(o, run, call) {
				return fmt.Sprintf("%s happens only on the leader (%s), while the object serves every replica", name, c.Where(run))
			}
			if started := c.MethodAt(run, name); started != nil && c.isWorkerPool(started, call) {
				return fmt.Sprintf("%s is started several times over at %s", name, c.Where(run))
			}
		}
	}
	return ""
}

// otherCreation returns a place, other than the constructor, that makes an object which may be run, or nil.
func (c checker) otherCreation(o *owner) ast.Node {
	creates := func(use *ast.Ident) bool {
		var e ast.Node = c.Whole(use)
		if _, instantiated := c.Parent(e).(*ast.IndexExpr); instantiated {
			e = c.Parent(e)
		}
		switch parent := c.Parent(e).(type) {
		case *ast.CompositeLit:
			return parent != o.creation && !c.isAssertion(parent)
		case *ast.CallExpr:
			return parent != o.creation && c.CalleeName(parent) == "new" && !c.isAssertion(parent)
		case *ast.ValueSpec:
			return len(parent.Values) == 0
		}
		return false
	}
	if uses := c.Uses(o.named.Obj()); slices.ContainsFunc(uses, creates) {
		return uses[slices.IndexFunc(uses, creates)]
	}
	if tests := c.TestUses(o.named.Obj()); slices.ContainsFunc(tests, creates) && len(c.TestUses(o.run.Obj)) > 0 {
		return tests[slices.IndexFunc(tests, creates)]
	}
	return nil
}

// isAssertion reports whether e stands in "var _ I = …".
func (c checker) isAssertion(e ast.Expr) bool {
	spec := index.Enclosing[*ast.ValueSpec](c.Index, e)
	return spec != nil && spec.Names[0].Name == "_"
}

// isHandedOver reports whether e is given to a library as an interface that has the named method.
func (c checker) isHandedOver(e ast.Expr, method string) bool {
	call, ok := c.Parent(e).(*ast.CallExpr)
	if !ok || c.Callee(call) == nil {
		return false
	}
	params := c.Callee(call).Signature().Params()
	i := min(slices.Index(call.Args, e), params.Len()-1)
	if i < 0 {
		return false
	}
	t := params.At(i).Type()
	if slice, variadic := t.(*types.Slice); variadic {
		t = slice.Elem()
	}
	return types.IsInterface(t) && index.Method(t, method) != nil
}

// servesOthers reports whether the object is used for anything but being run.
func (c checker) servesOthers(g *goroutine, o *owner, journey resources.Journey, runs []ast.Expr) bool {
	if journey.Lost || len(journey.Ends) > len(runs) {
		return true
	}
	return o.local != nil && slices.ContainsFunc(c.Uses(o.local), func(use *ast.Ident) bool {
		_, returned := c.Statement(use).(*ast.ReturnStmt)
		selector, selected := c.Parent(use).(*ast.SelectorExpr)
		initialises := selected && c.VarOf(selector) != nil && c.FuncOf(use) == g.constructor
		return !returned && !initialises && !index.Contains(g.stmt, use)
	})
}

func (c checker) runsOnLeaderOnly(o *owner, run ast.Expr, construction *ast.CallExpr) bool {
	if call, ok := c.Parent(run).(*ast.CallExpr); ok && c.Callee(call) != nil && controllerRuntime.MatchString(index.PackagePath(c.Callee(call).Pkg())) {
		need := c.Source(index.Method(o.named, "NeedLeaderElection"))
		return need == nil || index.Some(index.Own[*ast.ReturnStmt](need.Body), func(ret *ast.ReturnStmt) bool {
			return len(ret.Results) != 1 || c.Constant(ret.Results[0]) == nil || constant.BoolVal(c.Constant(ret.Results[0]))
		})
	}
	return c.isOnLeader(run, calleeDepth) && !c.isOnLeader(construction, calleeDepth)
}

var (
	controllerRuntime = regexp.MustCompile(`^sigs\.k8s\.io/controller-runtime(/|$)`)
	leadership        = regexp.MustCompile(`(?i)lead(er|ing)|election`)
)

// isOnLeader reports whether n can be reached from a callback of a leader election.
func (c checker) isOnLeader(n ast.Node, depth int) bool {
	for fn := c.FuncOf(n); fn != nil && depth >= 0; fn = c.FuncOf(fn.Node) {
		callers := c.Callers(fn)
		for _, value := range callers.Values {
			if id, ok := value.(*ast.Ident); ok {
				value = c.Whole(id)
			}
			switch parent := c.Parent(value).(type) {
			case *ast.KeyValueExpr:
				if leadership.MatchString(c.Text(parent.Key)) {
					return true
				}
			case *ast.CallExpr:
				if callee := c.Callee(parent); callee != nil && callee.Pkg() != nil && leadership.MatchString(callee.Pkg().Name()+callee.Name()) {
					return true
				}
			}
		}
		if slices.ContainsFunc(callers.Calls, func(call *ast.CallExpr) bool { return !index.Contains(call, fn.Node) && c.isOnLeader(call, depth-1) }) {
			return true
		}
	}
	return false
}

// isWorkerPool reports whether run starts one object's Run in a goroutine on each pass of a loop.
func (c checker) isWorkerPool(run, construction *ast.CallExpr) bool {
	stmt := index.Enclosing[*ast.GoStmt](c.Index, run)
	if stmt == nil || c.LoopOf(stmt) == nil || index.Contains(c.LoopOf(stmt), construction) {
		return false
	}
	return !index.Some(index.All[*ast.Ident](c.Receiver(run)), func(id *ast.Ident) bool {
		return c.LocalOf(id) != nil && index.DeclaredIn(c.LocalOf(id), c.LoopOf(stmt))
	})
}
