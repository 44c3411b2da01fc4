package write

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"time"
)

// lockPatience is far longer than a commit holds the lock.
const lockPatience = 30 * time.Second

var errLocked = errors.New("another run of fixlife is writing here; run again when it has ended")

// A step is one change to the disk.
type step struct{ op, name string }

// A disk is a locked folder. No name, through dots or links, can lead out of it.
type disk struct {
	root *os.Root
	lock io.Closer
	// before lets tests fail, or act ahead of, any step.
	before func(step) error
}

func openDisk(ctx context.Context, dir string, before func(step) error) (*disk, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, lockPatience, errLocked)
	defer cancel()
	lock, err := tryLock(dir)
	for errors.Is(err, errLocked) {
		select {
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		case <-time.After(10 * time.Millisecond):
			lock, err = tryLock(dir)
		}
	}
	if err != nil {
		return nil, fmt.Errorf("cannot lock %s: %w", dir, cause(err))
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return nil, errors.Join(err, lock.Close())
	}
	return &disk{root, lock, before}, nil
}

func (d *disk) close() {
	_ = d.root.Close() // nothing is written through either handle
	_ = d.lock.Close()
}

func (d *disk) exists(name string) bool {
	_, err := d.root.Lstat(name)
	return err == nil
}

func (d *disk) isRegular(name string) bool {
	info, err := d.root.Lstat(name)
	return err == nil && info.Mode().IsRegular()
}

// read treats a link, a pipe or a device as absent.
func (d *disk) read(name string) ([]byte, error) {
	if !d.isRegular(name) {
		return nil, fs.ErrNotExist
	}
	return d.root.ReadFile(name)
}

// create writes a new file, with the mode and owner of like unless that is nil.
func (d *disk) create(name string, text []byte, like fs.FileInfo) (err error) {
	if err := d.before(step{"create", name}); err != nil {
		return err
	}
	f, err := d.root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, f.Close()) }()
	if err := d.before(step{"write", name}); err != nil {
		return err
	}
	if _, err := f.Write(text); err != nil {
		return err
	}
	if like != nil {
		copyOwner(f, like)
		if err := f.Chmod(like.Mode()); err != nil && !errors.Is(err, errors.ErrUnsupported) {
			return err
		}
	}
	return f.Sync()
}

func (d *disk) link(existing, name string) error {
	if err := d.before(step{"link", name}); err != nil {
		return err
	}
	return d.root.Link(existing, name)
}

func (d *disk) rename(from, to string) error {
	if err := d.before(step{"rename", to}); err != nil {
		return err
	}
	return d.root.Rename(from, to)
}

func (d *disk) remove(name string) error {
	if !d.exists(name) {
		return nil
	}
	if err := d.before(step{"remove", name}); err != nil {
		return err
	}
	return d.root.Remove(name)
}
