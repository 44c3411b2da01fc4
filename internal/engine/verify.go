package engine

import (
	"bytes"
	"errors"
	"go/ast"
	"go/token"
	"maps"
	"slices"

	edit "github.com/fixlife/fixlife/internal/ast"
	"github.com/fixlife/fixlife/internal/load"
	"github.com/fixlife/fixlife/internal/rule"
	"github.com/fixlife/fixlife/internal/source"
)

// A step is a set of fixes, rendered and type-checked.
type step struct {
	texts    map[string][]byte
	snapshot *load.Snapshot
	// declarationsChanged says that more than the bodies of functions was edited.
	declarationsChanged bool
}

// verify renders the proposals together, and type-checks all that they can break.
func (r *run) verify(list []*proposal) (*step, error) {
	texts, err := render(list)
	if err != nil {
		return nil, err
	}
	maps.DeleteFunc(texts, func(path string, text []byte) bool { return bytes.Equal(text, r.snapshot.Text(path)) })
	if len(texts) == 0 {
		return nil, errors.New("the fix changes nothing; please report this")
	}
	next := &step{texts: texts, snapshot: r.snapshot.With(texts)}
	paths := slices.Sorted(maps.Keys(texts))
	before, after := r.snapshot.Files(paths), next.snapshot.Files(paths)
	if len(after) != len(before) {
		return nil, errors.New("the fixed code does not parse; please report this")
	}

	// withTests holds the packages to check, and whether their tests can be affected too.
	withTests := map[string]bool{}
	for i, path := range paths {
		if err := edit.CheckAPI(before[i], after[i]); err != nil {
			return nil, err
		}
		pkg := r.snapshot.PackageOf(path)
		changed := changedDeclarations(before[i], after[i])
		next.declarationsChanged = next.declarationsChanged || len(changed) > 0
		withTests[pkg] = withTests[pkg] || isTest(path) || len(changed) > 0
		if exported := slices.DeleteFunc(changed, func(name string) bool {
			return !token.IsExported(name)
		}); len(exported) > 0 {
			for dependent, tests := range next.snapshot.Dependents(pkg, exported) {
				withTests[dependent] = withTests[dependent] || tests
			}
		}
	}
	packages := slices.Sorted(maps.Keys(withTests))
	next.snapshot = next.snapshot.InFull(packages...)
	var added []source.Error
	for _, pkg := range packages {
		errs := next.snapshot.Errors(pkg, withTests[pkg])
		if len(errs) == 0 {
			continue
		}
		added = append(added, newErrors(r.snapshot.Errors(pkg, withTests[pkg]), errs)...)
	}
	if len(added) > 0 {
		return nil, &brokenStepError{next, added}
	}
	return next, nil
}

func render(list []*proposal) (texts map[string][]byte, err error) {
	defer recoverPrinting(&err)
	fixes := make([]*rule.Fix, len(list))
	for i, p := range list {
		fixes[i] = p.fix
	}
	return edit.Render(fixes...)
}

// newErrors returns the errors that after has more often than before. Positions shift, so only messages count.
func newErrors(before, after []source.Error) (added []source.Error) {
	old := map[string]int{}
	for _, err := range before {
		old[err.Message]++
	}
	for _, err := range after {
		if old[err.Message]--; old[err.Message] < 0 {
			added = append(added, err)
		}
	}
	return added
}

// changedDeclarations names the top-level declarations that differ, function bodies aside.
func changedDeclarations(before, after *source.File) []string {
	was, is := declarations(before), declarations(after)
	var changed []string
	for _, side := range []map[string]string{was, is} {
		for name := range side {
			if was[name] != is[name] {
				changed = append(changed, name)
			}
		}
	}
	slices.Sort(changed)
	return slices.Compact(changed)
}

// declarations maps each name to the text that other files depend on. Methods of one name share an element.
func declarations(f *source.File) map[string]string {
	texts := map[string]string{}
	for _, decl := range f.Syntax.Decls {
		switch decl := decl.(type) {
		case *ast.FuncDecl:
			texts[decl.Name.Name] += f.Slice(decl.Type)
		case *ast.GenDecl:
			for _, spec := range decl.Specs {
				switch spec := spec.(type) {
				case *ast.TypeSpec:
					texts[spec.Name.Name] += f.Slice(spec)
				case *ast.ValueSpec:
					for _, name := range spec.Names {
						texts[name.Name] += f.Slice(spec)
					}
				}
			}
		}
	}
	return texts
}
