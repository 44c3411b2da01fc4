//go:build unix

package write

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"syscall"
)

// tryLock locks the folder itself. That leaves no file behind, ends with the
// process, and does not hold up the go command, which locks go.mod.
func tryLock(dir string) (io.Closer, error) {
	f, err := os.Open(dir)
	if err != nil {
		return nil, err
	}
	// Other errors come from file systems that cannot lock a folder, such as
	// NFS. There, the exclusive creation of the journal keeps commits apart.
	if err := syscall.Flock(int(f.Fd()), syscall.LOCK_EX|syscall.LOCK_NB); errors.Is(err, syscall.EWOULDBLOCK) {
		_ = f.Close()
		return nil, errLocked
	}
	return f, nil
}

// copyOwner keeps a run as root, common in containers, from taking over the
// user's files. Others may lack the right to give a file away, which is no failure.
func copyOwner(f *os.File, like fs.FileInfo) {
	if stat, ok := like.Sys().(*syscall.Stat_t); ok && f.Chown(int(stat.Uid), int(stat.Gid)) != nil {
		_ = f.Chown(-1, int(stat.Gid))
	}
}
