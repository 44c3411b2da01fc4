//go:build unix

package e2e

import (
	"errors"
	"os"
	"path/filepath"
	"syscall"
	"testing"
)

// unprivileged runs the process as a user whom permissions bind, with a home of its own.
func (p *process) unprivileged(t *testing.T) *process {
	t.Helper()
	if os.Getuid() != 0 {
		return p
	}
	home := t.TempDir()
	must(t, errors.Join(os.Chmod(scratch, 0o755), os.Chmod(filepath.Dir(home), 0o755), os.Chmod(home, 0o777)))
	p.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: 65534, Gid: 65534}}
	p.Env = append(os.Environ(), "HOME="+home, "GOCACHE="+home+"/go", "GOMODCACHE="+home+"/mod", "FIXLIFE_CACHE="+home+"/fixlife")
	return p
}

func TestUnreadableFolder(t *testing.T) {
	t.Parallel()
	dir := tree{"m/go.mod": goMod, "m/db/volume/x": "", "m/worker/a.go": buggy, "logs/x": ""}.unpack(t)
	for _, name := range []string{"m/db/volume", "logs"} {
		must(t, os.Chmod(filepath.Join(dir, name), 0))
		t.Cleanup(func() { must(t, os.Chmod(filepath.Join(dir, name), 0o755)) })
	}
	check := func(arg string) *process { return fixlife(t, dir, "check", arg).unprivileged(t) }

	check("m/worker/a.go").want(t, 1, "worker/a.go")
	check("./m/worker/...").want(t, 1, "worker/a.go")
	check("./...").want(t, 2, "worker/a.go", "error: m/db/volume: this folder cannot be read", "warning: logs: this folder")
	tree{".fixlife.yaml": "exclude: [db]"}.writeTo(t, dir)
	check("./...").want(t, 1, "worker/a.go")
}
