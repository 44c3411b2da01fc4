package proofs

import (
	"go/ast"
	"go/token"
	"go/types"
	"slices"

	"github.com/fixlife/fixlife/internal/analysis/control"
	"github.com/fixlife/fixlife/internal/analysis/index"
	"github.com/fixlife/fixlife/internal/analysis/library"
	"github.com/fixlife/fixlife/internal/analysis/values"
)

// EmptyLikeNil answers whether an empty map can stand in for a nil one, as the value of e or of the part that steps lead
// to, with no change but that adding an entry no longer panics. Other modules that read an exported field are taken
// not to tell the two apart.
func (a *Analysis) EmptyLikeNil(e ast.Expr, steps index.Steps) index.Answer {
	p := &mapProof{a: a, start: e, what: a.Brief(e) + steps.String(), seen: map[mapVisit]bool{}}
	return index.InTurn(func() index.Answer { return p.follow(e, steps) }, p.sharesNothingNew)
}

// NilHasMeaning reports whether code tests a map field against nil for anything but giving it a map.
// The map is the value of e, or the part that steps lead to, and is kept in field.
func (a *Analysis) NilHasMeaning(e ast.Expr, steps index.Steps, field *types.Var) bool {
	return slices.ContainsFunc(a.UsesOf(e, values.Query{Steps: steps, Everywhere: true}), func(u values.Use) bool {
		tested := a.VarOf(u.Value)
		return u.Kind == values.Compared && u.Steps == "" && a.Replacement(u.Value) == nil &&
			(tested == nil || !tested.IsField() || tested == field)
	})
}

// A mapProof follows one map, and the structs that hold it.
type mapProof struct {
	a *Analysis

	start ast.Expr
	what  string
	seen  map[mapVisit]bool

	// maker is code that makes a map where it finds nil, and copier is code that gives a second holder the same map.
	maker, copier ast.Node
	// owners are the fields that hold the map.
	owners []member
}

type mapVisit struct {
	expr  ast.Expr
	field *types.Var
	steps index.Steps
	view  view
}

func (p *mapProof) fresh(visit mapVisit) bool {
	seen := p.seen[visit]
	p.seen[visit] = true
	return !seen
}

// follow judges the uses of the map itself.
func (p *mapProof) follow(e ast.Expr, steps index.Steps) index.Answer {
	if !p.fresh(mapVisit{expr: e, steps: steps}) {
		return index.Proved()
	}
	return p.a.EveryUseAllowed(p.a.UsesOf(e, values.Query{Steps: steps, Everywhere: true}), p.what, UseTests{
		// Reading an entry, ranging, len, delete and clear are the same for both. A write is what is meant to change.
		values.Indexed: anyUse, values.Ranged: anyUse, values.Builtin: anyUse,
		// These lead on to other uses.
		values.Method: p.method, values.Returned: anyUse, values.Sent: anyUse, values.Called: anyUse,
		values.Stored: p.stored, values.Compared: p.compared, values.Exposed: p.exposed,
		values.Lent: p.lent, values.Inspected: p.lent,
	})
}

// method allows a call, whose body or table entry is judged next, and a method value whose body is followed.
func (p *mapProof) method(u values.Use) index.Answer {
	selector := u.Node.(*ast.SelectorExpr)
	if p.a.CallOf(selector) == nil && p.a.FuncValue(selector) == nil {
		return p.a.Unknown(u, p.what)
	}
	return index.Proved()
}

func (p *mapProof) stored(u values.Use) index.Answer {
	if u.Target == nil {
		return p.a.Unknown(u, p.what)
	}
	holder := p.a.memberOf(u.Target)
	if holder.field == nil {
		return index.Proved()
	}
	if u.Remote && p.copier == nil {
		p.copier = u.Node
	}
	inner, direct := p.a.membersAlong(u)
	if direct {
		p.owners = append(p.owners, inner...)
	}
	p.owners = append(p.owners, holder)
	members := append([]member{holder}, inner...)
	direct = direct || u.Steps == "" && !types.IsInterface(holder.field.Type())
	sight := viewThrough(members, direct)
	if last := members[len(members)-1]; !sight.omitted && last.field.Exported() && isEncoded(last) {
		return index.Refuted(p.a.Declaration(last.field),
			"%s is encoded as null when it is nil and as {} when it is empty",
			last.field.Name())
	}
	return p.holders(holder, sight).And(p.promoted(holder, u.Steps))
}

// promoted follows the map through the selectors that go through an embedded field and do not name it.
func (p *mapProof) promoted(holder member, steps index.Steps) index.Answer {
	if !holder.field.Embedded() {
		return index.Proved()
	}
	return index.Every(slices.Values(p.a.ValuesHolding(holder.owner).Promoted), func(selector *ast.SelectorExpr) index.Answer {
		fields := p.a.FieldsOf(selector)
		if i := slices.Index(fields, holder.field); i >= 0 {
			return p.follow(selector.X, index.StepsOf(fields[:i+1]...)+steps)
		}
		return index.Proved()
	})
}

// isEncoded reports whether tags show that a field is meant to be written out, perhaps by another module.
func isEncoded(m member) bool {
	fields := m.owner.Underlying().(*types.Struct)
	for i := range fields.NumFields() {
		if library.OmissionOf(fields.Tag(i)) != library.Untagged {
			return library.OmissionOf(m.tag()) != library.AlwaysOmitted
		}
	}
	return false
}

