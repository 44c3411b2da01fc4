package load

import (
	"fmt"
	"go/types"
	"path/filepath"
	"strings"
	"testing"

	"github.com/fixlife/fixlife/internal/cache"
	"github.com/fixlife/fixlife/internal/load/lex"
)

// focused loads chain, with enough other files that a focus on all of its packages pays.
func focused(t *testing.T, options Options, changes string) (s *Snapshot, dir string) {
	t.Helper()
	var padding strings.Builder
	for i := range 10 * focusShare {
		fmt.Fprintf(&padding, "-- padding/file%d.go --\npackage padding\n", i)
	}
	dir = unpack(t, chain+padding.String()+changes)
	s = load(t, dir, options)
	s.Focus()
	return s, dir
}

func TestMissedFileComesWithAWiderSnapshot(t *testing.T) {
	s, dir := focused(t, Options{}, "")
	lowType := func() types.Object {
		return packageAt(t, s, dir, "top/top.go").Types.Scope().Lookup("V").Type().(*types.Named).Obj()
	}
	outlined := lowType()
	if s.Widened() != nil {
		t.Fatal("nothing was missed yet")
	}
	if !s.Owns(outlined.Pos()) || s.Widened() != nil {
		t.Error("Owns must know an outline, and miss nothing")
	}
	if outlined.Pkg().Scope().Lookup("helper") != nil || s.FileAt(outlined.Pos()) != nil {
		t.Fatal("an imported package was checked in full")
	}
	if s = s.Widened(); s == nil {
		t.Fatal("the miss was not noted")
	}
	full := lowType()
	if file := s.FileAt(full.Pos()); file == nil || file.Pkg.Types != full.Pkg() || s.Widened() != nil {
		t.Error("the wider snapshot lacks the file, or its importer does not share its types")
	}
}

func TestErrorsOfAnOutlinedPackageLeaveTheSnapshotAlone(t *testing.T) {
	s, dir := focused(t, Options{}, "-- low/bad.go --\npackage low\n\nfunc bad() { missing() }\n")
	top := packageAt(t, s, dir, "top/top.go")
	if errs := s.Errors("example.com/m/low", false); len(errs) != 1 || errs[0].Message != "undefined: missing" {
		t.Errorf("got %v", errs)
	}
	if packageAt(t, s, dir, "top/top.go") != top || s.Widened() != nil {
		t.Error("the snapshot changed")
	}
}

func TestOutlineOfABrokenPackageShowsInItsImporter(t *testing.T) {
	for name, c := range map[string]struct{ low, want string }{
		"an unknown type": {"type T Missing\n\nfunc Run() Missing", "is unknown"},
		"past a limit":    {"type T struct{}\n\nvar Run = " + strings.Repeat("(", lex.MaxNesting+1) + "0" + strings.Repeat(")", lex.MaxNesting+1), "undefined: low.Run"},
	} {
		s, _ := focused(t, Options{}, "-- low/low.go --\npackage low\n\n"+c.low+"\n")
		if errs := s.Errors("example.com/m/mid", false); len(errs) == 0 || !strings.Contains(errs[0].Message, c.want) {
			t.Errorf("%s: got %v", name, errs)
		}
	}
}

func TestOutlineKeepsTheUnexportedMethodsOfTheModule(t *testing.T) {
	s, _ := focused(t, Options{}, "-- low/stop.go --\npackage low\n\nfunc (T) stop() {}\n")
	if low := s.Types("example.com/m/low"); low.Scope().Lookup("T").Type().(*types.Named).NumMethods() != 1 {
		t.Error("a method is missing")
	}
}

func TestFocusEndsWhenMuchIsWanted(t *testing.T) {
	s, dir := focused(t, Options{}, "")
	s.Files([]string{filepath.Join(dir, "padding", "file0.go"), filepath.Join(dir, "top", "top.go")})
	if len(s.Files([]string{filepath.Join(dir, "low", "low.go")})) != 1 || s.Widened() != nil {
		t.Error("an imported package was outlined")
	}
}

func TestCachedOutlineFollowsAnEditOfTheModule(t *testing.T) {
	options := Options{Cache: cache.Open(t.TempDir())}
	s, dir := focused(t, options, "")
	packageAt(t, s, dir, "mid/mid.go")
	s.Save()
	overwrite(t, dir, "-- low/low.go --\npackage low\n\nfunc Run() bool { return true }\n")
	s = load(t, dir, options)
	s.Focus()
	if got := packageAt(t, s, dir, "mid/mid.go").Types.Scope().Lookup("V").Type().String(); got != "bool" {
		t.Errorf("got %s", got)
	}
}

func TestImportAddedByAnEditIsCheckedAgainWithItsPackage(t *testing.T) {
	s, dir := focused(t, Options{}, "")
	s = s.With(map[string][]byte{filepath.Join(dir, "apart", "apart.go"): []byte("package apart\n\nimport \"example.com/m/low\"\n\nvar V low.T\n")})
	packageAt(t, s, dir, "apart/apart.go")
	s = s.InFull("example.com/m/low")
	if packageAt(t, s, dir, "apart/apart.go").Imports()[0] != s.Types("example.com/m/low") {
		t.Error("the importer kept the outline's types")
	}
}
