package config

import (
	"fmt"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"
	"strings"
)

// UnmatchedExcludes returns a warning for each exclude pattern that matches no file or folder under root.
func (c *Config) UnmatchedExcludes(root string) (warnings []string) {
	left := slices.Clone(c.Exclude)
	for _, rule := range slices.Sorted(maps.Keys(c.ExcludeByRule)) {
		left = append(left, c.ExcludeByRule[rule]...)
	}
	// The function returns no error: a folder that cannot be read still matches by its own name.
	_ = filepath.WalkDir(root, func(path string, _ fs.DirEntry, _ error) error {
		left = slices.DeleteFunc(left, func(pattern string) bool { return c.matches(pattern, path) })
		switch {
		case len(left) == 0:
			return filepath.SkipAll
		case filepath.Base(path) == ".git" && exists(filepath.Join(path, "HEAD")):
			return filepath.SkipDir
		}
		return nil
	})
	for _, pattern := range left {
		pattern = strings.TrimPrefix(pattern, "**/")
		advice := "write a path that starts at this file's folder, not an import path or an absolute path, or remove it"
		if strings.HasPrefix(pattern, "-") {
			advice = "put a space after the dash of a list item"
		}
		warnings = append(warnings, fmt.Sprintf("the exclude pattern %q matches nothing; %s", pattern, advice))
	}
	return warnings
}
