//go:build unix

package e2e

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"
)

// manyFiles returns a module with a fix in enough files that a test can catch fixlife between two of them.
func manyFiles() (before, after tree) {
	before, after = tree{"go.mod": goMod}, tree{"go.mod": goMod}
	for i := range 150 {
		name, rename := fmt.Sprintf("p/f%03d.go", i), replacer("Connect", fmt.Sprint("Connect", i))
		before[name], after[name] = rename(buggy), rename(mended)
	}
	return before, after
}

const firstFile, lastFile = "p/f000.go", "p/f149.go"

// freeze starts fixlife on a new copy of before, and stops it with SIGSTOP at a moment when caught holds.
func freeze(t *testing.T, before tree, caught func(dir string) bool) (p *process, dir string) {
	t.Helper()
	for range 100 {
		dir = before.unpack(t)
		p = fixlife(t, dir, "apply")
		must(t, p.Start())
		pid := p.Process.Pid
		var status syscall.WaitStatus
		for {
			if ended, _ := syscall.Wait4(pid, &status, syscall.WNOHANG, nil); ended == pid {
				break
			}
			if !caught(dir) {
				time.Sleep(100 * time.Microsecond)
				continue
			}
			must(t, p.Process.Signal(syscall.SIGSTOP))
			_, err := syscall.Wait4(pid, &status, syscall.WUNTRACED, nil)
			must(t, err)
			if !status.Stopped() {
				break
			}
			if caught(dir) {
				return p, dir
			}
			must(t, p.Process.Signal(syscall.SIGCONT))
		}
		_ = p.Wait() // it has been reaped; this only frees its pipes
	}
	t.Fatalf("fixlife always ended before it was caught:\n%.2000s", p.output())
	return nil, ""
}

func staging(dir string) bool {
	_, err := os.Stat(filepath.Join(dir, ".fixlife-staging"))
	return err == nil && !isMended(dir, firstFile) && !hasStaged(dir, 148)
}

func hasStaged(dir string, index int) bool {
	staged, _ := filepath.Glob(filepath.Join(dir, "p", fmt.Sprintf(".fixlife-*-%d.new", index)))
	return len(staged) > 0
}

func halfMade(dir string) bool { return isMended(dir, firstFile) && !isMended(dir, "p/f148.go") }

func isMended(dir, name string) bool {
	text, _ := os.ReadFile(filepath.Join(dir, name))
	return strings.Contains(string(text), unsleep)
}

func (p *process) resume(t *testing.T, signals ...syscall.Signal) *process {
	t.Helper()
	for _, signal := range append(signals, syscall.SIGCONT) {
		if err := p.Process.Signal(signal); signal != syscall.SIGCONT {
			must(t, err)
		}
	}
	return p
}

const usersEdit = "\n// The user's edit.\n"

func TestInterruptIsWholeOrAbsent(t *testing.T) {
	t.Parallel()
	before, after := manyFiles()
	for _, c := range []struct {
		moment func(string) bool
		signal syscall.Signal
	}{{staging, syscall.SIGINT}, {halfMade, syscall.SIGINT}, {staging, syscall.SIGHUP}, {halfMade, syscall.SIGHUP}} {
		p, dir := freeze(t, before, c.moment)
		switch code := p.resume(t, c.signal).finish(t); {
		case isMended(dir, firstFile):
			wantTree(t, dir, after)
		case code != 2:
			t.Errorf("fixlife wrote nothing, and exited with %d:\n%s", code, p.output())
		default:
			wantTree(t, dir, before)
		}
	}
}

func TestKill(t *testing.T) {
	t.Parallel()
	before, after := manyFiles()
	for _, c := range []struct {
		name   string
		moment func(string) bool
		edited string
		says   string
	}{
		{"while staging", staging, lastFile, "removed the temporary files"},
		{"then an edit of an unfixed file", halfMade, lastFile, "undid the half-made fix"},
		{"then an edit of a fixed file", halfMade, firstFile, "finished the half-made fix"},
	} {
		t.Run(c.name, func(t *testing.T) {
			p, dir := freeze(t, before, c.moment)
			p.resume(t, syscall.SIGKILL).want(t, -1)
			killed := readTree(t, dir)
			for name := range before {
				if killed[name] != before[name] && killed[name] != after[name] {
					t.Fatalf("the kill damaged %s: %q", name, killed[name])
				}
			}
			fixlife(t, dir, "check").want(t, 1)
			wantTree(t, dir, killed)

			tree{c.edited: killed[c.edited] + usersEdit}.writeTo(t, dir)
			fixlife(t, dir, "apply").want(t, 0, c.says)
			wantTree(t, dir, after.with(c.edited, after[c.edited]+usersEdit))
		})
	}
}

func TestEditDuringRun(t *testing.T) {
	t.Parallel()
	before, _ := manyFiles()
	for _, moment := range []func(string) bool{staging, halfMade} {
		p, dir := freeze(t, before, moment)
		edit := tree{lastFile: before[lastFile] + usersEdit}
		edit.writeTo(t, dir)
		p.resume(t).want(t, 2, "no file was changed", "f149.go changed while fixlife was running")
		wantTree(t, dir, before.with(lastFile, edit[lastFile]))
	}
}

func TestFailedRename(t *testing.T) {
	t.Parallel()
	before, _ := manyFiles()
	p, dir := freeze(t, before, halfMade)
	staged, err := filepath.Glob(filepath.Join(dir, "p", ".fixlife-*-149.new"))
	must(t, err)
	must(t, os.Remove(staged[0]))
	p.resume(t).want(t, 2, "no file was changed", "cannot replace", "f149.go")
	wantTree(t, dir, before)
}

func TestTwoProcesses(t *testing.T) {
	t.Parallel()
	before, after := manyFiles()
	first, dir := freeze(t, before, halfMade)
	second := fixlife(t, dir, "apply")
	must(t, second.Start())
	time.Sleep(300 * time.Millisecond) // a second process that ignored the lock would undo the first one's work now
	first.resume(t).want(t, 0)
	if second.want(t, 0); strings.Contains(second.output(), "interrupted") {
		t.Errorf("the second process took the first for dead:\n%s", second.output())
	}
	wantTree(t, dir, after)
}

// TestFullDisk caps the size of files, which fails a write half-way as a full disk does.
func TestFullDisk(t *testing.T) {
	t.Parallel()
	padding := "\n// " + strings.Repeat("x", 1<<21) + "\n"
	before := tree{"go.mod": goMod, "a/a.go": buggy, "b/b.go": buggy + padding}
	dir := before.unpack(t)
	fixlife(t, dir, "apply").limited("ulimit -f 1024").want(t, 2, "no file was changed", "b.go: file too large")
	wantTree(t, dir, before)
}

func TestClosedStdout(t *testing.T) {
	t.Parallel()
	before := tree{"go.mod": goMod, "a/a.go": buggy, "b/b.go": buggy}
	dir, after := before.unpack(t), maps.Clone(before)
	after["a/a.go"], after["b/b.go"] = mended, mended
	reader, writer, err := os.Pipe()
	must(t, err)
	must(t, reader.Close())
	defer func() { must(t, writer.Close()) }()

	for _, args := range [][]string{{"check"}, {"apply", "--dry-run"}, {"apply", "--format", "json"}} {
		wantTree(t, dir, before)
		p := fixlife(t, dir, args...)
		p.Stdout = writer
		p.want(t, 2)
	}
	wantTree(t, dir, after)
}
