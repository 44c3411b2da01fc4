package layout

import "path/filepath"

// An Origin says how a Go file comes to be read.
type Origin int

const (
	// InPattern is a file that "./..." covers. Only these are reported.
	InPattern Origin = iota
	// InSkippedFolder is a file of the workspace in a folder such as testdata or _examples.
	InSkippedFolder
	// InOtherModule is a file of a module that uses the workspace.
	InOtherModule
)

// A Survey lists what is on disk: every Go file that can refer to a target's code, in the build or not.
type Survey struct {
	Origins map[string]Origin
	// ImportPaths maps the folders of those files to the paths that would import them.
	ImportPaths map[string]string
	// OtherSources lists the modules' C, assembly and like files.
	OtherSources []string
	// Nested lists the folders of other modules inside them.
	Nested []string
	// Unlistable lists the folders that "./..." covers and cannot read.
	Unlistable []string
}

// Survey lists the target's folders, and calls found once with each Go file as it goes.
func (t *Target) Survey(found func(path string)) Survey {
	v := Survey{Origins: map[string]Origin{}, ImportPaths: map[string]string{}}
	add := func(f folder, from Origin) {
		for _, name := range f.files {
			path := filepath.Join(f.dir, name)
			switch _, seen := v.Origins[path]; {
			case IsGoFile(name) && !seen:
				v.Origins[path], v.ImportPaths[f.dir] = from, f.importPath()
				found(path)
			case IsOtherSource(name) && from != InOtherModule:
				v.OtherSources = append(v.OtherSources, path)
			}
		}
	}

	nested := &census{}
	for _, m := range t.Modules {
		folder{dir: m.Dir, module: m, known: t.around.listings}.walk(func(f folder) bool {
			switch {
			case f.module.Dir != m.Dir:
				return !t.hasModule(f.dir) && nested.count(f)
			case f.skipped:
				add(f, InSkippedFolder)
			case f.err != nil:
				v.Unlistable = append(v.Unlistable, f.dir)
			default:
				add(f, InPattern)
			}
			return nested.count(f)
		})
	}
	for _, m := range nested.modules {
		v.Nested = append(v.Nested, m.Dir)
	}
	for _, m := range t.neighbours(nested) {
		folder{dir: m.Dir, module: m, known: t.around.listings}.walk(func(f folder) bool {
			if f.module.Dir == m.Dir {
				add(f, InOtherModule)
			}
			return f.module.Dir == m.Dir
		})
	}
	return v
}

// ForgetSurroundings makes the next Survey list every folder afresh, and look again for modules that use the target's.
func (t *Target) ForgetSurroundings() { t.around.below, t.around.listings = nil, listings{} }
