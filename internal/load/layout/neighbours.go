package layout

import (
	"os"
	"path/filepath"
	"slices"
)

// surroundings is where a run looks for modules that use those of a target.
type surroundings struct {
	workingDir string
	targets    []*Target
	// below memoises the walks of folders, which the targets of a repository share.
	below    map[string]*census
	listings listings
}

// A census lists modules and go.work files.
type census struct {
	modules   []Module
	workFiles []string
}

// count adds what a folder holds, and reports whether those below it are worth a look.
func (c *census) count(f folder) bool {
	if f.isModuleRoot() {
		c.modules = append(c.modules, f.module)
	}
	if f.holds("go.work") {
		c.workFiles = append(c.workFiles, filepath.Join(f.dir, "go.work"))
	}
	// Linked work trees are often kept in a hidden folder.
	return !f.skipped || !f.isModuleRoot() || !f.holds(".git")
}

func (c *census) add(other *census) {
	c.modules, c.workFiles = append(c.modules, other.modules...), append(c.workFiles, other.workFiles...)
}

// peek adds what a folder holds, without listing it.
func (c *census) peek(dir string) {
	if Exists(filepath.Join(dir, "go.mod")) {
		c.modules = append(c.modules, peekModule(dir))
	}
	if workFile := filepath.Join(dir, "go.work"); Exists(workFile) {
		c.workFiles = append(c.workFiles, workFile)
	}
}

// neighbours returns the other modules whose build may hold the target's code. nested is what lies inside its modules.
func (t *Target) neighbours(nested *census) (modules []Module) {
	all := t.around.census(t)
	all.add(nested)
	seen := map[string]bool{}
	add := func(m Module) {
		if !seen[m.Dir] && !t.hasModule(m.Dir) {
			seen[m.Dir], modules = true, append(modules, m)
		}
	}
	for _, m := range nested.modules {
		if slices.ContainsFunc(t.Modules, func(own Module) bool { return m.Requires[own.Path] != Unrequired }) {
			add(m)
		}
	}
	for _, m := range all.modules {
		if slices.ContainsFunc(ReplacedFolders(m.replacements), t.hasModule) {
			add(m)
		}
	}
	for _, workFile := range all.workFiles {
		// A go.work that cannot be read builds nothing.
		work, used, err := usedModules(workFile)
		if err != nil {
			continue
		}
		replaced := ReplacedFolders(absoluteReplacements(filepath.Dir(workFile), work.Replace))
		if slices.ContainsFunc(slices.Concat(used, replaced), t.hasModule) {
			for _, dir := range used {
				add(peekModule(dir))
			}
		}
	}
	return modules
}

// census looks in the run, the working directory and the target's repository, or failing that beside the target.
func (s *surroundings) census(t *Target) *census {
	c := &census{}
	for _, other := range s.targets {
		c.modules = append(c.modules, other.Modules...)
	}
	for _, dir := range ReplacedFolders(t.Replacements()) {
		c.peek(dir)
	}
	repository := ""
	for dir := t.Root; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if c.peek(dir); repository == "" && Exists(filepath.Join(dir, ".git")) && !holdsHome(dir) {
			repository = dir
		}
	}
	if repository == "" {
		// A parent that cannot be listed hides nothing that the run was asked about.
		siblings, _ := os.ReadDir(filepath.Dir(t.Root))
		for _, sibling := range siblings {
			if sibling.IsDir() {
				c.peek(filepath.Join(filepath.Dir(t.Root), sibling.Name()))
			}
		}
	} else if !t.hasModule(repository) {
		c.add(s.walk(repository))
	}
	inModule := func(m Module) bool { return Within(m.Dir, s.workingDir) }
	if !Within(repository, s.workingDir) && !slices.ContainsFunc(t.Modules, inModule) && !holdsHome(s.workingDir) {
		c.add(s.walk(s.workingDir))
	}
	return c
}

func (s *surroundings) walk(root string) *census {
	if s.below == nil {
		s.below = map[string]*census{}
	}
	if s.below[root] == nil {
		c := &census{}
		top := folder{dir: root, skipped: true, known: s.listings}
		top.walk(func(f folder) bool { return c.count(f) || f.dir == root })
		s.below[root] = c
	}
	return s.below[root]
}

// holdsHome reports whether dir is the user's home folder or above it, and so too large to search.
func holdsHome(dir string) bool {
	home, err := os.UserHomeDir()
	return dir == filepath.Dir(dir) || err == nil && Within(dir, physical(home))
}
