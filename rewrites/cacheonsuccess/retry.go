package cacheonsuccess

import (
	"fmt"
	"go/ast"
	"go/token"
	"go/types"
	"slices"
	"strings"

	"github.com/fixlife/fixlife/internal/analysis/effects"
	"github.com/fixlife/fixlife/internal/analysis/index"
	edit "github.com/fixlife/fixlife/internal/ast"
	"github.com/fixlife/fixlife/internal/rule"
)

const onceAdvice = "a sync.Once cannot be retried, so use a mutex and a flag that is set only on success"

// retryDo turns
//
//	once.Do(func() { v, err = lookup() })
//
// into
//
//	mu.Lock()
//	defer mu.Unlock()
//	if !done {
//		v, err = lookup()
//		done = err == nil
//	}
func (c checker) retryDo(fix *rule.Fix, call, failing *ast.CallExpr, body *index.Func) {
	fn, stmt, once := c.FuncOf(call), c.Statement(call), c.Receiver(call)
	if !fix.Require(c.isOnlyUse(once), onceAdvice) || !fix.Require(c.canBeInlined(call, body), onceAdvice) ||
		!fix.Require(c.CanRunAgain(body, failing, fn), onceAdvice) {
		return
	}
	err, isReset := c.keptError(body)
	if err == nil {
		fix.Refuse("no one variable outside the body holds its error; " + onceAdvice)
		return
	}
	_, after := c.Siblings(stmt)
	for ret := range index.OwnIn[*ast.ReturnStmt](body) {
		if len(after) != 1 || !c.Leaves(after) || !c.hasFailedAt(ret, err) {
			fix.Refuse("the body returns early; " + onceAdvice)
			return
		}
		fix.Replace(ret, fix.Copy(after[0], ret.Pos(), nil))
	}
	mutex, done := c.redeclare(fix, once, stmt)
	reset := ""
	if !isReset {
		reset = fix.Copy(err, stmt.Pos(), nil) + " = nil\n"
	}
	fix.Replace(stmt, fmt.Sprintf("%s.Lock()\ndefer %[1]s.Unlock()\nif !%s {\n%s%s\n%[2]s = %[5]s == nil\n}",
		mutex, done, reset, fix.MoveBody(body.Body), fix.Copy(err, body.Body.Rbrace, nil)))
}

// isOnlyUse answers whether a Once is declared by itself, in this package, and is used nowhere else, not even in a test.
func (c checker) isOnlyUse(once ast.Expr) index.Answer {
	v := c.VarOf(once)
	if v == nil || c.Declaration(v) == nil || v.Embedded() || index.IsLocal(v) || index.IsPointer(v.Type()) ||
		!index.IsNamed(v.Type(), "sync.Once") || v.Pkg() != c.File.Pkg.Types {
		return index.Undecided(nil, "the Once is not a plain field or variable of this package")
	}
	if len(c.Uses(v)) != 1 || len(c.TestUses(v)) > 0 || len(namesBeside(c.Parent(c.Declaration(v)))) != 1 {
		return index.Undecided(c.Declaration(v), "%s is used elsewhere too, or shares its declaration", v.Name())
	}
	return c.UsesKnown(v)
}

// namesBeside returns the names that a field or a value spec with no values declares.
func namesBeside(declaration ast.Node) []*ast.Ident {
	if field, ok := declaration.(*ast.Field); ok && field.Tag == nil {
		return field.Names
	}
	if spec, ok := declaration.(*ast.ValueSpec); ok && len(spec.Values) == 0 {
		return spec.Names
	}
	return nil
}

// canBeInlined answers whether the body can stand in Do's place, with the lock held until the function returns.
func (c checker) canBeInlined(call *ast.CallExpr, body *index.Func) index.Answer {
	stmt := c.Statement(call)
	if body.Node != call.Args[0] || c.Parent(stmt) != c.FuncOf(call).Body || index.CallStatement(stmt) != call ||
		index.Some(index.OwnIn[ast.Stmt](body), func(s ast.Stmt) bool {
			_, defers := s.(*ast.DeferStmt)
			return defers
		}) {
		return index.Undecided(nil, "the body cannot take the place of the call")
	}
	_, after := c.Siblings(stmt)
	return index.Every(slices.Values(after), func(next ast.Stmt) index.Answer { return c.Only(next, effects.Quiet) })
}

// keptError returns the one outer place to which the body assigns errors, or nil, and whether
// each attempt starts it afresh.
func (c checker) keptError(body *index.Func) (err ast.Expr, isReset bool) {
	for assign := range index.OwnIn[*ast.AssignStmt](body) {
		for _, target := range assign.Lhs {
			root := c.PathOf(target).Root
			if root == nil || !index.IsError(c.TypeOf(target)) || index.DeclaredIn(root, body.Node) {
				continue
			}
			if err != nil && !c.Same(err, target) {
				return nil, false
			}
			check, _ := c.Parent(assign).(*ast.IfStmt)
			isReset = isReset || c.Parent(assign) == body.Body || check != nil && c.Parent(check) == body.Body
			err = target
		}
	}
	// A local of the caller is new on each call.
	return err, isReset || err != nil && c.LocalOf(err) != nil && c.Owner(c.LocalOf(err)) == c.FuncOf(body.Node)
}

