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
	// requires says how go.mod lists each other module.
	requires map[string]requirement
}

type requirement int

const (
	unrequired requirement = iota
	requiredIndirectly
	requiredDirectly
)

// newTarget returns the workspace of the module in dir: the go.work that uses it, or the module alone.
func newTarget(dir string) (*Target, error) {
	t := &Target{Root: dir, files: map[string]bool{}}
	dirs := []string{dir}
	if workFile := findWorkFile(dir); workFile != "" {
		work, err := readWorkFile(workFile)
		if err != nil {
			return nil, err
		}
		used, err := usedModules(workFile, work)
		if err != nil {
			return nil, err
		}
		if slices.Contains(used, dir) {
			t.Root, t.workFile, dirs = filepath.Dir(workFile), workFile, used
			t.addReplacements(t.Root, work.Replace)
		}
	}
	for _, dir := range dirs {
		if err := t.addModule(dir); err != nil {
			return nil, err
		}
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

func readWorkFile(name string) (*modfile.WorkFile, error) {
	text, err := os.ReadFile(name)
	if err != nil {
		return nil, err
	}
	work, err := modfile.ParseWork(name, text, nil)
	if err != nil {
		return nil, fmt.Errorf("%w; correct the file, or set GOWORK=off", err)
	}
	return work, nil
}

func usedModules(workFile string, work *modfile.WorkFile) ([]string, error) {
	var dirs []string
	for _, use := range work.Use {
		dir, err := filepath.EvalSymlinks(absolute(filepath.Dir(workFile), use.Path))
		if err != nil {
			return nil, fmt.Errorf("%s uses a module that is not there: %w", workFile, err)
		}
		dirs = append(dirs, dir)
	}
	return dirs, nil
}

func (t *Target) addModule(dir string) error {
	name := filepath.Join(dir, "go.mod")
	text, err := os.ReadFile(name)
	if err != nil {
		return err
	}
	file, err := modfile.Parse(name, text, keepVersion)
	if err != nil {
		// The go command may know directives that this parser does not.
		file, err = modfile.ParseLax(name, text, keepVersion)
	}
	if err != nil {
		return fmt.Errorf("%w; correct the file and run again", err)
	}
	m := module{dir: dir, requires: map[string]requirement{}}
	if file.Module != nil {
		m.path = file.Module.Mod.Path
	}
	for _, require := range file.Require {
		if m.requires[require.Mod.Path] = requiredDirectly; require.Indirect {
			m.requires[require.Mod.Path] = requiredIndirectly
		}
	}
	t.modules = append(t.modules, m)
	t.addReplacements(dir, file.Replace)
	return nil
}

// keepVersion leaves it to the go command to judge a version in go.mod.
func keepVersion(_, version string) (string, error) { return version, nil }

func (t *Target) addReplacements(dir string, directives []*modfile.Replace) {
	for _, directive := range directives {
		r := *directive
		if r.New.Version == "" {
			r.New.Path = absolute(dir, r.New.Path)
		}
		t.replacements = append(t.replacements, r)
	}
}

func absolute(dir, path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(dir, path)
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
	return ok && dir != "" && (rest == "" || os.IsPathSeparator(rest[0]) || os.IsPathSeparator(dir[len(dir)-1]))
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
