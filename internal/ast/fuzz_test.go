package ast

import (
	"go/ast"
	"go/parser"
	"go/token"
	"strings"
	"testing"
)

// FuzzSplice edits one statement of any file, and checks that the rest survives byte for byte.
func FuzzSplice(f *testing.F) {
	for i, c := range editCases(f) {
		f.Add(c.input, uint(i), uint(i))
		f.Add("\ufeff"+strings.Replace(strings.ReplaceAll(c.input, "\t", "  "), "\n", "\r\n", 7), uint(i/2), uint(i+1))
	}
	f.Add("package p // the body must not move to this column\nfunc f() {\ng()} ", uint(0), uint(4))
	f.Add("package p\nfunc f() {\nif a {\nb()\n}\nif  a {\nc()\n}\n}", uint(0), uint(4))
	f.Fuzz(func(t *testing.T, text string, target, operation uint) {
		_ = checkEdit(t, text, target, operation) // a refusal damages nothing
	})
}

func checkEdit(t *testing.T, text string, target, operation uint) error {
	t.Helper()
	e, err := newEditor(text)
	if err != nil {
		return nil
	}
	file := e.prog.files[0]
	var candidates []ast.Stmt
	for n := range ast.Preorder(file.Syntax) {
		if block, ok := n.(*ast.BlockStmt); ok && standsAlone(text, block, file.Offset) {
			candidates = append(candidates, block.List...)
		}
	}
	if len(candidates) == 0 {
		return nil
	}
	stmt := candidates[target%uint(len(candidates))]
	start, end := file.Offset(stmt.Pos()), file.Offset(stmt.End())
	var want string
	switch old := text[start:end]; operation % 5 {
	case 0:
		e.InsertBefore(stmt, "fresh()")
		want = "fresh();" + old
	case 1:
		e.InsertAfter(stmt, "fresh()")
		want = old + ";fresh()"
	case 2:
		e.Replace(stmt, "if fresh {\n"+e.Move(stmt)+"\n}")
		want = "if fresh {" + old + "}"
	case 3:
		e.Replace(stmt, "fresh()")
		want = "fresh()"
	case 4:
		e.Remove(stmt)
	}
	file.Pkg.Info.Uses = nil // so that no import is orphaned
	got, err := e.render()
	if err != nil {
		return err
	}

	if want = text[:start] + want + text[end:]; !sameCode([]byte(got), []byte(want)) {
		t.Fatalf("got the code\n%s\nwant\n%s", got, want)
	}
	if _, err := parser.ParseFile(token.NewFileSet(), "", got, parser.SkipObjectResolution); err != nil {
		t.Fatalf("%v in\n%s", err, got)
	}
	if lost := LostComment([][]byte{[]byte(text)}, [][]byte{[]byte(got)}); lost != "" {
		t.Fatalf("lost %q in\n%s", lost, got)
	}
	if isFormatted(text) && !isFormatted(got) {
		t.Fatalf("no longer formatted:\n%s", got)
	}
	// Of two statements that print alike, the splice cannot tell whose stray blanks to keep.
	if repeated := strings.Count(code(text), code(text[start:end])) > 1; repeated || strings.Contains(text, "fresh") {
		return nil
	}
	if head, tail := outside(text, start, end); !strings.HasPrefix(got, head) || !strings.HasSuffix(got, tail) {
		t.Fatalf("editing %q changed bytes outside it:\n%q\nbecame\n%q", text[start:end], text, got)
	}
	return nil
}

// standsAlone reports whether the block holds plain statements, each at the start of a line.
func standsAlone(text string, block *ast.BlockStmt, offset func(token.Pos) int) bool {
	for _, stmt := range block.List {
		switch stmt.(type) {
		case *ast.CaseClause, *ast.CommClause, *ast.EmptyStmt, *ast.LabeledStmt:
			return false
		}
		if !strings.HasSuffix(strings.TrimRight(text[:offset(stmt.Pos())], " \t"), "\n") {
			return false
		}
	}
	return true
}

// outside returns the text up to the code before a range, and from the code after it.
// gofmt aligns comments that end neighbouring lines, so those lines are left out.
func outside(text string, start, end int) (head, tail string) {
	for _, l := range tokenize([]byte(text)) {
		lineEnd := l.end + strings.Index(text[l.end:]+"\n", "\n")
		plain := !l.comment && !strings.Contains(text[l.end:lineEnd], "//") && !strings.Contains(text[l.end:lineEnd], "/*")
		if plain && l.end <= start {
			head = text[:l.end]
		}
		if plain && l.start >= end && tail == "" && l.text != ";" {
			tail = text[l.start:]
		}
	}
	return head, tail
}
