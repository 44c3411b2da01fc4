// Package config reads what a project stores for fixlife: its .fixlife.yaml and its baseline.
package config

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/fixlife/fixlife/internal/rule"
)

// FileName is the config file that Find looks for.
const FileName = ".fixlife.yaml"

const (
	// otherFileName is accepted too: ignoring it silently would be worse.
	otherFileName = ".fixlife.yml"
	maxConfigSize = 1 << 20
)

// FileNames lists every name that Find accepts.
func FileNames() []string { return []string{FileName, otherFileName} }

// A Config is the content of a config file.
type Config struct {
	// Path is the file's absolute path, or "" if there is no file.
	Path string

	Only, Skip []string
	// Exclude holds doublestar patterns for paths relative to the file's folder.
	Exclude []string
	// ExcludeByRule holds such patterns for the paths in which one rule is off.
	ExcludeByRule map[string][]string
	// Baseline is the absolute path of the baseline, or "".
	Baseline string
	Tests    bool
	Tags     []string
	Options  rule.Options
}

// Default returns the config of a project that has no config file.
func Default() *Config { return &Config{Options: rule.DefaultOptions()} }

// Find loads the nearest config file in dir or above it, or else returns the default.
func Find(dir string, knownRules []string) (*Config, error) {
	for ; ; dir = filepath.Dir(dir) {
		usual, other := filepath.Join(dir, FileName), filepath.Join(dir, otherFileName)
		switch {
		case exists(usual) && exists(other):
			return nil, fmt.Errorf("%s holds both %s and %s; merge them into %[2]s", dir, FileName, otherFileName)
		case exists(usual):
			return Load(usual, knownRules)
		case exists(other):
			return Load(other, knownRules)
		case dir == filepath.Dir(dir):
			return Default(), nil
		}
	}
}

// Load reads the config file at an absolute path.
func Load(path string, knownRules []string) (*Config, error) {
	text, err := readLimited(path, maxConfigSize)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("%s: no such config file", path)
	}
	if err != nil {
		return nil, err
	}
	// Files are compared with the patterns by their physical paths.
	dir, err := filepath.EvalSymlinks(filepath.Dir(path))
	if err != nil {
		return nil, err
	}
	p := parser{Config: Default(), knownRules: knownRules}
	p.Path = filepath.Join(dir, filepath.Base(path))
	if err := p.parse(text); err != nil {
		return nil, err
	}
	return p.Config, nil
}

// Rules picks the rules to run. A list given as only replaces the config's choice, and skip adds to it.
func (c *Config) Rules(all []*rule.Rule, only, skip []string) []*rule.Rule {
	if len(only) == 0 {
		only, skip = c.Only, slices.Concat(c.Skip, skip)
	}
	return slices.DeleteFunc(slices.Clone(all), func(r *rule.Rule) bool {
		return len(only) > 0 && !slices.Contains(only, r.Name) || slices.Contains(skip, r.Name)
	})
}

// Excludes reports whether a pattern matches the file at an absolute path, or a folder above it.
func (c *Config) Excludes(path string) bool {
	return slices.ContainsFunc(c.Exclude, func(pattern string) bool { return c.matches(pattern, path) })
}

// ExcludesRule is Excludes for the paths in which one rule is off.
func (c *Config) ExcludesRule(rule, path string) bool {
	return slices.ContainsFunc(c.ExcludeByRule[rule], func(pattern string) bool { return c.matches(pattern, path) })
}

func (c *Config) matches(pattern, path string) bool {
	// A file outside the config's folder, as with --config, can still match a pattern that starts with "**".
	rel, err := filepath.Rel(filepath.Dir(c.Path), path)
	return err == nil && doublestar.MatchUnvalidated(strings.TrimSuffix(pattern, "/**")+"/**", filepath.ToSlash(rel))
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

func readLimited(path string, limit int64) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	text, err := io.ReadAll(io.LimitReader(file, limit+1))
	if err := errors.Join(err, file.Close()); err != nil {
		return nil, err
	}
	if int64(len(text)) > limit {
		return nil, fmt.Errorf("%s is larger than %d MiB; is it the right file?", path, limit>>20)
	}
	return text, nil
}
