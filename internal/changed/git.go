package changed

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

// A repository is where git runs, and with which environment.
type repository struct {
	dir string
	env []string
}

// findRepository returns the top of the work tree that holds dir. A hook inherits variables, such as GIT_DIR,
// that hold only in the folder where it started. So they count only where git finds no repository without them.
func findRepository(ctx context.Context, dir string) (repository, error) {
	repo := repository{dir, slices.DeleteFunc(os.Environ(), func(setting string) bool {
		name, _, _ := strings.Cut(setting, "=")
		return slices.Contains([]string{
			"GIT_DIR", "GIT_WORK_TREE", "GIT_COMMON_DIR", "GIT_INDEX_FILE", "GIT_PREFIX",
		}, name)
	})}
	top, err := repo.git(ctx, "rev-parse", "--show-toplevel")
	if err != nil && os.Getenv("GIT_DIR") != "" {
		var gitDir string
		top, err = repository{}.git(ctx, "rev-parse", "--absolute-git-dir", "--show-toplevel")
		gitDir, top, _ = strings.Cut(top, "\n")
		repo.env = append(repo.env, "GIT_DIR="+gitDir, "GIT_WORK_TREE=.")
	}
	if err == nil {
		repo.dir, err = filepath.EvalSymlinks(strings.TrimSuffix(top, "\n"))
	}
	return repo, err
}

func (r repository) git(ctx context.Context, args ...string) (string, error) {
	var stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, "git", args...)
	cmd.Dir, cmd.Env, cmd.Stderr = r.dir, r.env, &stderr
	out, err := cmd.Output()
	if errors.Is(err, exec.ErrNotFound) {
		return "", errors.New("git is not on PATH; install it, or use --baseline instead")
	}
	if err != nil {
		return "", fmt.Errorf("git %s failed (%w): %s", args[0], err, strings.TrimSpace(stderr.String()))
	}
	return string(out), nil
}
