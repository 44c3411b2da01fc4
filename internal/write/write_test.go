package write

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"syscall"
	"testing"
)

// A tree maps the files under a root, temporary ones included, to their text.
type tree map[string]string

var (
	original = tree{"a.go": "old a", "sub/b.go": "old b", "sub/ç é.go": "old c"}
	fixed    = tree{"a.go": "new a", "sub/b.go": "new b", "sub/ç é.go": "new c"}
)

func (tr tree) with(name, text string) tree {
	changed := maps.Clone(tr)
	changed[name] = text
	return changed
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func put(t *testing.T, root, name, text string) {
	t.Helper()
	must(t, os.MkdirAll(filepath.Dir(filepath.Join(root, name)), 0o755))
	must(t, os.WriteFile(filepath.Join(root, name), []byte(text), 0o644))
}

func setUp(t *testing.T) (root string, files []File) {
	t.Helper()
	root = t.TempDir()
	for _, name := range []string{"a.go", "sub/b.go", "sub/ç é.go"} {
		put(t, root, name, original[name])
		files = append(files, File{filepath.Join(root, name), []byte(original[name]), []byte(fixed[name])})
	}
	return root, files
}

func wantTree(t *testing.T, root string, oneOf ...tree) {
	t.Helper()
	got := tree{}
	must(t, fs.WalkDir(os.DirFS(root), ".", func(name string, d fs.DirEntry, err error) error {
		if err != nil || d.IsDir() {
			return err
		}
		text, err := os.ReadFile(filepath.Join(root, name))
		got[name] = string(text)
		return err
	}))
	for _, want := range oneOf {
		if maps.Equal(got, want) {
			return
		}
	}
	t.Fatalf("the tree is %q, want one of %q", got, oneOf)
}

func wantError(t *testing.T, err error, part string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), part) {
		t.Fatalf("got error %v, want one that says %q", err, part)
	}
}

// atEachStep runs test once for every step of a commit.
func atEachStep(t *testing.T, test func(t *testing.T, n int)) {
	t.Helper()
	root, files := setUp(t)
	var steps []step
	must(t, commit(t.Context(), root, files, func(s step) error {
		steps = append(steps, s)
		return nil
	}))
	for n, s := range steps {
		t.Run(fmt.Sprint(n, "-", s.op), func(t *testing.T) { test(t, n) })
	}
}

// at returns a hook that calls act ahead of step n.
func at(n int, act func() error) func(step) error {
	return func(step) error {
		if n--; n == -1 {
			return act()
		}
		return nil
	}
}

// killedAt returns a hook under which nothing reaches the disk from step n on.
func killedAt(n int) func(step) error {
	return func(step) error {
		if n--; n < 0 {
			return errors.New("killed")
		}
		return nil
	}
}

func TestCommitKeepsModesAndLeavesNoLitter(t *testing.T) {
	root, files := setUp(t)
	must(t, os.Chmod(files[1].Path, 0o775))
	before, err := os.Stat(files[1].Path)
	must(t, err)
	must(t, Commit(t.Context(), root, files))
	wantTree(t, root, fixed)
	after, err := os.Stat(files[1].Path)
	must(t, err)
	if after.Mode() != before.Mode() {
		t.Errorf("mode %v became %v", before.Mode(), after.Mode())
	}
	if note, err := Recover(root); note != "" || err != nil {
		t.Errorf("Recover = %q, %v after a whole commit", note, err)
	}
}

func TestFailedStep(t *testing.T) {
	atEachStep(t, func(t *testing.T, n int) {
		root, files := setUp(t)
		err := commit(t.Context(), root, files, at(n, func() error { return syscall.ENOSPC }))
		switch {
		case err == nil: // a copy stood in for a link
			wantTree(t, root, fixed)
		case !errors.Is(err, syscall.ENOSPC):
			t.Errorf("the error %q hides its cause", err)
		case strings.HasPrefix(err.Error(), "no file was changed"):
			wantTree(t, root, original)
		default:
			wantError(t, err, "the fix was written")
			_, err := Recover(root)
			must(t, err)
			wantTree(t, root, fixed)
		}
	})
}

func TestRollbackWithoutLinks(t *testing.T) {
	root, files := setUp(t)
	err := commit(t.Context(), root, files, func(s step) error {
		if s.op == "link" || s == (step{"rename", filepath.FromSlash("sub/ç é.go")}) {
			return fs.ErrPermission
		}
		return nil
	})
	wantError(t, err, "cannot replace")
	wantTree(t, root, original)
}

func TestCancellation(t *testing.T) {
	atEachStep(t, func(t *testing.T, n int) {
		root, files := setUp(t)
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		err := commit(ctx, root, files, at(n, func() error { cancel(); return nil }))
		if errors.Is(err, context.Canceled) {
			wantTree(t, root, original)
		} else if must(t, err); n == 0 {
			t.Error("an early cancellation was ignored")
		} else {
			wantTree(t, root, fixed)
		}
	})
}

func TestEditDuringCommitSurvives(t *testing.T) {
	atEachStep(t, func(t *testing.T, n int) {
		root, files := setUp(t)
		err := commit(t.Context(), root, files, at(n, func() error { put(t, root, "sub/b.go", "mine"); return nil }))
		if err == nil {
			wantTree(t, root, fixed.with("sub/b.go", "mine"))
			return
		}
		wantError(t, err, "b.go changed while fixlife was running")
		wantTree(t, root, original.with("sub/b.go", "mine"))
	})
}

func TestConcurrentCommits(t *testing.T) {
	root, files := setUp(t)
	errs := make([]error, 8)
	var running sync.WaitGroup
	for i := range errs {
		running.Go(func() {
			if note, err := Recover(root); note != "" || err != nil {
				t.Errorf("Recover took a live commit for a dead one: %q, %v", note, err)
			}
			errs[i] = Commit(t.Context(), root, files)
		})
	}
	running.Wait()
	wantTree(t, root, fixed)
	winners := 0
	for _, err := range errs {
		if err == nil {
			winners++
		} else {
			wantError(t, err, "changed while fixlife was running")
		}
	}
	if winners != 1 {
		t.Errorf("%d commits succeeded, want 1", winners)
	}
}

func TestRefusals(t *testing.T) {
	for reason, spoil := range map[string]func(t *testing.T, f *File){
		"read-only": func(t *testing.T, f *File) { must(t, os.Chmod(f.Path, 0o444)) },
		"not a Go file under": func(t *testing.T, f *File) {
			f.Path = filepath.Join(t.TempDir(), "b.go")
			must(t, os.WriteFile(f.Path, f.Before, 0o644))
		},
		"symbolic link": func(t *testing.T, f *File) {
			target := filepath.Join(t.TempDir(), "b.go")
			must(t, os.Rename(f.Path, target))
			symlink(t, target, f.Path)
		},
	} {
		t.Run(reason, func(t *testing.T) {
			root, files := setUp(t)
			spoil(t, &files[1])
			wantError(t, Check(root, files[1].Path), reason)
			wantError(t, Commit(t.Context(), root, files), reason)
			wantTree(t, root, original)
		})
	}
}

func symlink(t *testing.T, target, name string) {
	t.Helper()
	if runtime.GOOS == "windows" {
		t.Skip("symbolic links need a privilege on Windows")
	}
	must(t, os.Symlink(target, name))
}
