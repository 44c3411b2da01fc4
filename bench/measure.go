package main

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"time"
)

// A session measures one tool on one module, with caches of its own.
type session struct {
	tool   tool
	module string
	caches string
	edit   string
	runs   int
	env    []string
}

func (s session) measure(name string) (result, error) {
	switch name {
	case "cold":
		return s.median(func() (result, error) {
			if err := os.RemoveAll(s.caches); err != nil {
				return result{}, err
			}
			return s.run(name, s.tool.command)
		})
	case "warm":
		if _, err := os.Stat(s.caches); err != nil {
			return result{}, errors.New("no caches yet; run the cold case first")
		}
		return s.median(func() (result, error) { return s.run(name, s.tool.command) })
	case "hook":
		return s.runAfterEdits(name)
	case "editor":
		if s.tool.server == nil {
			return s.runAfterEdits(name)
		}
		return s.typeInEditor(name)
	}
	return result{}, errors.New("unknown case; choose from cold, warm, hook, editor")
}

// slow is how long a run may take and still be repeated.
const slow = 2 * time.Minute

// median makes one run to settle the caches and have the system read the files,
// and returns the middle one of the rest by wall time. A slow cold run stands alone.
func (s session) median(run func() (result, error)) (result, error) {
	results := make([]result, 1+max(s.runs, 1))
	for i := range results {
		var err error
		if results[i], err = run(); err != nil {
			return result{}, err
		}
		if results[i].scenario == "cold" && results[i].wall > slow {
			return results[i], nil
		}
	}
	results = results[1:]
	slices.SortFunc(results, func(a, b result) int { return cmp.Compare(a.wall, b.wall) })
	return results[len(results)/2], nil
}

func (s session) runAfterEdits(name string) (r result, err error) {
	if s.edit == "" {
		return result{}, errors.New("name the file to edit with -edit")
	}
	path := filepath.Join(s.module, s.edit)
	original, err := os.ReadFile(path)
	if err != nil {
		return result{}, err
	}
	defer func() { err = errors.Join(err, os.WriteFile(path, original, 0)) }()
	return s.median(func() (result, error) {
		// Each edit is new, so that no cache holds its result.
		edited := fmt.Appendf(slices.Clip(original), "\nconst _ = \"%d\"\n", time.Now().UnixNano())
		if err := os.WriteFile(path, edited, 0); err != nil {
			return result{}, err
		}
		return s.run(name, s.tool.hook(s.edit))
	})
}

func (s session) command(command []string) *exec.Cmd {
	cmd := exec.Command(command[0], command[1:]...)
	cmd.Dir = s.module
	cmd.Env = append(os.Environ(),
		"GOCACHE="+filepath.Join(s.caches, "go"),
		"GOLANGCI_LINT_CACHE="+filepath.Join(s.caches, "golangci-lint"),
		"FIXLIFE_CACHE="+filepath.Join(s.caches, "fixlife"),
	)
	cmd.Env = slices.Concat(cmd.Env, s.tool.env, s.env)
	return cmd
}

func (s session) run(name string, command []string) (result, error) {
	var stderr bytes.Buffer
	cmd := s.command(command)
	cmd.Stderr = &stderr
	start := time.Now()
	err := cmd.Run()
	wall := time.Since(start)
	state := cmd.ProcessState
	// Exit 1 means findings, for every tool here.
	if err != nil && (state == nil || state.ExitCode() != 1) {
		return result{}, fmt.Errorf("%w\n%s", err, &stderr)
	}
	return result{
		tool: s.tool.name, scenario: name,
		cpu: state.UserTime() + state.SystemTime(), wall: wall, peakBytes: peakBytes(state),
	}, nil
}