// hasFailedAt reports whether the kept error is set at a return of the body.
func (c checker) hasFailedAt(ret *ast.ReturnStmt, err ast.Expr) bool {
	before, _ := c.Siblings(ret)
	for _, stmt := range slices.Backward(before) {
		if assign, ok := stmt.(*ast.AssignStmt); ok && len(assign.Lhs) == 1 && c.Same(assign.Lhs[0], err) {
			return c.IsSet(assign.Rhs[0], c.ScenarioAt(assign)) == index.Yes
		}
	}
	return c.IsNilAt(err, ret) == index.No
}

// redeclare puts a mutex and a flag in the place of a Once, and returns the code for them at its use.
func (c checker) redeclare(fix *rule.Fix, once ast.Expr, use ast.Stmt) (mutex, done string) {
	v := c.VarOf(once)
	id := c.Declaration(v)
	mutexes, flags := namesFor(v.Name())
	mutexType := fix.Qualify(id.Pos(), "sync", "Mutex")
	if !v.IsField() {
		usedAt := positions(use)
		mutex, done = fix.FreshGlobal(usedAt, mutexes...), fix.FreshGlobal(usedAt, flags...)
		if group := index.Enclosing[*ast.GenDecl](c.Index, id); !group.Lparen.IsValid() {
			fix.Replace(group, fmt.Sprintf("var (\n%s %s\n%s bool\n)", mutex, mutexType, done))
		} else {
			fix.Replace(c.Parent(id), fmt.Sprintf("%s %s\n%s bool", mutex, mutexType, done))
		}
		return mutex, done
	}
	var owner *types.Named
	if spec, ok := c.Parent(index.Enclosing[*ast.StructType](c.Index, id)).(*ast.TypeSpec); ok {
		owner = index.Named(c.TypeOf(spec.Name))
	}
	if owner == nil {
		fix.Refuse("the Once is in a struct with no name; " + onceAdvice)
		return "", ""
	}
	mutex, done = fix.FreshMember(owner, mutexes...), fix.FreshMember(owner, flags...)
	fix.Replace(c.Parent(id), fmt.Sprintf("%s %s\n%s bool", mutex, mutexType, done))
	holder := c.Text(ast.Unparen(once).(*ast.SelectorExpr).X) + "."
	return holder + mutex, holder + done
}

func positions(n ast.Node) []token.Pos { return []token.Pos{n.Pos()} }

// namesFor suggests names for the mutex and the flag that replace a Once: regionMu and regionDone for regionOnce.
func namesFor(once string) (mutexes, flags []string) {
	stem := strings.TrimSuffix(strings.TrimPrefix(once, "once"), "Once")
	if stem == "" {
		return []string{"mu", "loadMu"}, []string{"loaded", "loadDone"}
	}
	stem = strings.ToLower(stem[:1]) + stem[1:]
	return []string{stem + "Mu"}, []string{stem + "Done"}
}

// retriedValues and retriedValue stand in for sync.OnceValues, and for sync.OnceValue of an error.
const (
	retriedValues = `// %[1]s is like sync.OnceValues, but calls f again for as long as it fails.
func %[1]s[T any](f func() (T, error)) func() (T, error) {
	var (
		mu    %[2]s
		done  bool
		value T
	)
	return func() (T, error) {
		mu.Lock()
		defer mu.Unlock()
		var err error
		if !done {
			value, err = f()
			done = err == nil
		}
		return value, err
	}
}`
	retriedValue = `// %[1]s is like sync.OnceValue, but calls f again for as long as it fails.
func %[1]s(f func() error) func() error {
	var (
		mu   %[2]s
		done bool
	)
	return func() error {
		mu.Lock()
		defer mu.Unlock()
		var err error
		if !done {
			err = f()
			done = err == nil
		}
		return err
	}
}`
)

// retryValues replaces sync.OnceValues or OnceValue with a function of the package's own, which keeps only a success.
func (c checker) retryValues(fix *rule.Fix, call, failing *ast.CallExpr, body *index.Func) {
	if _, plain := call.Fun.(*ast.SelectorExpr); !plain || !body.ReturnsError() {
		fix.Refuse("the error is not a result of its own; " + onceAdvice)
		return
	}
	if !fix.Require(c.CanRunAgain(body, failing, nil), onceAdvice) {
		return
	}
	name, code := "onceOnSuccess", retriedValues
	if body.Sig.Results().Len() == 1 {
		name, code = "onceWithoutError", retriedValue
	}
	// An earlier fix may have added it.
	existing, _ := edit.Lookup(c.File, call.Pos(), name).(*types.Func)
	_, wanted, _ := strings.Cut(fmt.Sprintf(code, name, "sync.Mutex"), "\n")
	if fn := c.Source(existing); fn == nil || !slices.Equal(strings.Fields(c.Text(fn.Decl)), strings.Fields(wanted)) {
		name = fix.FreshGlobal(positions(call), name)
		last := c.File.Syntax.Decls[len(c.File.Syntax.Decls)-1]
		fix.InsertAfter(last, fmt.Sprintf(code, name, fix.Qualify(last.Pos(), "sync", "Mutex")))
	}
	fix.Replace(call.Fun, name)
}
