package resources

import (
	"go/ast"
	"go/types"
	"strings"

	"github.com/fixlife/fixlife/internal/analysis/index"
)

// A route leads from a value to the reference that it holds, one step at a
// time, so that taking another field out of the same struct is no escape.
type route string

const (
	// variable is the loop variable's own memory. Using it as a value copies it.
	variable route = "@"
	// pointer is the address of the variable, or of a part of it.
	pointer route = "*/@"
	// opaque holds the reference somewhere inside, as a closure does.
	opaque route = "?"
	// started is a value that runs until it is stopped, or the function or channel that ends one.
	started route = "!"
	// feed is a channel on which a started value delivers.
	feed route = "<-"
)

type step string

const (
	pointee step = "*"
	element step = "[]"
	key     step = "key"
)

func fieldStep(name string) step { return step("." + name) }

// behind returns the route from a value that holds r's value one step away.
func (r route) behind(s step) route { return route(s) + "/" + r }

// after returns what is left of the route once the step is taken, if it leads that way.
func (r route) after(s step) (route, bool) {
	rest, ok := strings.CutPrefix(string(r), string(s)+"/")
	return route(rest), ok
}

// arrived reports whether every field of the value leads into what is followed.
func (r route) arrived() bool { return r == variable || r == pointer || r == started }

// tooLong ends the growth of a route in recursive data.
func (r route) tooLong() bool { return strings.Count(string(r), "/") > 8 }

// through selects a chain of fields, by index, from a value of type t. It returns the last one's type.
func (r route) through(t types.Type, indexes []int) (route, types.Type, bool) {
	for _, i := range indexes {
		ok := true
		if index.IsPointer(t) {
			r, ok = r.after(pointee)
		}
		fields, isStruct := index.Deref(t).Underlying().(*types.Struct)
		if !ok || !isStruct {
			return r, t, false
		}
		if t = fields.Field(i).Type(); r != variable {
			if r, ok = r.after(fieldStep(fields.Field(i).Name())); !ok {
				return r, t, false
			}
		}
	}
	return r, t, true
}

// element indexes a value of type t.
func (r route) element(t types.Type) (route, bool) {
	ok := true
	if index.IsPointer(t) {
		r, ok = r.after(pointee)
	}
	if !ok || r == variable {
		return r, ok && index.IsArray(index.Deref(t))
	}
	return r.after(element)
}

// A trail is a list of hops that joins others in constant time.
type trail struct {
	hop         Hop
	first, then *trail
}

func (t *trail) hops(list []Hop) []Hop {
	switch {
	case t == nil:
		return list
	case t.hop.Node != nil:
		return append(list, t.hop)
	}
	return t.then.hops(t.first.hops(list))
}

// A flowing value holds the reference at the end of a route, and came by a trail.
type flowing struct {
	route route
	trail *trail
}

func (f flowing) at(r route) flowing { return flowing{r, f.trail} }

func (f flowing) via(n ast.Node, text string) flowing { return f.along(&trail{hop: Hop{n, text}}) }

func (f flowing) along(more *trail) flowing {
	return flowing{f.route, &trail{first: f.trail, then: more}}
}
