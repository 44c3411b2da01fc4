// Package changed asks git which lines of the work tree are new since a revision.
package changed

import (
	"context"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// Lines holds, for each Go file that git tracks, its new lines in ascending order. Paths are absolute.
type Lines map[string][]int

// Touches reports whether any line from first to last is new. In a file that git does not track, all are.
func (l Lines) Touches(path string, first, last int) bool {
	lines, tracked := l[path]
	i, _ := slices.BinarySearch(lines, first)
	return !tracked || i < len(lines) && lines[i] <= last
}

// Since compares the work tree that holds dir with a revision.
func Since(ctx context.Context, dir, revision string) (Lines, error) {
	repo, err := findRepository(ctx, dir)
	if err != nil {
		return nil, err
	}
	commit, err := repo.git(ctx, "rev-parse", "--verify", "--quiet", "--end-of-options", revision+"^{commit}")
	if err != nil {
		return nil, fmt.Errorf("git knows no commit %q; name one revision, and in a shallow clone fetch it first",
			revision)
	}
	tracked, err := repo.git(ctx, "ls-files", "-z", "--", "*.go")
	if err != nil {
		return nil, err
	}
	// Each flag overrides a setting in the user's git config that would change the output.
	diff, err := repo.git(ctx, "diff", "--unified=0", "--find-renames", "--text",
		"--no-color", "--no-ext-diff", "--no-textconv",
		"--src-prefix=a/", "--dst-prefix=b/", strings.TrimSpace(commit), "--", "*.go")
	if err != nil {
		return nil, err
	}
	added, lines := addedLines(diff), Lines{}
	for name := range strings.SplitSeq(strings.TrimSuffix(tracked, "\x00"), "\x00") {
		lines[filepath.Join(repo.dir, name)] = added[name]
	}
	return lines, nil
}

var hunkHeader = regexp.MustCompile(`^@@ -\S+ \+(\d+)`)

// addedLines reads a git diff, and returns the numbers of the added lines by file name.
func addedLines(diff string) map[string][]int {
	added := map[string][]int{}
	name, number, inHunk := "", 0, false
	for line := range strings.SplitSeq(diff, "\n") {
		switch header := hunkHeader.FindStringSubmatch(line); {
		case header != nil:
			number, _ = strconv.Atoi(header[1])
			inHunk = true
		case strings.HasPrefix(line, "diff "):
			inHunk = false
		case !inHunk && strings.HasPrefix(line, "+++ "):
			name = fileName(line[len("+++ "):])
		case inHunk && strings.HasPrefix(line, "+"):
			added[name] = append(added[name], number)
			number++
		case inHunk && (line == "" || line[0] == ' '):
			number++
		}
	}
	return added
}

// fileName undoes git's quoting, and drops the tab that follows a name with a space.
func fileName(field string) string {
	field = strings.TrimSuffix(field, "\t")
	if unquoted, err := strconv.Unquote(field); err == nil {
		field = unquoted
	}
	return strings.TrimPrefix(field, "b/")
}
