package engine_test

import (
	"go/ast"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"golang.org/x/tools/txtar"

	"github.com/fixlife/fixlife/internal/analysis/index"
	"github.com/fixlife/fixlife/internal/engine"
	"github.com/fixlife/fixlife/internal/rule"
)

// toy returns a rule that does what the code tells it to. Its finding is a call name("order", …):
//
//	"manual"       no fix
//	"to CODE"      replace the call with CODE
//	"unwrap"       replace the call with its second argument
//	"above CODE"   put CODE above the statement, and replace the call with 0
//	"param"        give the function a parameter without telling its callers
func toy(name string) *rule.Rule {
	return &rule.Rule{
		Name:      name,
		Candidate: func(text []byte, _ rule.Options) bool { return rule.Contains(text, name+`("`) },
		Run: func(pass *rule.Pass) {
			for call := range index.Each[*ast.CallExpr](pass.Index, pass.File.Syntax) {
				if pass.Text(call.Fun) == name {
					pass.Report(obey(pass, call))
				}
			}
		},
	}
}

func obey(pass *rule.Pass, call *ast.CallExpr) rule.Finding {
	order, _ := strconv.Unquote(pass.Text(call.Args[0]))
	fix := pass.NewFix()
	switch verb, code, _ := strings.Cut(order, " "); verb {
	case "manual":
		fix.Refuse("told to")
	case "to":
		fix.Replace(call, code)
	case "unwrap":
		fix.Replace(call, fix.Move(call.Args[1]))
	case "above":
		fix.InsertBefore(pass.Statement(call), code)
		fix.Replace(call, "0")
	case "param":
		fix.Prepend(pass.FuncOf(call).Type.Params, "added int")
		fix.Replace(call, "added")
	}
	return rule.Finding{Node: call, Message: order, Fix: fix, Plan: order}
}

const toyPrelude = `
-- go.mod --
module example.com/m

go 1.26.0
-- toys.go --
package m

func one(string, ...int) int { return 0 }
func two(string, ...int) int { return 0 }
`

// toyRequest unpacks an archive beside the toy rules' functions, and returns a request for both rules.
func toyRequest(t *testing.T, archive string) engine.Request {
	t.Helper()
	dir, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	files, err := txtar.FS(txtar.Parse([]byte(toyPrelude + strings.TrimPrefix(archive, "\n"))))
	if err != nil {
		t.Fatal(err)
	}
	if err := os.CopyFS(dir, files); err != nil {
		t.Fatal(err)
	}
	return engine.Request{Dir: dir, Rules: []*rule.Rule{toy("one"), toy("two")}, KnownRules: []string{"one", "two", "off"}}
}

func applyToys(t *testing.T, request engine.Request) *engine.Result {
	t.Helper()
	result, err := engine.Apply(t.Context(), request)
	if err != nil {
		t.Fatal(err)
	}
	return result
}

// wantFindings compares each finding, as "line status message: reason", with the start of a wanted line.
func wantFindings(t *testing.T, result *engine.Result, want ...string) {
	t.Helper()
	var got []string
	matches := len(want) == len(result.Findings)
	for i, f := range result.Findings {
		got = append(got, strconv.Itoa(f.Line)+" "+string(f.Status)+" "+f.Message+": "+f.Reason)
		matches = matches && strings.HasPrefix(got[i], want[i])
	}
	if !matches {
		t.Errorf("findings:\n%s\nwant:\n%s", strings.Join(got, "\n"), strings.Join(want, "\n"))
	}
}

func wantText(t *testing.T, request engine.Request, want string) {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(request.Dir, "a.go"))
	if err != nil {
		t.Fatal(err)
	}
	if !strings.Contains(string(text), want) {
		t.Errorf("a.go lacks %q:\n%s", want, text)
	}
}
