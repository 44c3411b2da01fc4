package resources

import (
	"go/ast"
	"go/types"

	"github.com/fixlife/fixlife/internal/analysis/index"
	"github.com/fixlife/fixlife/internal/analysis/library"
)

// receiver stands for a call's receiver among the indexes of its arguments.
const receiver = -1

// A libraryUse is what a function outside the main modules does with its arguments.
type libraryUse int

const (
	runsLater libraryUse = iota + 1
	keptByReceiver
	keptForGood
	keptInResult
	// passedThrough makes a result that stands for the argument.
	passedThrough
)

// libraryUses is keyed by Name, or by a package's path and a method's name where
// the method has several receivers. spawners run their argument later too.
var libraryUses = map[string]libraryUse{
	"time.AfterFunc":                                 runsLater,
	"context.AfterFunc":                              runsLater,
	"github.com/sourcegraph/conc.Go":                 runsLater,
	"github.com/sourcegraph/conc/pool.Go":            runsLater,
	"github.com/hashicorp/go-multierror.Go":          runsLater,
	"github.com/gammazero/workerpool.Submit":         runsLater,
	"github.com/panjf2000/ants.Submit":               runsLater,
	"gopkg.in/tomb.v2.Go":                            runsLater,
	"sync.Map.Store":                                 keptByReceiver,
	"sync.Map.LoadOrStore":                           keptByReceiver,
	"sync.Map.Swap":                                  keptByReceiver,
	"sync.Pool.Put":                                  keptByReceiver,
	"sync/atomic.Store":                              keptByReceiver,
	"container/list.PushBack":                        keptByReceiver,
	"container/list.PushFront":                       keptByReceiver,
	"container/list.InsertBefore":                    keptByReceiver,
	"container/list.InsertAfter":                     keptByReceiver,
	"net/http.ServeMux.Handle":                       keptByReceiver,
	"net/http.ServeMux.HandleFunc":                   keptByReceiver,
	"testing.Cleanup":                                keptByReceiver,
	"github.com/oklog/run.Add":                       keptByReceiver,
	"github.com/robfig/cron.AddFunc":                 keptByReceiver,
	"github.com/robfig/cron.AddJob":                  keptByReceiver,
	"github.com/gorilla/mux.HandleFunc":              keptByReceiver,
	"github.com/hashicorp/golang-lru.Add":            keptByReceiver,
	"github.com/patrickmn/go-cache.Set":              keptByReceiver,
	"k8s.io/utils/lru.Add":                           keptByReceiver,
	library.CachePackage + ".Add":                    keptByReceiver,
	library.CachePackage + ".Update":                 keptByReceiver,
	library.CachePackage + ".AddEventHandler":        keptByReceiver,
	library.QueuePackage + ".Add":                    keptByReceiver,
	library.QueuePackage + ".AddAfter":               keptByReceiver,
	library.QueuePackage + ".AddRateLimited":         keptByReceiver,
	"sigs.k8s.io/controller-runtime/pkg/manager.Add": keptByReceiver,
	"container/heap.Push":                            keptForGood,
	"net/http.Handle":                                keptForGood,
	"net/http.HandleFunc":                            keptForGood,
	"github.com/onsi/ginkgo.It":                      keptForGood,
	"context.WithValue":                              keptInResult,
	"sync.OnceFunc":                                  keptInResult,
	library.WatchPackage + ".Filter":                 passedThrough,
	"sync.OnceValue":                                 keptInResult,
}

func (a *Analysis) libraryUseOf(call *ast.CallExpr) libraryUse {
	fn := a.Callee(call)
	if fn == nil {
		return 0
	}
	switch name := index.Name(fn); {
	case library.Spawns(fn), name == "testing.T.Run" && a.goesParallel(call):
		return runsLater
	case libraryUses[name] != 0:
		return libraryUses[name]
	}
	return libraryUses[index.PackagePath(fn.Pkg())+"."+fn.Name()]
}

func (a *Analysis) goesParallel(subtest *ast.CallExpr) bool {
	return index.Some(index.All[*ast.CallExpr](subtest), func(call *ast.CallExpr) bool { return a.CalleeName(call) == "testing.T.Parallel" })
}

// argument follows the i'th argument of a call, a conversion or a builtin.
func (t *tracker) argument(call *ast.CallExpr, i int, f flowing) {
	switch callee := t.g.Info(call).Types[call.Fun]; {
	case callee.IsType():
		if _, copies := t.g.TypeOf(call).Underlying().(*types.Basic); !copies {
			t.follow(call, f)
		}
	case !callee.IsBuiltin():
		if selector, ok := ast.Unparen(call.Fun).(*ast.SelectorExpr); ok {
			if selection := t.g.Info(call).Selections[selector]; selection != nil && selection.Kind() == types.MethodExpr {
				i--
			}
		}
		t.passed(call, i, f)
	case t.detached(call, f):
	case t.g.CalleeName(call) == "append" && i > 0 && !call.Ellipsis.IsValid():
		t.follow(call, f.at(f.route.behind(element)))
	case f.route == variable.behind(element) && i > 0:
		// append and copy take the elements of a slice of the variable, which copies them.
	case t.g.CalleeName(call) == "append":
		t.follow(call, f)
	case t.g.CalleeName(call) == "copy" && i == 1:
		t.store(call.Args[0], call, store{flowing: f, piles: true, derefs: 1})
	}
}

