package ast

import "go/ast"

// use replaces the call old() with a call into each of the packages.
func use(paths ...string) func(*editor) {
	return func(e *editor) {
		old, code := e.stmt("old()"), ""
		for _, path := range paths {
			code += e.Qualify(old.Pos(), path, "F") + "()\n"
		}
		e.Replace(old, code)
	}
}

func removeAll(prefixes ...string) func(*editor) {
	return func(e *editor) {
		for _, prefix := range prefixes {
			e.Remove(e.stmt(prefix))
		}
	}
}

// edits holds, for each NAME.go in testdata/edits.txtar, the change that gives NAME.want.
var edits = map[string]func(*editor){
	"replace-expression": func(e *editor) {
		e.Replace(e.call("one()"), "ctx")
		e.Replace(e.call("two("), "ctx")
		e.Replace(e.call("three()"), "ctx.Done()")
		e.Replace(e.id("Plain"), "WithContext")
		e.Replace(e.id("Key"), "LongerKey")
		e.Replace(find[*ast.BinaryExpr](e, "err == nil ||"), e.Move(find[*ast.ParenExpr](e, "(err == nil)").X))
	},
	"replace-condition": func(e *editor) {
		condition := find[*ast.BinaryExpr](e, "err == nil ||")
		e.Replace(condition, e.Move(condition.X))
	},
	"replace-statement": func(e *editor) {
		e.Replace(e.stmt("sleep("), "select {\ncase <-done:\nreturn\ncase <-after("+e.Move(e.call("sleep(").Args[0])+"):\n}")
		e.Replace(e.stmt("exit("), "first()\nsecond()")
		e.Replace(e.stmt("x := 1"), "x := 2")
	},
	"replace-on-a-shared-line": func(e *editor) {
		e.Replace(e.stmt("sleep("), "select {\ncase <-done:\ncase <-after():\n}")
	},
	"replace-with-nothing": func(e *editor) { e.Replace(e.stmt("old()"), "") },
	"replace-declaration": func(e *editor) {
		e.Replace(e.fn("old"), "func fresh() {\n"+e.MoveBody(e.fn("old").Body)+"\n}")
		e.Replace(e.field("n int"), "n int64")
		e.Replace(e.field("p int"), "p int64")
		e.Replace(find[*ast.ValueSpec](e, "v = 1"), "v = 2")
		e.Replace(find[*ast.KeyValueExpr](e, "k: 1"), "key: 2")
	},
	"replace-block": func(e *editor) {
		body := find[*ast.IfStmt](e, "if").Body
		e.Replace(body, "{\nfresh()\n}")
		e.Replace(find[*ast.CaseClause](e, "case 1"), "case 2:\nfresh()")
		e.Replace(e.fn("g").Type.Params, "(ctx C)")
	},
	"wrap": func(e *editor) {
		for _, prefix := range []string{"store(1)", "store(2)", "defer store(3)"} {
			e.Replace(e.stmt(prefix), "if err == nil {\n"+e.Move(e.stmt(prefix))+"\n}")
		}
		e.Replace(e.call("inner()"), "outer("+e.Move(e.call("inner()"))+")")
	},
	"wrap-run": func(e *editor) {
		first, second := e.stmt("lock()"), e.stmt("store()")
		e.Replace(first, "if ok {\n"+e.Move(first)+"\n"+e.Move(second)+"\n}")
		e.Remove(second)
	},
	"wrap-deferred-call": func(e *editor) {
		e.Replace(e.stmt("defer"), "defer func() {\nif ok {\n"+e.Move(e.call("store("))+"\n}\n}()")
	},
	"remove":           removeAll("first()", "middle()", "spaced()", "last()"),
	"remove-comments":  removeAll("first()", "middle(", "last()"),
	"remove-only":      removeAll("one()", "two()", "three()", "four()"),
	"remove-paragraph": removeAll("head()", "tail()", "only()"),
	"remove-directive": removeAll("old()"),
	"remove-others": func(e *editor) {
		e.Remove(e.fn("old"))
		e.Remove(e.field("gone int"))
		e.Remove(e.id("second"))
		e.Remove(e.id("tall"))
		e.Remove(find[*ast.ValueSpec](e, "v = 1"))
	},
	"remove-init-and-else": func(e *editor) {
		e.Remove(e.stmt("x := 1"))
		e.Remove(find[*ast.IfStmt](e, "if").Else)
	},
	"insert": func(e *editor) {
		e.InsertBefore(e.stmt("first()"), "beforeFirst()")
		e.InsertAfter(e.stmt("first()"), "afterFirst()")
		e.InsertBefore(e.stmt("second()"), "// New comment.\nbeforeSecond()")
		e.InsertAfter(e.stmt("second()"), "afterSecond()")
		e.InsertBefore(e.stmt("return"), "stop()")
	},
	"insert-labelled": func(e *editor) {
		e.InsertBefore(e.stmt("for"), "before()")
		e.InsertAfter(e.stmt("for"), "after()")
		e.Replace(e.stmt("old()"), "one()\ntwo()")
	},
	"insert-declaration": func(e *editor) {
		e.InsertBefore(e.fn("g"), "// before is new.\nfunc before() {\nwork()\n}")
		e.InsertAfter(e.fn("g"), "// after is new.\nfunc after() {\nwork()\n}")
		e.InsertAfter(e.fn("h"), "func last() {}")
	},
	"insert-where-there-is-no-list": func(e *editor) { e.InsertBefore(e.stmt("x := 1"), "before()") },
	"prepend-statement": func(e *editor) {
		for _, name := range []string{"empty", "oneLine", "commented", "onlyComment"} {
			e.Prepend(e.fn(name).Body, "v := v")
		}
		e.Prepend(find[*ast.CaseClause](e, "case 1"), "v := v")
		e.Prepend(find[*ast.CommClause](e, "case <-c"), "v := v")
	},
	"append-statement": func(e *editor) {
		for _, name := range []string{"empty", "oneLine", "commented", "onlyComment"} {
			e.Append(e.fn(name).Body, "done()")
		}
		e.Append(find[*ast.CaseClause](e, "case 1"), "done()")
		e.Append(find[*ast.SelectStmt](e, "select").Body, "case <-stop:\nreturn")
	},
	"prepend-case": func(e *editor) {
		e.Prepend(find[*ast.SelectStmt](e, "select").Body, "case <-stop:\nreturn")
		e.Append(find[*ast.SwitchStmt](e, "switch").Body, "default:\nreturn")
	},
	"prepend-parameter": func(e *editor) {
		for _, name := range []string{"none", "some", "tall", "hanging"} {
			e.Prepend(e.fn(name).Type.Params, "ctx C")
			e.Prepend(e.call(name+"("), "ctx")
		}
	},
	"append-element": func(e *editor) {
		e.Append(find[*ast.StructType](e, "struct { a").Fields, "// longer is new.\nlonger int")
		e.Append(find[*ast.StructType](e, "struct {}").Fields, "longer int")
		for _, name := range []string{"empty", "flat", "tall", "hanging"} {
			e.Append(find[*ast.CompositeLit](e, name+"{"), "longer: 3")
		}
		e.Append(e.call("call("), "last")
	},
	"move-body": func(e *editor) {
		start, loop := e.stmt("go func"), find[*ast.ForStmt](e, "for")
		e.Remove(start)
		e.Remove(e.stmt("sleep()"))
		e.Replace(e.stmt("continue"), "return")
		e.Replace(find[*ast.SelectorExpr](e, "cache.sweep").X, "c.cache")
		e.InsertAfter(e.fn("New"), "func pass() {\n"+e.MoveBody(loop.Body)+"\n}")
		e.InsertBefore(e.stmt("block()"), e.MoveComments(start)+"go until(pass)")
	},
	"move-across-files": func(e *editor) {
		start := e.stmt("go func")
		e.Remove(start)
		e.Prepend(e.fn("Run").Body, e.Move(start))
	},
	"move-and-replace": func(e *editor) {
		e.Replace(e.stmt("old()"), "fresh()")
		e.InsertAfter(e.stmt("anchor()"), e.Move(e.stmt("old()")))
	},
	"move-edited": func(e *editor) {
		e.Replace(e.stmt("if"), e.Move(e.stmt("old()")))
		e.Replace(e.stmt("old()"), "one()\ntwo()")
	},
	"move-comments-alone": func(e *editor) {
		e.InsertAfter(e.stmt("anchor()"), e.MoveComments(e.stmt("old()")))
		e.InsertBefore(e.stmt("old()"), "// New.")
		e.Prepend(find[*ast.CompositeLit](e, "T{"), "// About a.\na: 1")
	},
	"clause-comments": func(e *editor) {
		e.Replace(e.stmt("one()"), "if ok {\n"+e.Move(e.stmt("one()"))+"\n}")
		e.InsertAfter(e.stmt("two()"), "after()")
	},
	"move-twice": func(e *editor) {
		attempt := e.Move(e.call("attempt("))
		e.Replace(e.stmt("attempt("), "first("+attempt+")\nagain("+attempt+")")
	},
	"move-labelled": func(e *editor) {
		loop := find[*ast.ForStmt](e, "for")
		e.Replace(e.stmt("outer:"), "go func() {\n"+e.Move(e.stmt("outer:"))+"\n}()")
		e.Replace(loop.Cond, "alive()")
	},
	"import-first":           use("time"),
	"import-second":          use("context", "example.com/lib"),
	"import-groups":          use("context", "time", "k8s.io/apimachinery/pkg/util/wait", "example.com/p/z"),
	"import-standard-group":  use("time", "context"),
	"import-one-line":        use("context", "time"),
	"import-alias":           use("time", "context", "sync"),
	"import-name-taken":      use("k8s.io/util/wait", "time", "math/rand", "crypto/rand"),
	"import-major-version":   use("k8s.io/klog/v2", "gopkg.in/yaml.v3"),
	"import-shadowed":        use("time"),
	"import-cgo":             use("time"),
	"import-orphans":         removeAll("os.F()", "log.F()", "F()", "lib.F()"),
	"import-orphan-only":     removeAll("os.F()"),
	"import-orphan-directed": removeAll("os.F()"),
	"import-swap": func(e *editor) {
		old := e.stmt("os.F()")
		e.Replace(old, e.Qualify(old.Pos(), "time", "F")+"()")
	},
	"import-unused-qualifier": func(e *editor) {
		old := e.stmt("os.F()")
		e.Qualify(old.Pos(), "time", "F")
		e.Qualify(old.Pos(), "os", "F")
		e.Replace(old, "fresh()")
	},
	"import-kept-by-text": func(e *editor) {
		old := e.stmt("os.F()")
		e.Replace(old, "defer os.F()")
	},
	"unformatted": func(e *editor) {
		e.Replace(e.call("old()"), "ctx")
		e.Replace(e.stmt("store("), "if ok {\n"+e.Move(e.stmt("store("))+"\n}")
		e.InsertBefore(e.stmt("return"), e.Qualify(e.stmt("return").Pos(), "time", "F")+"()")
		e.Append(find[*ast.StructType](e, "struct").Fields, "longer int")
	},
	"line-directives": func(e *editor) { e.Replace(e.call("old()"), "ctx") },
}
