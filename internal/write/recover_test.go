package write

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func killedCommit(t *testing.T, n int) (root string, files []File) {
	t.Helper()
	root, files = setUp(t)
	wantError(t, commit(t.Context(), root, files, killedAt(n)), "killed")
	return root, files
}

// halfMade returns a root in which a killed commit has replaced a.go alone.
func halfMade(t *testing.T) (root string, files []File) {
	t.Helper()
	root, files = setUp(t)
	killed := false
	wantError(t, commit(t.Context(), root, files, func(s step) error {
		if killed = killed || s.name == filepath.FromSlash("sub/b.go"); killed {
			return os.ErrProcessDone
		}
		return nil
	}), "half made")
	return root, files
}

func TestRecoverAfterKill(t *testing.T) {
	atEachStep(t, func(t *testing.T, n int) {
		root, _ := killedCommit(t, n)
		note, err := Recover(root)
		must(t, err)
		if (note == "") != (n == 0) {
			t.Errorf("the note is %q", note)
		}
		wantTree(t, root, original, fixed)
	})
}

func TestRecoverKeepsALaterEdit(t *testing.T) {
	atEachStep(t, func(t *testing.T, n int) {
		for name := range original {
			root, _ := killedCommit(t, n)
			was, err := os.ReadFile(filepath.Join(root, name))
			must(t, err)
			put(t, root, name, "mine")
			_, err = Recover(root)
			must(t, err)
			// The other files must match the version that the user edited.
			want := original
			if string(was) == fixed[name] {
				want = fixed
			}
			wantTree(t, root, want.with(name, "mine"))
		}
	})
}

func TestRecoverSurvivesItsOwnKill(t *testing.T) {
	for n := 0; ; n++ {
		root, _ := halfMade(t)
		if _, err := recoverCommit(root, killedAt(n)); err == nil {
			return
		}
		_, err := Recover(root)
		must(t, err)
		wantTree(t, root, original)
	}
}

func TestRecoverWithEditsOnBothSides(t *testing.T) {
	root, _ := halfMade(t)
	put(t, root, "a.go", "mine")
	put(t, root, "sub/b.go", "mine too")
	_, err := Recover(root)
	wantError(t, err, "fixed a.go but not")
	wantTree(t, root, original.with("a.go", "mine").with("sub/b.go", "mine too"))
}

func TestCommitWaitsForRecovery(t *testing.T) {
	root, files := halfMade(t)
	wantError(t, Commit(t.Context(), root, files[1:]), "run again to recover")
	note, err := Recover(root)
	must(t, err)
	if !strings.HasPrefix(note, "undid") {
		t.Errorf("the note is %q", note)
	}
	must(t, Commit(t.Context(), root, files))
	wantTree(t, root, fixed)
}

func TestForeignJournal(t *testing.T) {
	for _, name := range []string{activeJournal, idleJournal} {
		for _, path := range []string{"../outside/a.go", "link/a.go", "/a.go", ".git/config"} {
			parent := t.TempDir()
			root, outside := filepath.Join(parent, "root"), filepath.Join(parent, "outside")
			bait := tree{"a.go": "theirs", "config": "theirs", ".fixlife-AAAAAAAA-0.old": "planted"}
			for file, text := range bait {
				put(t, outside, file, text)
				put(t, filepath.Join(root, ".git"), file, text)
			}
			symlink(t, outside, filepath.Join(root, "link"))
			text, err := json.Marshal(journal{journalVersion, "AAAAAAAA", []entry{
				{Path: path, Before: digest([]byte("planted")), After: digest([]byte("theirs"))},
				{Path: "pending.go"},
			}})
			must(t, err)
			put(t, root, name, string(text))

			if _, err := Recover(root); name == activeJournal && path != "link/a.go" {
				wantError(t, err, "not a Go file under that folder")
			}
			wantTree(t, outside, bait)
			wantTree(t, filepath.Join(root, ".git"), bait)
		}
	}
}

func TestUnreadableJournalIsKept(t *testing.T) {
	for _, text := range []string{"", "{", `{"version":2,"id":"AAAAAAAA"}`, `{"version":1,"id":"../../.."}`} {
		root, _ := setUp(t)
		put(t, root, activeJournal, text)
		_, err := Recover(root)
		wantError(t, err, "then delete that file")
		wantTree(t, root, original.with(activeJournal, text))
	}
}
