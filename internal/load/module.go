package load

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/mod/modfile"
)

type module struct {
	dir  string
	path string
	// direct lists the modules that go.mod requires without an "indirect" mark.
	direct []string
}

// newTarget returns the workspace of the module in dir: the go.work that uses it, or the module alone.
func newTarget(dir string) (*Target, error) {
	t := &Target{Root: dir}
	dirs := []string{dir}
	if workFile := findWorkFile(dir); workFile != "" {
		used, err := usedModules(workFile)
		if err != nil {
			return nil, err
		}
		if slices.Contains(used, dir) {
			t.Root, t.workFile, dirs = filepath.Dir(workFile), workFile, used
		}
	}
	for _, dir := range dirs {
		m, err := readModule(dir)
		if err != nil {
			return nil, err
		}
		t.modules = append(t.modules, m)
	}
	return t, nil
}

func findWorkFile(dir string) string {
	switch setting := os.Getenv("GOWORK"); setting {
	case "off":
		return ""
	case "", "auto":
		if root := findUpward(dir, "go.work"); root != "" {
			return filepath.Join(root, "go.work")
		}
		return ""
	default:
		return setting
	}
}

func usedModules(workFile string) ([]string, error) {
	text, err := os.ReadFile(workFile)
	if err != nil {
		return nil, err
	}
	work, err := modfile.ParseWork(workFile, text, nil)
	if err != nil {
		return nil, fmt.Errorf("%w; correct the file, or set GOWORK=off", err)
	}
	var dirs []string
	for _, use := range work.Use {
		dir := use.Path
		if !filepath.IsAbs(dir) {
			dir = filepath.Join(filepath.Dir(workFile), dir)
		}
		if dir, err = filepath.EvalSymlinks(dir); err != nil {
			return nil, fmt.Errorf("%s uses a module that is not there: %w", workFile, err)
		}
		dirs = append(dirs, dir)
	}
	return dirs, nil
}

func readModule(dir string) (module, error) {
	name := filepath.Join(dir, "go.mod")
	text, err := os.ReadFile(name)
	if err != nil {
		return module{}, err
	}
	file, err := modfile.ParseLax(name, text, nil)
	if err != nil {
		return module{}, fmt.Errorf("%w; correct the file and run again", err)
	}
	m := module{dir: dir}
	if file.Module != nil {
		m.path = file.Module.Mod.Path
	}
	for _, require := range file.Require {
		if !require.Indirect {
			m.direct = append(m.direct, require.Mod.Path)
		}
	}
	return m, nil
}

// findUpward returns the nearest folder at or above dir that holds the named file, or "".
func findUpward(dir, name string) string {
	for {
		if info, err := os.Stat(filepath.Join(dir, name)); err == nil && !info.IsDir() {
			return dir
		}
		parent := filepath.Dir(dir)
		if parent == dir {
			return ""
		}
		dir = parent
	}
}

func within(dir, path string) bool {
	rest, ok := strings.CutPrefix(path, dir)
	return ok && (rest == "" || os.IsPathSeparator(rest[0]) || os.IsPathSeparator(dir[len(dir)-1]))
}

func isHidden(name string) bool {
	return name != "." && name != ".." && (strings.HasPrefix(name, ".") || strings.HasPrefix(name, "_"))
}

func isSkippedDir(name string) bool { return name == "vendor" || name == "testdata" || isHidden(name) }

func isGoFile(name string) bool { return strings.HasSuffix(name, ".go") && !isHidden(name) }

func isTestFile(path string) bool { return strings.HasSuffix(path, "_test.go") }

// walkSource visits the files under root, in the folders that "./..." covers and in nested modules.
func walkSource(root string, visit func(path string)) error {
	return filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case !entry.IsDir():
			visit(path)
		case path != root && isSkippedDir(entry.Name()):
			return filepath.SkipDir
		}
		return nil
	})
}
