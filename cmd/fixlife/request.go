package main

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/fixlife/fixlife/internal/engine"
	"github.com/fixlife/fixlife/internal/rule"
)

func (p process) newRequest(o *options, args []string) (engine.Request, error) {
	dir, err := p.workingDir(o.dir)
	if err != nil {
		return engine.Request{}, err
	}
	rules, err := selectRules(o.only.Value(), o.skip.Value())
	if err != nil {
		return engine.Request{}, err
	}
	request := engine.Request{
		Dir:         dir,
		Args:        args,
		Tags:        strings.Fields(strings.Join(o.tags.Value(), " ")),
		Rules:       rules,
		KnownRules:  ruleNames(),
		Options:     rule.DefaultOptions(),
		AllowErrors: o.allowErrors,
	}
	request.Options.AllowAPIChange = o.allowAPIChange
	request.Options.Verbose = o.verbose
	if !o.noCache {
		request.CacheDir = p.cacheDir(dir)
	}
	return request, nil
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
		if _, err := os.Stat(filepath.Join(root, ".git")); err == nil {
			return root
		}
		if root == filepath.Dir(root) {
			return dir
		}
	}
}

func selectRules(only, skip []string) ([]*rule.Rule, error) {
	for _, name := range slices.Concat(only, skip) {
		if _, err := findRule(name); err != nil {
			return nil, err
		}
	}
	return slices.DeleteFunc(allRules(), func(r *rule.Rule) bool {
		return len(only) > 0 && !slices.Contains(only, r.Name) || slices.Contains(skip, r.Name)
	}), nil
}