// detached reports whether a go or defer statement puts off a call that has the reference.
func (t *tracker) detached(call *ast.CallExpr, f flowing) bool {
	switch stmt := t.g.Parent(call).(type) {
	case *ast.GoStmt:
		t.record(stmt, spawned)
		t.escapes(stmt, escape{"reaches a goroutine", f.via(stmt, "a goroutine starts with it").trail, true})
		return true
	case *ast.DeferStmt:
		if t.loop != nil && t.g.FuncOf(stmt) == t.fn {
			t.escapes(stmt, escape{"reaches a deferred call", f.via(stmt, "the deferred call runs after the loop").trail, false})
			return true
		}
	}
	return false
}

// passed follows the receiver or the i'th parameter into a call.
func (t *tracker) passed(call *ast.CallExpr, i int, f flowing) {
	name := t.g.CalleeText(call)
	detached := t.detached(call, f)
	if use := t.g.libraryUseOf(call); use != 0 && i != receiver {
		t.passedToLibrary(call, use, f)
		return
	}
	callees := t.g.Callees(call)
	if len(callees) == 0 {
		if f.route == pointer && t.change == nil && !detached {
			t.change = call
		}
		if i != receiver && index.PackagePath(packageOf(t.g.Callee(call))) != "fmt" {
			t.recordOwner(call, f.route, lent)
		} else if t.g.MethodCall(call, library.StopMethods...) != nil {
			t.recordOwner(call, f.route, stopped)
		}
		t.excuse("%s is not known to keep it", name)
		return
	}
	// Behind an interface, the reference escapes only if it does so whichever method runs.
	escapes := !detached
	for _, callee := range callees {
		s := t.summariseAt(call, callee, i, f.route)
		if t.change == nil && s.change != nil {
			t.change = call
		}
		t.record(call, s.deeds&^(returned|stored))
		escapes = escapes && (s.escape != nil || len(s.results) > 0 || len(s.stores) > 0)
		if len(callees) > 1 && len(s.stores) > 0 {
			t.recordOwner(call, f.route, lent)
		}
	}
	if !escapes {
		t.excuse("%s does not keep it", name)
		return
	}
	t.apply(call, callees[0], t.summariseAt(call, callees[0], i, f.route), f.via(call, "it is passed to "+name))
}

func packageOf(fn *types.Func) *types.Package {
	if fn == nil {
		return nil
	}
	return fn.Pkg()
}

func (t *tracker) summariseAt(call *ast.CallExpr, callee *index.Func, i int, r route) summary {
	params := callee.Sig.Params()
	switch last := params.Len() - 1; {
	case i == receiver && callee.Sig.Recv() != nil:
		return t.g.summarise(callee, callee.Sig.Recv(), r)
	case i < 0 || last < 0 || i > last && !callee.Sig.Variadic():
		return summary{}
	case i >= last && callee.Sig.Variadic() && !call.Ellipsis.IsValid():
		return t.g.summarise(callee, params.At(last), r.behind(element))
	}
	return t.g.summarise(callee, params.At(min(i, params.Len()-1)), r)
}

// apply carries out a callee's summary at one of its calls.
func (t *tracker) apply(call *ast.CallExpr, callee *index.Func, s summary, f flowing) {
	if s.escape != nil {
		t.escapes(call, escape{s.escape.fate, f.along(s.escape.trail).trail, s.escape.joinable})
	}
	for _, r := range s.results {
		t.resulted(call, r.index, f.along(r.trail).via(call, t.g.CalleeText(call)+" returns it").at(r.route))
	}
	for _, made := range s.stores {
		made.flowing = f.along(made.trail).at(made.route)
		switch i := callee.ParamIndex(made.target); {
		case made.target == callee.Sig.Recv():
			if x := t.g.Receiver(call); x != nil {
				t.store(x, call, t.intoReceiver(call, made))
			}
		case i < 0:
			t.storeIn(made.target, nil, call, made)
		case t.g.Argument(call, i) != nil:
			t.store(t.g.Argument(call, i), call, made)
		}
	}
}

// intoReceiver restates a store into a method's receiver as one into the operand of its call.
func (t *tracker) intoReceiver(call *ast.CallExpr, s store) store {
	selection := t.g.Info(call).Selections[ast.Unparen(call.Fun).(*ast.SelectorExpr)]
	embedded := selection.Index()[:len(selection.Index())-1]
	held := selection.Recv()
	for _, i := range embedded {
		held = index.Deref(held).Underlying().(*types.Struct).Field(i).Type()
	}
	if rest, ok := s.route.after(pointee); ok && !index.IsPointer(held) && !types.IsInterface(held) {
		s.route, s.derefs = rest, s.derefs-1
	}
	return s.inFields(selection.Recv(), embedded)
}

func (t *tracker) passedToLibrary(call *ast.CallExpr, use libraryUse, f flowing) {
	if use == passedThrough {
		t.resulted(call, 0, f)
		return
	}
	name := t.g.CalleeText(call)
	t.recordOwner(call, f.route, lent)
	switch holder := t.g.Receiver(call); {
	case use == runsLater:
		t.record(call, spawned)
		t.escapes(call, escape{"reaches a goroutine", f.via(call, name+" runs it in a goroutine").trail, true})
	case use == keptInResult:
		t.resulted(call, 0, f.at(opaque))
	case use == keptByReceiver && holder != nil:
		t.store(holder, call, store{flowing: f.via(call, name+" keeps it").at(opaque), piles: true, derefs: 1, told: true})
	default:
		t.escapes(call, escape{"is kept by " + name, f.via(call, name+" keeps it").trail, false})
	}
}
