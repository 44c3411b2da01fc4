package propertytest

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/tools/txtar"

	"github.com/fixlife/fixlife/internal/report"
)

// TestHarmIsNoticed tries each kind of bad fix, so that TestFixesDoNoHarm cannot pass for being blind.
func TestHarmIsNoticed(t *testing.T) {
	if testing.Short() {
		t.Skip("it compiles programs")
	}
	archive, err := txtar.ParseFile("testdata/harms.txtar")
	must(t, err)
	s := loadShapes(t, "sleep-context")[0]
	prelude := s.render(t, "prelude", nil)
	original := slices.Concat(prelude, archive.Files[0].Data)
	var pairs []pair
	for i, harm := range archive.Files[1:] {
		fixed := bytes.Replace(original, []byte("time.Sleep(5 * time.Second)"), harm.Data, 1)
		pairs = append(pairs, pair{fmt.Sprint("p", i), tidy(t, original), tidy(t, fixed)})
	}
	binary := link(t, s, pairs)
	for i, harm := range archive.Files[1:] {
		if got := cmp.Or(findHarm(t, binary, s, pairs[i]), "no harm"); !strings.Contains(got, harm.Name) {
			t.Errorf("got %q, want %q", got, harm.Name)
		}
	}
}

// TestMutationsKeepBehaviour runs programs beside their mutants, through a failure and a cancellation.
func TestMutationsKeepBehaviour(t *testing.T) {
	if testing.Short() {
		t.Skip("it compiles programs")
	}
	shapes := slices.Concat(loadShapes(t, "init-cleanup"), loadShapes(t, "loopvar-escape"))
	var pairs []pair
	for _, s := range shapes {
		_, twisted := s.generate(t, *effort)
		for _, m := range mutate(t, twisted) {
			pairs = append(pairs, pair{m.Name, m.original.Files[programFile], m.Files[programFile]})
		}
	}
	binary := link(t, shapes[0], pairs)
	for _, p := range pairs {
		for _, s := range []scenario{scenarios[0], scenarios[4]} {
			before, after := execute(t, binary, "before/"+p.name, s), execute(t, binary, "after/"+p.name, s)
			if was, is := before.trace(time.Hour), after.trace(time.Hour); !bytes.Equal(was, is) || before.crash != after.crash {
				t.Errorf("%s, %v: it acts differently %s\n%s", p.name, s, after.crash, report.Diff(programFile, p.before, p.after))
			}
		}
	}
}
