package write

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
)

// The journal's name tells how far a commit has come.
const (
	// idleJournal means that no file has been replaced yet, or that all are settled.
	idleJournal = ".fixlife-staging"
	// activeJournal means that some files may have been replaced and others not.
	activeJournal = ".fixlife-journal"
)

const journalVersion = 1

var validID = regexp.MustCompile(`^[A-Z2-7]{8}$`)

// A journal lists the files of a commit. It may come from a cloned repository,
// so it can name only Go files, and temporary files' names are derived, not stored.
type journal struct {
	Version int     `json:"version"`
	ID      string  `json:"id"`
	Files   []entry `json:"files"`
}

type entry struct {
	Path   string `json:"path"`   // from the root, with slashes
	Before string `json:"before"` // SHA-256
	After  string `json:"after"`

	staged, backup string
}

func (e entry) name() string { return filepath.FromSlash(e.Path) }

func digest(text []byte) string { return fmt.Sprintf("%x", sha256.Sum256(text)) }

func newJournal() *journal { return &journal{Version: journalVersion, ID: rand.Text()[:8]} }

func (j *journal) add(name string, f File) {
	j.Files = append(j.Files, entry{Path: filepath.ToSlash(name), Before: digest(f.Before), After: digest(f.After)})
	j.nameTemporaries(len(j.Files) - 1)
}

// nameTemporaries picks names that the go command ignores, in the file's own
// folder so that a rename never crosses file systems.
func (j *journal) nameTemporaries(i int) {
	e := &j.Files[i]
	stem := filepath.Join(filepath.Dir(e.name()), fmt.Sprintf(".fixlife-%s-%d", j.ID, i))
	e.staged, e.backup = stem+".new", stem+".old"
}

func (j *journal) save(d *disk) error {
	text, err := json.Marshal(j)
	if err == nil {
		err = d.create(idleJournal, text, nil)
	}
	if err != nil {
		return fmt.Errorf("cannot write in %s: %w", d.root.Name(), cause(err))
	}
	return nil
}

func parseJournal(text []byte) (*journal, error) {
	var j journal
	if err := json.Unmarshal(text, &j); err != nil {
		return nil, err
	}
	if j.Version != journalVersion || !validID.MatchString(j.ID) {
		return nil, errors.New("this version of fixlife did not write it")
	}
	for i, e := range j.Files {
		if !isSourceName(e.name()) {
			return nil, fmt.Errorf("it names %q, which is not a Go file under that folder", e.Path)
		}
		j.nameTemporaries(i)
	}
	return &j, nil
}

// undo puts back the backup of each of the entries that was replaced, and closes the journal.
func (j *journal) undo(d *disk, entries []entry) error {
	for _, e := range entries {
		switch s := e.state(d); {
		case !s.replaced:
		case s.edited:
			return fmt.Errorf("%s was edited after it was fixed", e.name())
		default:
			if err := d.rename(e.backup, e.name()); err != nil {
				return fmt.Errorf("cannot restore %s: %w", e.name(), cause(err))
			}
		}
	}
	return j.close(d)
}

// close ends a commit whose files are settled.
func (j *journal) close(d *disk) error {
	if err := d.rename(activeJournal, idleJournal); err != nil {
		return err
	}
	return j.discard(d)
}

// discard removes the temporary files, and last the idle journal that lists them.
func (j *journal) discard(d *disk) error {
	for _, e := range j.Files {
		if err := errors.Join(d.remove(e.staged), d.remove(e.backup)); err != nil {
			return err
		}
	}
	return d.remove(idleJournal)
}

// A state says what has become of a file since its commit began.
type state struct {
	// replaced says that the file has the fix.
	replaced bool
	// edited says that someone else has changed or removed the file.
	edited bool
}

func (e entry) state(d *disk) state {
	if text, err := d.read(e.name()); err == nil {
		if sum := digest(text); sum == e.Before || sum == e.After {
			return state{replaced: sum != e.Before}
		}
	}
	return state{replaced: d.exists(e.backup) && !d.exists(e.staged), edited: true}
}
