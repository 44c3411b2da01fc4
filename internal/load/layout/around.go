package layout

import (
	"path/filepath"
	"slices"
)

// FilesAround lists the files with one of the names that lie in or above a local package of the build in dir:
// one of its module, its go.work or the folders that stand in for dependencies.
func FilesAround(dir string, names ...string) (paths []string) {
	var roots []string
	if root := FindUpward(physical(dir), "go.mod"); root != "" {
		roots = append(roots, root)
		roots = append(roots, ReplacedFolders(peekModule(root).replacements)...)
	}
	// The go command reports a go.work that cannot be read.
	if work, used, err := usedModules(findWorkFile(dir)); err == nil {
		roots = slices.Concat(roots, used,
			ReplacedFolders(absoluteReplacements(filepath.Dir(findWorkFile(dir)), work.Replace)))
		for _, module := range used {
			roots = append(roots, ReplacedFolders(peekModule(module).replacements)...)
		}
	}
	slices.Sort(roots)
	roots = slices.Compact(roots)
	for _, root := range roots {
		folderAt(root).walk(func(f folder) bool {
			for _, name := range names {
				if f.holds(name) {
					paths = append(paths, filepath.Join(f.dir, name))
				}
			}
			return f.module.Dir == root
		})
	}
	for _, start := range append(roots, dir) {
		for above, below := start, ""; above != below; above, below = filepath.Dir(above), above {
			for _, name := range names {
				if path := filepath.Join(above, name); Exists(path) {
					paths = append(paths, path)
				}
			}
		}
	}
	slices.Sort(paths)
	return slices.Compact(paths)
}
