package config

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
)

const (
	// baselineVersion changes whenever an old file's entries would stop matching.
	baselineVersion = 1
	maxBaselineSize = 64 << 20
)

// A Site identifies a finding by what it is and not by its line, so that it survives moves within a package.
type Site struct {
	Package  string `json:"package"`
	Function string `json:"function"`
	Rule     string `json:"rule"`
	Code     string `json:"code"`
}

// A Baseline counts the accepted findings at each site.
type Baseline map[Site]int

type baselineFile struct {
	Version  int             `json:"fixlifeBaseline"`
	Findings []baselineEntry `json:"findings"`
}

type baselineEntry struct {
	Site

	Count int `json:"count"`
}

// ReadBaseline reads a file that Write made.
func ReadBaseline(path string) (Baseline, error) {
	text, err := readLimited(path, maxBaselineSize)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf(`%s: no such baseline; make it with "fixlife check --write-baseline"`, path)
	}
	if err != nil {
		return nil, err
	}
	var file baselineFile
	switch err := json.Unmarshal(bytes.TrimPrefix(text, []byte("\uFEFF")), &file); {
	case bytes.IndexByte(text, 0) >= 0:
		return nil, fmt.Errorf("%s is not UTF-8 text; save it as UTF-8, or write the baseline again", path)
	case file.Version > baselineVersion:
		return nil, fmt.Errorf("%s is a baseline of version %d, and this fixlife reads version %d; upgrade fixlife",
			path, file.Version, baselineVersion)
	case err != nil:
		return nil, fmt.Errorf(`%s is not a fixlife baseline (%w); write it again with "fixlife check --write-baseline"`,
			path, err)
	case file.Version < 1:
		return nil, fmt.Errorf(`%s is not a fixlife baseline; make one with "fixlife check --write-baseline"`, path)
	}
	baseline := Baseline{}
	for i, entry := range file.Findings {
		if entry.Rule == "" || entry.Package == "" || entry.Count < 1 {
			return nil,
				fmt.Errorf("%s: finding %d lacks its rule, package or count; mend it, or write the baseline again",
					path, i+1)
		}
		baseline[entry.Site] += entry.Count
	}
	return baseline, nil
}

// Take reports whether the baseline accepts one more finding at site, and counts it off.
func (b Baseline) Take(site Site) bool {
	if b[site] == 0 {
		return false
	}
	b[site]--
	return true
}

// Sites lists the baseline's sites in order.
func (b Baseline) Sites() []Site { return slices.SortedFunc(maps.Keys(b), compareSites) }

// Encode returns the baseline's file, sorted so that it diffs and merges well.
func (b Baseline) Encode() ([]byte, error) {
	file := baselineFile{Version: baselineVersion, Findings: []baselineEntry{}}
	for _, site := range b.Sites() {
		file.Findings = append(file.Findings, baselineEntry{site, b[site]})
	}
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	err := encoder.Encode(file)
	return text.Bytes(), err
}

func compareSites(a, b Site) int {
	return cmp.Or(cmp.Compare(a.Package, b.Package), cmp.Compare(a.Function, b.Function),
		cmp.Compare(a.Rule, b.Rule), cmp.Compare(a.Code, b.Code))
}

// Write replaces the file at path in one step. It never overwrites a file that is not a baseline.
func (b Baseline) Write(path string) error {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	if err := checkReplaceable(path); err != nil {
		return err
	}
	text, err := b.Encode()
	if err != nil {
		return err
	}
	staged, err := os.CreateTemp(filepath.Dir(path), ".fixlife-baseline-*")
	if err != nil {
		return fmt.Errorf("cannot write %s: %w", path, errors.Unwrap(err))
	}
	_, err = staged.Write(text)
	if err = errors.Join(err, staged.Chmod(0o644), staged.Sync(), staged.Close()); err == nil {
		err = os.Rename(staged.Name(), path)
	}
	if err != nil {
		return errors.Join(fmt.Errorf("cannot write %s: %w", path, err), os.Remove(staged.Name()))
	}
	return nil
}

// checkReplaceable looks only for the format's own key, since a baseline with merge conflicts is there to be replaced.
func checkReplaceable(path string) error {
	info, err := os.Stat(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}
	if info.Mode().IsRegular() {
		old, err := readLimited(path, maxBaselineSize)
		if err != nil {
			return err
		}
		if len(old) == 0 || bytes.Contains(old, []byte(`"fixlifeBaseline":`)) {
			return nil
		}
	}
	return fmt.Errorf("%s exists and is not a fixlife baseline; choose another name, or delete it first", path)
}
