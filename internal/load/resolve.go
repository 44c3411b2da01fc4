// Package load turns command-line arguments into workspaces, asks go/packages
// for their import graphs, and type-checks packages from source on demand. It
// never compiles anything.
package load

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/mod/modfile"
)

// A Target is a workspace, with the part of it that the user asked about.
type Target struct {
	// Root holds the go.work file, or else the one go.mod.
	Root string

	workFile string
	modules  []module
	trees    []string
	dirs     []string
	files    map[string]bool
	// replacements holds the replace directives of go.work and each go.mod, with folders made absolute.
	replacements []modfile.Replace
}

// Enclosure returns the nearest folder that holds Root and every module: a go.work may use "../other".
func (t *Target) Enclosure() string {
	dir := t.Root
	for _, m := range t.modules {
		for !within(dir, m.dir) && filepath.Dir(dir) != dir {
			dir = filepath.Dir(dir)
		}
	}
	return dir
}

// Resolve groups arguments (folders, patterns ending in "...", import paths and
// Go files) by the workspace that they belong to. dir is the working directory.
func Resolve(dir string, args []string) ([]*Target, error) {
	if len(args) == 0 {
		args = []string{"./..."}
	}
	r := resolver{dir: dir, byModule: map[string]*Target{}}
	for _, arg := range args {
		if err := r.add(arg); err != nil {
			return nil, err
		}
	}
	slices.SortFunc(r.targets, func(a, b *Target) int { return strings.Compare(a.Root, b.Root) })
	return r.targets, nil
}

type resolver struct {
	dir      string
	targets  []*Target
	byModule map[string]*Target
}

func (r *resolver) add(arg string) error {
	name, recursive := strings.CutSuffix(filepath.ToSlash(arg), "...")
	path := r.locate(cmp.Or(name, "."))
	info, err := os.Stat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return fmt.Errorf("%s: no such file, folder or package in this module; name Go files, folders or a pattern such as ./... instead", arg)
	case err != nil:
		return err
	case !info.IsDir():
		return r.addFile(arg, path)
	}
	// The go command reports physical paths.
	if path, err = filepath.EvalSymlinks(path); err != nil {
		return err
	}
	if recursive {
		return r.addTree(arg, path)
	}
	target, err := r.targetOf(arg, path)
	if err != nil {
		return err
	}
	if entries, _ := os.ReadDir(path); !slices.ContainsFunc(entries, func(e fs.DirEntry) bool { return isGoFile(e.Name()) }) {
		return fmt.Errorf("%s: no Go files in this folder; use %s/... to include the folders below it", arg, strings.TrimSuffix(arg, "/"))
	}
	target.dirs = append(target.dirs, path)
	return nil
}

// locate maps a name to a path. A name that is no path may be an import path.
func (r *resolver) locate(name string) string {
	if filepath.IsAbs(name) {
		return filepath.Clean(name)
	}
	path := filepath.Join(r.dir, name)
	if _, err := os.Stat(path); err == nil {
		return path
	}
	if root := findUpward(r.dir, "go.mod"); root != "" {
		if target, err := newTarget(root); err == nil {
			for _, m := range target.modules {
				if rest, ok := strings.CutPrefix(name+"/", m.path+"/"); ok {
					path = filepath.Join(m.dir, rest)
				}
			}
		}
	}
	return path
}

func (r *resolver) addFile(arg, path string) error {
	if filepath.Ext(path) != ".go" {
		return fmt.Errorf("%s: not a Go file; name Go files, folders or a pattern such as ./... instead", arg)
	}
	dir, err := filepath.EvalSymlinks(filepath.Dir(path))
	if err != nil {
		return err
	}
	// A hook is handed every staged file, fixtures and vendored code included.
	if rel, err := filepath.Rel(r.dir, dir); err == nil && slices.ContainsFunc(strings.Split(filepath.ToSlash(rel), "/"), isSkippedDir) {
		return nil
	}
	target, err := r.targetOf(arg, dir)
	if err == nil {
		target.files[filepath.Join(dir, filepath.Base(path))] = true
	}
	return err
}

func (r *resolver) addTree(arg, root string) error {
	var starts []string
	if findUpward(root, "go.mod") != "" {
		starts = append(starts, root)
	}
	err := walkSource(root, func(path string) {
		if dir := filepath.Dir(path); filepath.Base(path) == "go.mod" && dir != root {
			starts = append(starts, dir)
		}
	})
	if err != nil {
		return err
	}
	if len(starts) == 0 {
		return noModuleError(arg, root)
	}
	for _, start := range starts {
		target, err := r.targetOf(arg, start)
		if err != nil {
			return err
		}
		target.trees = append(target.trees, start)
	}
	return nil
}

func (r *resolver) targetOf(arg, dir string) (*Target, error) {
	root := findUpward(dir, "go.mod")
	if root == "" {
		return nil, noModuleError(arg, dir)
	}
	if target := r.byModule[root]; target != nil {
		return target, nil
	}
	target, err := newTarget(root)
	if err != nil {
		return nil, err
	}
	for _, m := range target.modules {
		r.byModule[m.dir] = target
	}
	r.targets = append(r.targets, target)
	return target, nil
}

func noModuleError(arg, dir string) error {
	return fmt.Errorf("%s: no go.mod in %s or above it; run fixlife inside a Go module, or point -C at one", arg, dir)
}

// selects reports whether the user asked about the file at path.
func (t *Target) selects(path string) bool {
	return t.selectsPackage(filepath.Dir(path)) || t.files[path]
}

// selectsPackage reports whether the user asked about the whole folder.
func (t *Target) selectsPackage(dir string) bool {
	return slices.Contains(t.dirs, dir) || slices.ContainsFunc(t.trees, func(tree string) bool { return within(tree, dir) })
}

// Files returns the named files when the user named nothing but files, and otherwise nil.
func (t *Target) Files() []string {
	if len(t.trees)+len(t.dirs) > 0 {
		return nil
	}
	return slices.Sorted(maps.Keys(t.files))
}

// SelectsAny reports whether the user asked about a Go file that is wanted. It reads no file.
func (t *Target) SelectsAny(wanted func(path string) bool) bool {
	found := false
	for _, m := range t.modules {
		err := walkSource(m.dir, func(path string) {
			found = found || isGoFile(filepath.Base(path)) && t.selects(path) && wanted(path)
		})
		// Open reports the folder that cannot be read.
		if found || err != nil {
			return true
		}
	}
	return false
}
