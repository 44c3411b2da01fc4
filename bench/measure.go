package main

import (
	"bytes"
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
}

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
	}
	return result{}, errors.New("unknown case; choose from cold, warm, hook")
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
	// The first edit only warms what the hook alone needs. Each edit is new,
	// so that no cache holds its result.
	for range 2 {
		edited := fmt.Appendf(slices.Clip(original), "\nconst _ = \"%d\"\n", time.Now().UnixNano())
		if err := os.WriteFile(path, edited, 0); err != nil {
			return result{}, err
		}
		if r, err = s.run(name, s.tool.hook(s.edit)); err != nil {
			return result{}, err
		}
	}
	return r, nil
}

func (s session) run(name string, command []string) (result, error) {
	var stderr bytes.Buffer
	cmd := exec.Command(command[0], command[1:]...)
	cmd.Dir = s.module
	cmd.Stderr = &stderr
	cmd.Env = append(os.Environ(),
		"GOCACHE="+filepath.Join(s.caches, "go"),
		"GOLANGCI_LINT_CACHE="+filepath.Join(s.caches, "golangci-lint"),
		"FIXLIFE_CACHE="+filepath.Join(s.caches, "fixlife"),
	)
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
