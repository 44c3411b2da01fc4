package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"
)

// TestNeovim takes the set-up from the manual, and has the editor fix a bug in an unsaved buffer.
func TestNeovim(t *testing.T) {
	t.Parallel()
	nvim := need(t, "nvim", "install Neovim 0.11 or later")
	binary, err := buildFixlife()
	must(t, err)
	manual, err := os.ReadFile("../../docs/editors.md")
	must(t, err)
	setup := string(regexp.MustCompile("(?s)```lua\n(.*?)```").FindSubmatch(manual)[1])
	module := readArchive(t, "editor.txtar").with("setup.lua", strings.Replace(setup, `{ "fixlife",`, "{ "+strconv.Quote(binary)+",", 1))

	saved := module.with("internal/store/store.go", module["typed.txt"]).unpack(t)
	fixlife(t, saved, "apply").want(t, 0, "Changed 2 files")

	dir := module.unpack(t)
	editor := exec.CommandContext(t.Context(), nvim, "--clean", "--headless", "-n", "-l", "session.lua")
	editor.Dir, editor.Env = dir, append(os.Environ(), "XDG_STATE_HOME="+filepath.Join(t.TempDir(), "state"))
	if out, err := editor.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	wantTree(t, dir, readTree(t, saved))
}
