// Package write replaces a set of files together or not at all.
//
// A commit stages each file's new text and a backup beside it, and then renames
// the new texts into place. A journal in the root lists the files, so that
// Recover can settle a commit that was killed.
package write

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
)

// A File is one file's text as it was read, and as it should become.
type File struct {
	Path          string // absolute
	Before, After []byte
}

// Check says why Commit would refuse to replace the file at path, or returns nil.
func Check(root, path string) error {
	_, err := locate(root, path)
	return err
}

// locate returns the name, within root, of a file that may be replaced.
func locate(root, path string) (string, error) {
	info, err := os.Lstat(path)
	switch {
	case err != nil:
		return "", err
	case info.Mode()&fs.ModeSymlink != 0:
		return "", errors.New("it is a symbolic link, and its target may be shared; fix the target instead")
	case !info.Mode().IsRegular():
		return "", errors.New("it is not a regular file")
	case info.Mode().Perm()&0o200 == 0:
		return "", errors.New("it is read-only; make it writable and run again")
	}
	if root, err = filepath.EvalSymlinks(root); err != nil {
		return "", err
	}
	if path, err = filepath.EvalSymlinks(path); err != nil {
		return "", err
	}
	name, err := filepath.Rel(root, path)
	if err != nil || !isSourceName(name) {
		return "", fmt.Errorf("it is not a Go file under %s; run fixlife in the file's own module", root)
	}
	return name, nil
}

func isSourceName(name string) bool { return filepath.IsLocal(name) && filepath.Ext(name) == ".go" }

// Commit replaces all of the files, which must lie under root, or none. It
// fails if one differs from its Before. Cancellation is honoured until the
// first file is replaced; from then on, finishing is the quickest safe way out.
// The checks run under the lock, just before that, and can still call it off.
func Commit(ctx context.Context, root string, files []File, checks ...func() error) error {
	return commit(ctx, root, files, func(step) error { return nil }, checks...)
}

func commit(ctx context.Context, root string, files []File, before func(step) error, checks ...func() error) error {
	if len(files) == 0 {
		return nil
	}
	j := newJournal()
	for _, f := range files {
		name, err := locate(root, f.Path)
		if err != nil {
			return fmt.Errorf("no file was changed: cannot write %s: %w", f.Path, err)
		}
		j.add(name, f)
	}
	d, err := openDisk(ctx, root, before)
	if err != nil {
		return fmt.Errorf("no file was changed: %w", err)
	}
	defer d.close()
	if d.exists(activeJournal) || d.exists(idleJournal) {
		return errors.New("no file was changed: another run of fixlife was killed while writing here; run again to recover from it")
	}

	if err := stage(ctx, d, j, files, checks); errors.Is(err, fs.ErrExist) {
		return fmt.Errorf("no file was changed: %w", errLocked) // the journal is that run's
	} else if err != nil {
		return errors.Join(fmt.Errorf("no file was changed: %w", err), j.discard(d))
	}
	for i, f := range files {
		if err := install(d, j.Files[i], f); err != nil {
			if undoErr := j.undo(d, j.Files[:i+1]); undoErr != nil {
				return fmt.Errorf("the fix is half made, and the next \"fixlife apply\" will settle it: %w",
					errors.Join(err, undoErr))
			}
			return fmt.Errorf("no file was changed: %w", err)
		}
	}
	if err := j.close(d); err != nil {
		return fmt.Errorf("the fix was written, but its temporary files remain until the next \"fixlife apply\": %w", err)
	}
	return nil
}

// stage does all that needs disk space, and changes none of the user's files.
func stage(ctx context.Context, d *disk, j *journal, files []File, checks []func() error) error {
	if err := j.save(d); err != nil {
		return err
	}
	for i, f := range files {
		if err := context.Cause(ctx); err != nil {
			return err
		}
		e := j.Files[i]
		if err := unchanged(d, e.name(), f); err != nil {
			return err
		}
		info, err := d.root.Lstat(e.name())
		if err == nil {
			err = d.create(e.staged, f.After, info)
		}
		// A link costs no space and catches a last-moment edit, but not every file system has links.
		if err == nil && d.link(e.name(), e.backup) != nil {
			err = d.create(e.backup, f.Before, info)
		}
		if err != nil {
			return fmt.Errorf("cannot write %s: %w", f.Path, cause(err))
		}
	}
	for _, check := range checks {
		if err := check(); err != nil {
			return err
		}
	}
	if err := context.Cause(ctx); err != nil {
		return err
	}
	return d.rename(idleJournal, activeJournal)
}

func install(d *disk, e entry, f File) error {
	if err := unchanged(d, e.name(), f); err != nil {
		return err
	}
	if err := d.rename(e.staged, e.name()); err != nil {
		return fmt.Errorf("cannot replace %s: %w", f.Path, cause(err))
	}
	// An edit made in place since the check above is now in the backup.
	return unchanged(d, e.backup, f)
}

func unchanged(d *disk, name string, f File) error {
	text, err := d.read(name)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("cannot read %s: %w", f.Path, cause(err))
	}
	if err != nil || !bytes.Equal(text, f.Before) {
		return fmt.Errorf("%s changed while fixlife was running; run again", f.Path)
	}
	return nil
}

// cause strips the names of temporary files, which mean nothing to the user, from an error.
func cause(err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return pathErr.Err
	}
	if linkErr, ok := errors.AsType[*os.LinkError](err); ok {
		return linkErr.Err
	}
	return err
}
