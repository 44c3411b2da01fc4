package control_test

import (
	"flag"
	"go/ast"
	"go/token"
	"go/types"
	"os"
	"slices"
	"strings"
	"testing"

	"golang.org/x/tools/go/packages"
	"golang.org/x/tools/go/ssa"
	"golang.org/x/tools/go/ssa/ssautil"

	"github.com/fixlife/fixlife/internal/analysis/analysistest"
	"github.com/fixlife/fixlife/internal/analysis/control"
	"github.com/fixlife/fixlife/internal/analysis/index"
	"github.com/fixlife/fixlife/internal/analysis/library"
	"github.com/fixlife/fixlife/internal/source"
)

var oraclePackages = flag.String("packages", "net/http database/sql os/exec text/template/parse regexp/syntax compress/flate",
	"compare with go/ssa over these `patterns`, such as std")

// TestAgreesWithSSA takes go/ssa for an oracle: it builds its graphs by other means, and has no code in common with ours.
func TestAgreesWithSSA(t *testing.T) {
	config := &packages.Config{Mode: packages.LoadSyntax, Env: append(os.Environ(), "CGO_ENABLED=0")}
	loaded, err := packages.Load(config, append(strings.Fields(*oraclePackages), "./testdata/awkward")...)
	if err != nil || packages.PrintErrors(loaded) > 0 {
		t.Fatal("loading the packages: ", err)
	}
	// The naive form keeps each local in memory, with a store for each assignment.
	program, built := ssautil.Packages(loaded, ssa.NaiveForm|ssa.GlobalDebug)
	var pairs, reads int
	for i, pkg := range loaded {
		a := analyse(t, pkg)
		program.SetNoReturn(exiting(a, pkg))
		built[i].Build()
		for _, fn := range functionsOf(built[i], pkg) {
			if o := (oracle{t, a, fn}); !o.exitsThroughInterface() {
				pairs += o.checkOrder()
				reads += o.checkReaching()
			}
		}
	}
	if t.Logf("compared %d pairs of calls and %d reads", pairs, reads); pairs == 0 || reads == 0 {
		t.Error("go/ssa's instructions were not matched with syntax")
	}
}

func analyse(t *testing.T, loaded *packages.Package) *control.Analysis {
	pkg := &source.Package{Types: loaded.Types, Info: loaded.TypesInfo}
	for _, syntax := range loaded.Syntax {
		path := loaded.Fset.File(syntax.FileStart).Name()
		text, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		pkg.Files = append(pkg.Files, &source.File{Path: path, Text: text, Syntax: syntax, Pkg: pkg})
	}
	return control.New(index.New(analysistest.NewProgram(loaded.Fset, pkg)), library.Extensions{})
}

// exiting tells go/ssa which functions do not return, as it cannot know.
func exiting(a *control.Analysis, pkg *packages.Package) func(*types.Func) bool {
	exits := map[*types.Func]bool{}
	for _, file := range pkg.Syntax {
		for call := range index.All[*ast.CallExpr](file) {
			if fn := a.Callee(call); fn != nil && a.Exits(call) {
				exits[fn] = true
			}
		}
	}
	return func(fn *types.Func) bool { return exits[fn.Origin()] }
}

// functionsOf lists the functions and literals with a body. It leaves out those
// that range over a function, since go/ssa makes another function of that loop's body.
func functionsOf(built *ssa.Package, pkg *packages.Package) (all []*ssa.Function) {
	isLoopBody := func(fn *ssa.Function) bool { return fn.Synthetic != "" }
	var add func(*ssa.Function)
	add = func(fn *ssa.Function) {
		if len(fn.Blocks) > 0 && !isLoopBody(fn) && !slices.ContainsFunc(fn.AnonFuncs, isLoopBody) {
			all = append(all, fn)
		}
		for _, literal := range fn.AnonFuncs {
			add(literal)
		}
	}
	for _, file := range pkg.Syntax {
		for decl := range index.Own[*ast.FuncDecl](file) {
			if fn := built.Prog.FuncValue(pkg.TypesInfo.Defs[decl.Name].(*types.Func)); fn != nil {
				add(fn)
			}
		}
	}
	return all
}

