// Package ruletest runs a rule over its fixtures. docs/architecture.md describes their format.
package ruletest

import (
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"golang.org/x/tools/txtar"

	"github.com/fixlife/fixlife/internal/rule"
)

// goldenName is the archive's section that holds the expected diff.
const goldenName = "want.diff"

// A Case is one fixture archive.
type Case struct {
	Name string
	// Module names a folder of testdata/modules.
	Module  string
	Options rule.Options
	// Files maps names, with slashes, to their text without the want markers.
	Files map[string][]byte
	Wants []Want
	// Keep marks correct code whose verdicts are not pinned: it is either left alone, or its tests still pass.
	Keep bool

	path    string
	archive *txtar.Archive
	// setting is equal for cases that can share one run.
	setting string
}

// A Want is an expected finding.
type Want struct {
	File string
	Line int
	// Kind is "fix", "manual" or "note".
	Kind string
	// Text must be part of the reason of a manual finding, and of the message or plan of any other.
	Text string
}

// Load reads the archives that match a glob pattern.
func Load(t testing.TB, pattern string) []*Case {
	t.Helper()
	paths, err := filepath.Glob(pattern)
	if err != nil || len(paths) == 0 {
		t.Fatalf("no fixtures match %s (%v)", pattern, err)
	}
	var cases []*Case
	for _, path := range paths {
		c, err := loadCase(path)
		if err != nil {
			t.Fatalf("%s: %v", path, err)
		}
		cases = append(cases, c)
	}
	return cases
}

func loadCase(path string) (*Case, error) {
	archive, err := txtar.ParseFile(path)
	if err != nil {
		return nil, err
	}
	c := &Case{
		Name: strings.TrimSuffix(filepath.Base(path), ".txtar"), Module: "plain", Options: rule.DefaultOptions(),
		Files: map[string][]byte{}, path: path, archive: archive,
	}
	var options []string
	for line := range strings.Lines(string(archive.Comment)) {
		switch key, value, _ := strings.Cut(line, ":"); key {
		case "module":
			c.Module = strings.TrimSpace(value)
		case "options":
			options = append(options, strings.Fields(value)...)
		case "verdict":
			if c.Keep = strings.TrimSpace(value) == "keep"; !c.Keep {
				return nil, fmt.Errorf("unknown verdict %q", strings.TrimSpace(value))
			}
		}
	}
	for _, option := range options {
		if err := setOption(&c.Options, option); err != nil {
			return nil, err
		}
	}
	c.setting = strings.Join(slices.Concat([]string{c.Module}, options), ",")
	for _, file := range archive.Files {
		if file.Name != goldenName {
			c.Files[file.Name] = c.takeWants(file)
		}
	}
	if c.Keep && (len(c.Wants) > 0 || len(c.Files) < len(archive.Files)) {
		return nil, errors.New("a keep fixture has no want markers and no " + goldenName)
	}
	return c, nil
}

func setOption(options *rule.Options, option string) (err error) {
	switch name, value, _ := strings.Cut(option, "="); name {
	case "allow-api-change":
		options.AllowAPIChange = true
	case "keep-not-found":
		options.KeepNotFound = true
	case "reject":
		options.RejectUntilCounting = true
	case "verbose":
		options.Verbose = true
	case "retry-interval":
		options.RetryInterval, err = time.ParseDuration(value)
	case "watch-function":
		options.WatchFunctions = append(options.WatchFunctions, value)
	case "cache-function":
		options.CacheFunctions = append(options.CacheFunctions, value)
	case "breaker-word":
		options.BreakerWords = append(options.BreakerWords, value)
	case "fatal-function":
		options.FatalFunctions = append(options.FatalFunctions, value)
	default:
		err = fmt.Errorf("unknown option %q", option)
	}
	return err
}

var marker = regexp.MustCompile(`[ \t]*// want (fix|manual|note)(?: ("(?:[^"\\]|\\.)*"))?`)

// takeWants records a file's markers and returns its text without them.
func (c *Case) takeWants(file txtar.File) []byte {
	for i, line := range strings.Split(string(file.Data), "\n") {
		for _, match := range marker.FindAllStringSubmatch(line, -1) {
			text, _ := strconv.Unquote(match[2]) // no quoted text gives ""
			c.Wants = append(c.Wants, Want{File: file.Name, Line: i + 1, Kind: match[1], Text: text})
		}
	}
	return marker.ReplaceAll(file.Data, nil)
}

// Group parts cases into those that share a module and options, and so can be analysed in one run.
func Group(cases []*Case) [][]*Case {
	var groups [][]*Case
	for _, c := range cases {
		i := slices.IndexFunc(groups, func(group []*Case) bool { return group[0].setting == c.setting })
		if i < 0 {
			i, groups = len(groups), append(groups, nil)
		}
		groups[i] = append(groups[i], c)
	}
	return groups
}
