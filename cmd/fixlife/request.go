package main

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/fixlife/fixlife/internal/config"
	"github.com/fixlife/fixlife/internal/engine"
	"github.com/fixlife/fixlife/internal/report"
	"github.com/fixlife/fixlife/internal/rule"
	"github.com/fixlife/fixlife/rewrites"
)

// newRequest merges the flags with the config file.
func (p process) newRequest(dir string, o *options, settings *config.Config, args []string) (engine.Request, error) {
	for _, name := range slices.Concat(o.only.Value(), o.skip.Value()) {
		if _, err := findRule(name); err != nil {
			return engine.Request{}, err
		}
	}
	request := configuredRequest(settings)
	request.Dir, request.LogicalDir, request.Args = dir, p.logicalDir(dir, o.dir), args
	request.Tags = slices.Concat(settings.Tags, strings.Fields(strings.Join(o.tags.Value(), " ")))
	request.Rules = settings.Rules(rewrites.All(), o.only.Value(), o.skip.Value())
	request.Suggest = report.Suggests(o.format) || slices.ContainsFunc(o.outputs, output.suggests)
	request.AllowErrors = o.allowErrors
	if len(request.Rules) == 0 {
		return engine.Request{}, errors.New("every rule is turned off; check --only, --skip and the config file")
	}
	request.Options.AllowAPIChange = request.Options.AllowAPIChange || o.allowAPIChange
	request.Options.Verbose = o.verbose
	if !o.noCache {
		request.CacheDir = p.cacheDir(dir)
	}
	return request, nil
}

// configuredRequest returns as much of a request as the config file decides.
func configuredRequest(settings *config.Config) engine.Request {
	request := engine.Request{
		Tags:       settings.Tags,
		Rules:      settings.Rules(rewrites.All(), nil, nil),
		KnownRules: rule.Names(rewrites.All()),
		Options:    settings.Options,
		Tests:      settings.Tests,
	}
	if len(settings.Exclude)+len(settings.ExcludeByRule) > 0 {
		request.Exclude, request.ExcludeRule = settings.Excludes, settings.ExcludesRule
		request.FilterKey = fmt.Sprintf("exclude %q %q %q\n", settings.Path, settings.Exclude, settings.ExcludeByRule)
	}
	return request
}

func loadConfig(dir, name string) (*config.Config, error) {
	if name == "" {
		return config.Find(dir, rule.Names(rewrites.All()))
	}
	return config.Load(resolve(dir, name), rule.Names(rewrites.All()))
}

// configWarnings tells of the exclude patterns that match nothing. root is the top of the repository, or
// else the working directory.
func configWarnings(settings *config.Config, root string) (warnings []engine.Warning) {
	// A config may also lie outside the repository, and so govern no folder of its own.
	home := filepath.Dir(settings.Path)
	if within(root, home) || within(home, root) && !holdsGit(root) {
		root = home
	}
	for _, message := range settings.UnmatchedExcludes(root) {
		warnings = append(warnings, engine.Warning{Path: settings.Path, Message: message})
	}
	return warnings
}

func within(dir, path string) bool {
	rel, err := filepath.Rel(dir, path)
	return err == nil && filepath.IsLocal(rel)
}

func holdsGit(dir string) bool {
	_, err := os.Stat(filepath.Join(dir, ".git"))
	return err == nil
}

// workingDir applies -C, and returns an absolute path free of symbolic links.
func (p process) workingDir(chdir string) (string, error) {
	dir, err := filepath.Abs(p.dir)
	if err == nil {
		dir, err = filepath.EvalSymlinks(dir)
	}
	if err != nil {
		return "", fmt.Errorf("cannot find the working directory: %w", err)
	}
	dir = resolve(dir, chdir)
	switch info, err := os.Stat(dir); {
	case errors.Is(err, fs.ErrNotExist):
		return "", fmt.Errorf("-C %s: no such folder", chdir)
	case err != nil:
		return "", fmt.Errorf("-C %s: %w", chdir, err)
	case !info.IsDir():
		return "", fmt.Errorf("-C %s: not a folder; to check one file, name it without -C", chdir)
	}
	return filepath.EvalSymlinks(dir)
}

// logicalDir returns the working directory with the symbolic links that lead to it, or "" if that is not known.
func (p process) logicalDir(dir, chdir string) string {
	start, err := filepath.Abs(p.dir)
	logical := resolve(start, chdir)
	if physical, linkErr := filepath.EvalSymlinks(logical); err != nil || linkErr != nil || physical != dir {
		return ""
	}
	return logical
}

// cacheDir returns "" when the user has no cache folder: fixlife works without one.
func (p process) cacheDir(workingDir string) string {
	if dir := p.getenv("FIXLIFE_CACHE"); dir != "" {
		return resolve(workingDir, dir)
	}
	dir, err := os.UserCacheDir()
	if err != nil {
		return ""
	}
	return filepath.Join(dir, "fixlife")
}

func resolve(dir, path string) string {
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(dir, path)
}

// repositoryRoot returns the top of the git work tree that holds dir, or else dir.
func repositoryRoot(dir string) string {
	for root := dir; ; root = filepath.Dir(root) {
		if holdsGit(root) {
			return root
		}
		if root == filepath.Dir(root) {
			return dir
		}
	}
}