// An oracle compares the analysis with go/ssa on one function.
type oracle struct {
	*testing.T
	*control.Analysis

	fn *ssa.Function
}

// exitsThroughInterface reports whether the function has a call such as testing.TB's Fatal.
// go/ssa can only be told of static callees that do not return.
func (o oracle) exitsThroughInterface() bool {
	return index.Some(index.Own[*ast.CallExpr](o.fn.Syntax()), func(call *ast.CallExpr) bool {
		return o.Exits(call) && o.Receiver(call) != nil && types.IsInterface(o.TypeOf(o.Receiver(call)))
	})
}

// A point is the place of an instruction.
type point struct {
	block *ssa.BasicBlock
	index int
}

func (p point) dominates(q point) bool {
	if p.block == q.block {
		return p.index < q.index
	}
	return p.block.Dominates(q.block)
}

// successors returns the blocks that a path of at least one edge leads to.
func successors(from *ssa.BasicBlock) map[*ssa.BasicBlock]bool {
	seen := map[*ssa.BasicBlock]bool{}
	for queue := slices.Clone(from.Succs); len(queue) > 0; queue = queue[1:] {
		if !seen[queue[0]] {
			seen[queue[0]], queue = true, append(queue, queue[0].Succs...)
		}
	}
	return seen
}

// calls returns the function's calls that can run, in source order, and their places.
func (o oracle) calls() ([]*ast.CallExpr, map[*ast.CallExpr]point) {
	byParen := map[token.Pos]point{}
	for _, block := range o.fn.Blocks {
		for i, instruction := range block.Instrs {
			if call, ok := instruction.(ssa.CallInstruction); ok {
				byParen[call.Common().Pos()] = point{block, i}
			}
		}
	}
	var calls []*ast.CallExpr
	points := map[*ast.CallExpr]point{}
	for call := range index.Own[*ast.CallExpr](o.FuncAt(o.fn.Syntax()).Body) {
		if at, runs := byParen[call.Lparen]; runs {
			calls, points[call] = append(calls, call), at
		}
	}
	return calls, points
}

// checkOrder returns how many pairs of calls it has compared.
func (o oracle) checkOrder() (pairs int) {
	const mostCalls = 120 // the work grows with the cube of this
	calls, points := o.calls()
	calls = calls[:min(len(calls), mostCalls)]
	for _, first := range calls {
		later := successors(points[first].block)
		if !o.CanRun(first) {
			o.Errorf("%s: %s cannot run, but go/ssa says that it can", o.Where(first), o.Brief(first))
		}
		for _, then := range calls {
			from, to := points[first], points[then]
			// safe is the answer that licenses nothing, and so may be given where the graph is too coarse to tell.
			compare := func(question string, got, want, safe bool) {
				if got != want && (got != safe || !o.isCoarse(first) && !o.isCoarse(then)) {
					o.Errorf("%s(%s at %s, %s at %s) is %v", question,
						o.Brief(first), o.Where(first), o.Brief(then), o.Where(then), got)
				}
			}
			follows := later[to.block] || from.block == to.block && from.index < to.index
			compare("Dominates", o.Dominates(first, then), from.dominates(to), false)
			compare("CanFollow", o.CanFollow(first, then), follows, true)
			if first == then {
				compare("Repeats", o.Repeats(first), follows, true)
			}
			pairs++
		}
	}
	return pairs
}

// isCoarse reports whether n shares its move with code that may not run when n does, or the other way round:
// it is in the right operand of && or ||, or in a case of a select.
func (o oracle) isCoarse(n ast.Node) bool {
	for parent, child := range o.Ancestors(n) {
		switch parent := parent.(type) {
		case *ast.BinaryExpr:
			if (parent.Op == token.LAND || parent.Op == token.LOR) && child == parent.Y {
				return true
			}
		case *ast.CommClause:
			return child == parent.Comm
		case *ast.BlockStmt:
			return false
		}
	}
	return false
}
