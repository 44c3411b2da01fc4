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
	env    []string
}

// slow is how long a cold run may take and still be repeated.
const slow = 2 * time.Minute

// measureInTurn gives for each session the middle one of its runs by wall time. The sessions take turns, so that a busy
// spell of the machine slows them all. The first turn settles the caches and has the system read the files, and
// counts only for a run that is too long to repeat.
func measureInTurn(sessions []session, name string, runs int) (medians []result, err error) {
	counted, finished := make([][]result, len(sessions)), make([]bool, len(sessions))
	for turn := range 1 + max(runs, 1) {
		for i, s := range sessions {
			if finished[i] {
				continue
			}
			r, err := s.measure(name)
			if err != nil {
				return nil, fmt.Errorf("%s, %s: %w", s.tool.name, name, err)
			}
			fmt.Fprintln(os.Stderr, r.row(nil))
			finished[i] = name == "cold" && r.wall > slow || name == "editor" && s.tool.server != nil
			if turn > 0 || finished[i] {
				counted[i] = append(counted[i], r)
			}
		}
	}
	for _, results := range counted {
		slices.SortFunc(results, func(a, b result) int { return cmp.Compare(a.wall, b.wall) })
		medians = append(medians, results[len(results)/2])
	}
	return medians, nil
}

// measure makes one run of the named case.
func (s session) measure(name string) (result, error) {
	switch name {
	case "cold":
		if err := os.RemoveAll(s.caches); err != nil {
			return result{}, err
		}
		return s.run(name, s.tool.command)
	case "warm":
		if _, err := os.Stat(s.caches); err != nil {
			return result{}, errors.New("no caches yet; run the cold case first")
		}
		return s.run(name, s.tool.command)
	case "hook":
		return s.runAfterEdit(name)
	case "editor":
		if s.tool.server == nil {
			return s.runAfterEdit(name)
		}
		return s.typeInEditor(name)
	}
	return result{}, errors.New("unknown case; choose from cold, warm, hook, editor")
}

func (s session) runAfterEdit(name string) (r result, err error) {
	if s.edit == "" {
		return result{}, errors.New("name the file to edit with -edit")
	}
	path := filepath.Join(s.module, s.edit)
	original, err := os.ReadFile(path)
	if err != nil {
		return result{}, err
	}
	defer func() { err = errors.Join(err, os.WriteFile(path, original, 0)) }()
	// Each edit is new, so that no cache holds its result.
	edited := fmt.Appendf(slices.Clip(original), "\nconst _ = \"%d\"\n", time.Now().UnixNano())
	if err := os.WriteFile(path, edited, 0); err != nil {
		return result{}, err
	}
	return s.run(name, s.tool.hook(s.edit))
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
