package layout

import (
	"maps"
	"path/filepath"
	"slices"

	"golang.org/x/mod/modfile"
)

// A Target is a workspace, with the part of it that the user asked about.
type Target struct {
	// Root holds the go.work file, or else the one go.mod.
	Root string
	// Warnings tell of folders that the arguments cover, and that will not be checked.
	Warnings []Warning

	// WorkFile is spelled as the go command would find it, through any symbolic link.
	WorkFile string
	Modules  []Module

	workReplacements []modfile.Replace
	workToolchains   []string
	trees            []string
	dirs             []string
	files            map[string]bool
	// around is shared by the targets of a run.
	around *surroundings
}

// A Warning says what is amiss with a folder.
type Warning struct{ Dir, Message string }

// newTarget returns the workspace of the module in dir: the module alone,
// or the first go.work that applies in one of the places and uses it.
func newTarget(dir string, places ...string) (*Target, error) {
	t := &Target{Root: dir, files: map[string]bool{}}
	dirs := []string{dir}
	for _, place := range places {
		workFile := findWorkFile(place)
		if workFile == "" {
			continue
		}
		work, used, err := usedModules(workFile)
		if err != nil {
			return nil, err
		}
		if slices.Contains(used, dir) {
			t.Root, t.WorkFile, dirs = physical(filepath.Dir(workFile)), workFile, used
			t.workReplacements = absoluteReplacements(filepath.Dir(workFile), work.Replace)
			t.workToolchains = toolchainsOf(work.Go, work.Toolchain)
			break
		}
	}
	for _, dir := range dirs {
		m, err := readModule(dir, filepath.Join(dir, "go.mod"))
		if err != nil {
			return nil, err
		}
		t.Modules = append(t.Modules, m)
	}
	return t, nil
}

// Enclosure returns the nearest folder that holds Root and every module: a go.work may use "../other".
func (t *Target) Enclosure() string {
	dir := t.Root
	for _, m := range t.Modules {
		for !Within(dir, m.Dir) && filepath.Dir(dir) != dir {
			dir = filepath.Dir(dir)
		}
	}
	return dir
}

func (t *Target) hasModule(dir string) bool {
	return slices.ContainsFunc(t.Modules, func(m Module) bool { return m.Dir == dir })
}

// Replacements returns the replace directives of go.work and each go.mod.
func (t *Target) Replacements() []modfile.Replace {
	all := slices.Clone(t.workReplacements)
	for _, m := range t.Modules {
		all = append(all, m.replacements...)
	}
	return all
}

// Toolchains returns the Go releases that go.work and each go.mod name.
func (t *Target) Toolchains() []string {
	all := slices.Clone(t.workToolchains)
	for _, m := range t.Modules {
		all = append(all, m.toolchains...)
	}
	return all
}

// UseModFile applies the value of -modfile, and reports whether it concerns the target.
// It stands for the go.mod of the module in which the user is, and for no other.
func (t *Target) UseModFile(name string) (used bool, err error) {
	home := FindUpward(t.around.workingDir, "go.mod")
	if name == "" || t.WorkFile != "" || home != t.Root && (home != "" || len(t.around.targets) > 1) {
		return false, nil
	}
	t.Modules[0], err = readModule(t.Root, Absolute(t.around.workingDir, name))
	return true, err
}

// Selection returns what the user asked about: folders with those below them, single folders, and files.
func (t *Target) Selection() (trees, dirs, files []string) {
	return t.trees, t.dirs, slices.Sorted(maps.Keys(t.files))
}

// Vendored reports whether the workspace has its dependencies in a vendor folder.
func (t *Target) Vendored() bool { return Exists(filepath.Join(t.Root, "vendor", "modules.txt")) }

// Selects reports whether the user asked about the file at path.
func (t *Target) Selects(path string) bool {
	return t.SelectsPackage(filepath.Dir(path)) || t.files[path]
}

// SelectsPackage reports whether the user asked about the whole folder.
func (t *Target) SelectsPackage(dir string) bool {
	return slices.Contains(t.dirs, dir) ||
		slices.ContainsFunc(t.trees, func(tree string) bool { return Within(tree, dir) })
}

// Files returns the named files when the user named nothing but files, and otherwise nil.
func (t *Target) Files() []string {
	if len(t.trees)+len(t.dirs) > 0 {
		return nil
	}
	return slices.Sorted(maps.Keys(t.files))
}

// SelectsAny reports whether the user asked about a Go file, or an unreadable folder, that is
// wanted. It reads no Go file.
func (t *Target) SelectsAny(wanted func(path string) bool) (found bool) {
	for _, m := range t.Modules {
		folderAt(m.Dir).walk(func(f folder) bool {
			if found || f.skipped || f.module.Dir != m.Dir {
				return false
			}
			found = f.err != nil && t.SelectsPackage(f.dir) && wanted(f.dir) ||
				slices.ContainsFunc(f.files, func(name string) bool {
					path := filepath.Join(f.dir, name)
					return IsGoFile(name) && t.Selects(path) && wanted(path)
				})
			return !found
		})
	}
	return found
}
