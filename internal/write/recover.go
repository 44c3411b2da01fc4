package write

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

// Recover settles a commit under root that was killed. It undoes the half-made
// fix, or finishes it where undoing would lose a later edit. The note says what
// it did, and is "" when there was nothing to do.
func Recover(root string) (note string, err error) {
	return recoverCommit(root, func(step) error { return nil })
}

func recoverCommit(root string, before func(step) error) (string, error) {
	if !hasJournal(root) {
		return "", nil
	}
	d, err := openDisk(context.Background(), root, before)
	if err != nil {
		return "", err
	}
	defer d.close()

	switch {
	case d.exists(activeJournal):
		j, err := loadJournal(d, activeJournal)
		if err != nil {
			return "", fmt.Errorf("cannot recover from %s: %w; check the tree for a half-made fix, then delete that file",
				filepath.Join(root, activeJournal), err)
		}
		return settle(d, j)
	case d.exists(idleJournal):
		j, err := loadJournal(d, idleJournal)
		if err != nil {
			j = &journal{} // cut off while it was written, so before anything was staged
		}
		if err := j.discard(d); err != nil {
			return "", fmt.Errorf("cannot remove the temporary files of an interrupted run: %w", err)
		}
		return "removed the temporary files of an interrupted run, which left no fix half made", nil
	}
	return "", nil // the journal was a live run's, which has now ended
}

func hasJournal(root string) bool {
	_, activeErr := os.Lstat(filepath.Join(root, activeJournal))
	_, idleErr := os.Lstat(filepath.Join(root, idleJournal))
	return activeErr == nil || idleErr == nil
}

func loadJournal(d *disk, name string) (*journal, error) {
	if !d.isRegular(name) {
		return nil, errors.New("it is not a regular file")
	}
	text, err := d.read(name)
	if err != nil {
		return nil, err
	}
	return parseJournal(text)
}

func settle(d *disk, j *journal) (string, error) {
	var replaced, pending []entry
	canUndo, canFinish := true, true
	for _, e := range j.Files {
		if s := e.state(d); s.replaced {
			replaced = append(replaced, e)
			canUndo = canUndo && !s.edited && d.isRegular(e.backup)
		} else {
			pending = append(pending, e)
			text, err := d.read(e.staged)
			canFinish = canFinish && !s.edited && err == nil && digest(text) == e.After
		}
	}

	var note string
	var err error
	switch {
	case len(replaced) == 0:
		note, err = "undid the fix of an interrupted run, which had changed no file yet", j.close(d)
	case len(pending) == 0:
		note, err = "finished the fix of an interrupted run, which had already changed every file", j.close(d)
	case canUndo:
		note, err = "undid the half-made fix of an interrupted run in "+list(replaced), j.undo(d, replaced)
	case canFinish:
		note, err = "finished the half-made fix of an interrupted run in "+list(pending), j.finish(d, pending)
	default:
		return "",
			errors.Join(fmt.Errorf("an interrupted run fixed %s but not %s, and later edits prevent both finishing and undoing that; "+
				"the files were left as they are: make them agree, and run again",
				list(replaced), list(pending)), j.close(d))
	}
	if err != nil {
		return "", fmt.Errorf("cannot recover from an interrupted run: %w", err)
	}
	return note, nil
}

func (j *journal) finish(d *disk, pending []entry) error {
	for _, e := range pending {
		if err := d.rename(e.staged, e.name()); err != nil {
			return fmt.Errorf("cannot replace %s: %w", e.name(), cause(err))
		}
	}
	return j.close(d)
}

func list(entries []entry) string {
	names := make([]string, len(entries))
	for i, e := range entries {
		names[i] = e.name()
	}
	return strings.Join(names, ", ")
}
