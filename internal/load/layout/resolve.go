// Package layout turns command-line arguments into workspaces, and says which modules, folders
// and files belong to one or can reach its code. It starts no process and reads no Go file.
package layout

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// Resolve groups arguments (folders, patterns ending in "...", import paths and Go files) by the workspace
// that they belong to. dir is the working directory. As for the go command, a go.work above a symbolic link in it counts.
func Resolve(dir string, args []string) ([]*Target, error) {
	if len(args) == 0 {
		args = []string{"./..."}
	}
	r := resolver{dir: physical(dir), logicalDir: dir, byModule: map[string]*Target{}, listings: listings{}}
	for _, arg := range args {
		if err := r.add(arg); err != nil {
			return nil, err
		}
	}
	slices.SortFunc(r.targets, func(a, b *Target) int { return strings.Compare(a.Root, b.Root) })
	around := &surroundings{workingDir: r.dir, targets: r.targets, listings: r.listings}
	for _, target := range r.targets {
		target.around = around
	}
	return r.targets, nil
}

type resolver struct {
	dir, logicalDir string
	targets         []*Target
	byModule        map[string]*Target
	listings        listings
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
	case recursive:
		return r.addTree(arg, path)
	}
	return r.addFolder(arg, path)
}

// locate maps a name to a path. A name that is no path may be an import path.
func (r *resolver) locate(name string) string {
	path := Absolute(r.dir, name)
	if filepath.IsAbs(name) || Exists(path) {
		return path
	}
	if root := FindUpward(r.dir, "go.mod"); root != "" {
		if target, err := newTarget(root, r.logicalDir, root); err == nil {
			for _, m := range target.Modules {
				if rest, ok := strings.CutPrefix(name+"/", m.Path+"/"); ok {
					path = filepath.Join(m.Dir, rest)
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
	// The go command reports physical paths.
	dir := physical(filepath.Dir(path))
	// A hook is handed every staged file, fixtures and vendored code included.
	if skips(r.dir, dir) {
		return nil
	}
	target, err := r.targetOf(arg, filepath.Dir(path))
	if err == nil {
		target.files[filepath.Join(dir, filepath.Base(path))] = true
	}
	return err
}

func (r *resolver) addFolder(arg, path string) error {
	target, err := r.targetOf(arg, path)
	if err != nil {
		return err
	}
	entries, err := os.ReadDir(path)
	if err == nil && !slices.ContainsFunc(entries, func(e fs.DirEntry) bool { return IsGoFile(e.Name()) }) {
		return fmt.Errorf("%s: no Go files in this folder; use %s/... to include the folders below it",
			arg, strings.TrimSuffix(arg, "/"))
	}
	target.dirs = append(target.dirs, physical(path))
	target.warnIfSkipped(physical(path))
	return nil
}

func (r *resolver) addTree(arg, root string) error {
	starts, err := workspaceAt(root)
	if err != nil {
		return err
	}
	top := folderAt(physical(root))
	top.known = r.listings
	if top.module.Dir != "" {
		starts = append(starts, root)
	}
	var unreadable []Warning
	top.walk(func(f folder) bool {
		switch {
		case f.skipped:
		case f.isModuleRoot() && f.dir != top.dir:
			starts = append(starts, Rebase(f.dir, top.dir, root))
		// Open reports a module's own folders.
		case f.err != nil && f.module.Dir == "":
			unreadable = append(unreadable, Warning{f.dir, "this folder cannot be read, so no module in it is checked"})
		}
		return !f.skipped
	})
	if len(starts) == 0 {
		return noModuleError(arg, top.dir)
	}
	for _, start := range starts {
		target, err := r.targetOf(arg, start, root)
		if err != nil {
			return err
		}
		target.trees = append(target.trees, physical(start))
		target.Warnings, unreadable = append(target.Warnings, unreadable...), nil
		target.warnIfSkipped(physical(start))
	}
	return nil
}

// workspaceAt lists the modules of a go.work in dir, wherever they lie, but not one around dir.
func workspaceAt(dir string) ([]string, error) {
	workFile := findWorkFile(dir)
	if workFile == "" || physical(filepath.Dir(workFile)) != physical(dir) {
		return nil, nil
	}
	_, used, err := usedModules(workFile)
	return slices.DeleteFunc(used, func(module string) bool { return Within(module, physical(dir)) }), err
}

// warnIfSkipped keeps a run on a folder such as testdata from looking clean.
func (t *Target) warnIfSkipped(dir string) {
	if skips(FindUpward(dir, "go.mod"), dir) {
		t.Warnings = append(t.Warnings, Warning{dir, "this folder is not checked, as ./... in its module leaves it out"})
	}
}

// targetOf returns the workspace of the module around dir. A go.work may also apply through the other places.
func (r *resolver) targetOf(arg, dir string, places ...string) (*Target, error) {
	root := FindUpward(physical(dir), "go.mod")
	if root == "" {
		return nil, noModuleError(arg, dir)
	}
	if target := r.byModule[root]; target != nil {
		return target, nil
	}
	if Within(root, r.dir) {
		places = append(places, r.logicalDir)
	}
	target, err := newTarget(root, append(places, dir, root)...)
	if err != nil {
		return nil, err
	}
	for _, m := range target.Modules {
		r.byModule[m.Dir] = target
	}
	r.targets = append(r.targets, target)
	return target, nil
}

func noModuleError(arg, dir string) error {
	return fmt.Errorf("%s: no go.mod in %s or above it; run fixlife inside a Go module, or point -C at one", arg, dir)
}
