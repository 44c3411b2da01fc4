package load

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

	// workFile is spelled as the go command would find it, through any symbolic link.
	workFile         string
	workReplacements []modfile.Replace
	workToolchains   []string
	modules          []module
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
			t.Root, t.workFile, dirs = physical(filepath.Dir(workFile)), workFile, used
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
		t.modules = append(t.modules, m)
	}
	return t, nil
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

func (t *Target) hasModule(dir string) bool {
	return slices.ContainsFunc(t.modules, func(m module) bool { return m.dir == dir })
}

// replacements returns the replace directives of go.work and each go.mod.
func (t *Target) replacements() []modfile.Replace {
	all := slices.Clone(t.workReplacements)
	for _, m := range t.modules {
		all = append(all, m.replacements...)
	}
	return all
}

func (t *Target) vendored() bool { return exists(filepath.Join(t.Root, "vendor", "modules.txt")) }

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

// SelectsAny reports whether the user asked about a Go file, or an unreadable folder, that is wanted. It reads no Go file.
func (t *Target) SelectsAny(wanted func(path string) bool) (found bool) {
	for _, m := range t.modules {
		folderAt(m.dir).walk(func(f folder) bool {
			if found || f.skipped || f.module.dir != m.dir {
				return false
			}
			found = f.err != nil && t.selectsPackage(f.dir) && wanted(f.dir) || slices.ContainsFunc(f.files, func(name string) bool {
				path := filepath.Join(f.dir, name)
				return isGoFile(name) && t.selects(path) && wanted(path)
			})
			return !found
		})
	}
	return found
}