// compared allows "if x.m == nil { x.m = make(…) }", which leaves an empty map either way.
func (p *mapProof) compared(u values.Use) index.Answer {
	if u.Steps != "" {
		return index.Proved() // a pointer to its holder
	}
	replacement := p.a.Replacement(u.Value)
	if replacement == nil || !p.isEmptyMap(replacement.Rhs[0]) || !p.isAllThatDependsOn(u.Node, replacement) {
		return index.Refuted(u.Node, "%s tells a nil map from an empty one", p.a.Brief(u.Node))
	}
	if field := p.a.VarOf(u.Value); !field.IsField() {
		return index.Refuted(u.Node,
			"where %s is nil it gets a map of its own, and an empty one would be shared", field.Name())
	}
	// A guard that follows an assignment, as a fix's own does, tests another value.
	before, _ := p.a.Siblings(p.a.Statement(u.Node))
	if len(before) == 0 || !slices.ContainsFunc(index.AssignedBy(before[len(before)-1]), func(target ast.Expr) bool {
		return p.a.Same(target, u.Value)
	}) {
		p.maker = u.Node
	}
	return index.Proved()
}

func (p *mapProof) isEmptyMap(e ast.Expr) bool {
	literal, ok := p.a.Unconvert(e).(*ast.CompositeLit)
	return ok && len(literal.Elts) == 0 || p.a.CallTo(p.a.Unconvert(e), "make") != nil
}

// isAllThatDependsOn reports whether a test for nil decides nothing but whether one assignment runs.
func (p *mapProof) isAllThatDependsOn(test ast.Node, assignment *ast.AssignStmt) bool {
	check := index.Enclosing[*ast.IfStmt](p.a.Index, test)
	_, isNil := p.a.NilTest(control.Condition{Expr: check.Cond, Holds: true})
	return ast.Unparen(check.Cond) == test && isNil && check.Else == nil &&
		len(check.Body.List) == 1 && check.Body.List[0] == assignment && len(assignment.Lhs) == 1
}

// exposed allows other modules to get hold of a field, but not a function to hand them the bare map.
func (p *mapProof) exposed(u values.Use) index.Answer {
	if u.Target != nil {
		return p.a.ModuleUsesKnown(u.Target)
	}
	fn := p.a.FuncOf(u.Node)
	switch inField := u.Steps.HasField(); {
	case u.Steps.Has(index.Inside):
		return index.Proved() // a closure, whose own uses are followed
	case !inField:
		return index.Undecided(u.Node,
			"%s returns the map to callers that cannot be seen, and nil may mean something to them",
			p.a.Describe(fn))
	case fn.Obj == nil || len(p.a.Callers(fn).Values) > 0:
		return p.a.Unknown(u, p.what)
	}
	return p.a.ModuleUsesKnown(fn.Obj)
}

// lent judges a call, whose body cannot be seen, that is given the map or something that the map was put in.
func (p *mapProof) lent(u values.Use) index.Answer {
	call := u.Node.(*ast.CallExpr)
	if library.CodingOf(p.a.Callee(call)) == library.Fills && !u.Steps.HasField() {
		return index.Refuted(call, "%s makes a map of its own for nil, and would fill an empty one", p.a.CalleeText(call))
	}
	members, direct := p.a.membersAlong(u)
	answer := p.shown(u, viewThrough(members, direct))
	// What the call returns may be the map or a copy of it, as with maps.Clone and GetLabels, or a copy of its holder.
	switch result := p.a.TypeOf(call); {
	case !answer.Holds() || u.Value == nil:
	case types.Identical(result, p.a.TypeOf(u.Value)):
		return p.follow(call, u.Steps)
	case direct && types.Identical(result, members[len(members)-1].field.Type()):
		return p.follow(call, "")
	}
	return answer
}

// sharesNothingNew answers whether no two holders come to share the one empty map, where each would have made its own.
func (p *mapProof) sharesNothingNew() index.Answer {
	if p.maker == nil {
		return index.Proved()
	}
	for _, owner := range p.owners {
		if p.copier == nil {
			p.copier = p.copyOf(owner.owner)
		}
	}
	if p.copier == nil {
		return index.Proved()
	}
	return index.Refuted(p.copier,
		"a copy with a nil map gets one of its own at %s, but would share an empty one with the original",
		p.a.Where(p.maker))
}

// Replacement returns the assignment to the map e in the if statement that tests whether e is nil or empty, or nil.
func (a *Analysis) Replacement(e ast.Expr) *ast.AssignStmt {
	check := index.Enclosing[*ast.IfStmt](a.Index, e)
	if check == nil || !index.Contains(check.Cond, e) || a.VarOf(e) == nil || !a.IsTestedForEmpty(e) {
		return nil
	}
	for assignment := range index.Own[*ast.AssignStmt](check) {
		if assignment != check.Init && assignment.Tok == token.ASSIGN &&
			slices.ContainsFunc(assignment.Lhs, func(target ast.Expr) bool { return a.VarOf(target) == a.VarOf(e) }) {
			return assignment
		}
	}
	return nil
}
