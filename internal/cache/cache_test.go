package cache

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"
)

func keyOf(s string) Key { return NewHash().Strings(s).Sum() }

func TestGetReturnsWhatPutStored(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "not", "there")
	Put(Open(dir), keyOf("a"), []string{"x", "y"})
	if got, ok := Get[[]string](Open(dir), keyOf("a")); !ok || !slices.Equal(got, []string{"x", "y"}) {
		t.Errorf("got %q, %t", got, ok)
	}
	if _, ok := Get[[]string](Open(dir), keyOf("b")); ok {
		t.Error("found a key that was never stored")
	}
}

func TestUnusableCacheIsAMiss(t *testing.T) {
	file := filepath.Join(t.TempDir(), "file")
	if err := os.WriteFile(file, nil, 0o600); err != nil {
		t.Fatal(err)
	}
	for _, dir := range []string{"", file} {
		Put(Open(dir), keyOf("a"), "value")
		if _, ok := Get[string](Open(dir), keyOf("a")); ok {
			t.Errorf("a hit in %q", dir)
		}
	}
}

func TestDamagedEntryIsAMissUntilStoredAgain(t *testing.T) {
	c, key := Open(t.TempDir()), keyOf("a")
	Put(c, key, "value")
	entry, err := os.ReadFile(c.path(key))
	if err != nil {
		t.Fatal(err)
	}
	for i := range entry {
		flipped := slices.Clone(entry)
		flipped[i] ^= 1
		for _, damaged := range [][]byte{entry[:i], flipped} {
			if err := os.WriteFile(c.path(key), damaged, 0o600); err != nil {
				t.Fatal(err)
			}
			if got, ok := Get[string](c, key); ok {
				t.Fatalf("read %q from %q", got, damaged)
			}
		}
	}
	Put(c, key, "value")
	if got, _ := Get[string](c, key); got != "value" {
		t.Errorf("got %q after storing again", got)
	}
}

func TestTrimDropsLeastRecentlyUsedAndNothingForeign(t *testing.T) {
	c := Open(t.TempDir())
	c.maxBytes = 3 * minEntryBytes
	foreign := filepath.Join(c.dir, "notes.txt")
	if err := os.WriteFile(foreign, make([]byte, 4*minEntryBytes), 0o600); err != nil {
		t.Fatal(err)
	}
	for i, name := range []string{"used", "unused", "newer"} {
		Put(c, keyOf(name), name)
		then := time.Now().Add(time.Duration(i-10) * time.Hour)
		if err := os.Chtimes(c.path(keyOf(name)), then, then); err != nil {
			t.Fatal(err)
		}
	}
	Get[string](c, keyOf("used"))
	Put(c, keyOf("newest"), "newest")
	for name, want := range map[string]bool{"used": true, "unused": false, "newer": true, "newest": true} {
		if _, ok := Get[string](c, keyOf(name)); ok != want {
			t.Errorf("%s: kept = %t", name, ok)
		}
	}
	if _, err := os.Stat(foreign); err != nil {
		t.Error(err)
	}
}

func TestConcurrentWritersNeverMixEntries(t *testing.T) {
	dir := t.TempDir()
	var group sync.WaitGroup
	for i := range 8 {
		group.Go(func() {
			for range 10 {
				Put(Open(dir), keyOf("a"), strings.Repeat(strconv.Itoa(i), 1<<16))
				if got, ok := Get[string](Open(dir), keyOf("a")); ok && got != strings.Repeat(got[:1], 1<<16) {
					t.Error("read a mixed entry")
				}
			}
		})
	}
	group.Wait()
	if _, ok := Get[string](Open(dir), keyOf("a")); !ok {
		t.Error("no writer's entry survived")
	}
}

func TestHashKeepsPartsApart(t *testing.T) {
	seen := map[Key]bool{}
	for i, h := range []Hash{
		NewHash().Strings("ab", "c"), NewHash().Strings("a", "bc"), NewHash().Strings("ab").Strings("c"), NewHash().Strings("abc"),
	} {
		if seen[h.Sum()] {
			t.Errorf("hash %d repeats an earlier one", i)
		}
		seen[h.Sum()] = true
	}
}

// TestAnotherBinarySeesNoEntries runs itself again, as it is and with one byte added.
func TestAnotherBinarySeesNoEntries(t *testing.T) {
	const dirVariable = "FIXLIFE_TEST_CACHE_TO_READ"
	if dir := os.Getenv(dirVariable); dir != "" {
		_, ok := Get[string](Open(dir), keyOf("a"))
		fmt.Printf("hit=%t\n", ok)
		return
	}
	dir := t.TempDir()
	Put(Open(dir), keyOf("a"), "value")
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	program, err := os.ReadFile(self)
	if err != nil {
		t.Fatal(err)
	}
	for added, want := range map[string]string{"": "hit=true", "x": "hit=false"} {
		other := filepath.Join(t.TempDir(), filepath.Base(self))
		if err := os.WriteFile(other, slices.Concat(program, []byte(added)), 0o700); err != nil {
			t.Fatal(err)
		}
		cmd := exec.CommandContext(t.Context(), other, "-test.run=^"+t.Name()+"$")
		cmd.Env = append(os.Environ(), dirVariable+"="+dir)
		if out, err := cmd.CombinedOutput(); err != nil || !strings.Contains(string(out), want) {
			t.Errorf("with %q added: %v: %s", added, err, out)
		}
	}
}
