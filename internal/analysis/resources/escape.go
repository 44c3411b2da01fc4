package resources

import (
	"fmt"
	"go/ast"
	"go/types"
	"slices"

	"github.com/fixlife/fixlife/internal/analysis/index"
)

// A Hop is one place that a reference passes through.
type Hop struct {
	Node ast.Node
	Text string
}

// A summary says what a function does with the reference in one of its parameters.
type summary struct {
	escape  *escape
	results []result
	stores  []store
	change  ast.Node
	// deeds is what the function does to something started, if that is what is followed.
	deeds deed
}

type escape struct {
	fate  string
	trail *trail
	// joinable says that the reference went to a goroutine or channel, which code may wait for.
	joinable bool
}

type result struct {
	index int
	flowing
}

// A tracker follows one reference, or one started value, through a loop's body or a function.
type tracker struct {
	summary

	g     *Analysis
	fn    *index.Func
	scope ast.Node
	// loop is nil in a function that the loop calls.
	loop     ast.Stmt
	seen     map[sighting]bool
	routes   map[ast.Node]int
	first    ast.Node
	harmless []string
	events   []event
	holders  []holder
}

type sighting struct {
	node  ast.Node
	route route
}

func (a *Analysis) newTracker(fn *index.Func) *tracker {
	return &tracker{g: a, fn: fn, scope: fn.Node, seen: map[sighting]bool{}, routes: map[ast.Node]int{}}
}

// maxRoutes bounds the routes that are followed from one parameter, or through one
// node. In types that point to each other their number grows exponentially.
const maxRoutes = 32

// summarise follows a reference that lies at the end of a route from a parameter or receiver.
func (a *Analysis) summarise(fn *index.Func, param *types.Var, r route) summary {
	type subject struct {
		param *types.Var
		route route
	}
	return index.Memo(a.Index, "escape", subject{param, r}, func() summary {
		routes := index.Memo(a.Index, "routes from", param, func() *int { return new(int) })
		if *routes++; *routes > maxRoutes {
			return summary{deeds: lent} // as for a function that cannot be seen
		}
		t := a.newTracker(fn)
		t.hold(param, fn.Type, flowing{route: r}, false)
		return t.summary
	})
}

// fresh reports whether the tracker meets this for the first time.
func (t *tracker) fresh(n ast.Node, r route) bool {
	if t.seen[sighting{n, r}] || r.tooLong() {
		return false
	}
	if t.routes[n]++; t.routes[n] > maxRoutes {
		t.recordOwner(n, r, lent)
		return false
	}
	t.seen[sighting{n, r}] = true
	return true
}

func (t *tracker) excuse(format string, args ...any) {
	if why := fmt.Sprintf(format, args...); t.loop != nil && !slices.Contains(t.harmless, why) {
		t.harmless = append(t.harmless, why)
	}
}

// take records that n makes a reference out of the variable, or out of memory inside it.
func (t *tracker) take(n ast.Node, f flowing, r route, text string) flowing {
	if t.first == nil {
		t.first = n
	}
	if t.loop != nil && f.trail == nil {
		f = f.via(n, text)
	}
	return f.at(r)
}
