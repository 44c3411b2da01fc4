package layout

import (
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

// A folder is a directory as a walk finds it.
type folder struct {
	dir string
	// module is the nearest one at or above dir. It is zero outside any.
	module Module
	// skipped says that "./..." at the start of the walk does not reach the folder.
	skipped bool
	// vendor says that the folders below hold copies of other modules.
	vendor bool

	listing
	// known, if not nil, keeps the listings for the run's other walks.
	known listings
}

// A listing holds the base names in a folder, and the reason why they may be incomplete.
type listing struct {
	files, subfolders []string
	err               error
}

type listings map[string]listing

func (known listings) of(dir string) listing {
	l, ok := known[dir]
	if ok {
		return l
	}
	var entries []os.DirEntry
	entries, l.err = os.ReadDir(dir)
	for _, entry := range entries {
		if entry.IsDir() {
			l.subfolders = append(l.subfolders, entry.Name())
		} else {
			l.files = append(l.files, entry.Name())
		}
	}
	if known != nil {
		known[dir] = l
	}
	return l
}

// folderAt returns dir as the start of a walk.
func folderAt(dir string) folder {
	f := folder{dir: dir}
	if root := FindUpward(dir, "go.mod"); root != "" {
		f.module = peekModule(root)
	}
	return f
}

// child applies the rules of "go help packages". The go command cannot be asked: it lists neither
// nested modules nor the folders that it skips, and a hook with nothing to check should start no process.
func (f folder) child(name string) folder {
	c := folder{dir: filepath.Join(f.dir, name), module: f.module, vendor: name == "vendor", known: f.known}
	c.skipped = f.skipped || f.vendor || IsHidden(name) || name == "testdata" || f.module.ignores(c.dir)
	return c
}

func (f *folder) enterModule() {
	if f.module.Dir != f.dir {
		f.module, f.vendor = peekModule(f.dir), false
	}
}

// walk visits f and the folders below it, except below those for which visit returns false.
func (f folder) walk(visit func(folder) bool) {
	if f.listing = f.known.of(f.dir); f.holds("go.mod") {
		f.enterModule()
	}
	if !visit(f) || f.vendor {
		return
	}
	for _, name := range f.subfolders {
		if c := f.child(name); !c.skipped || !isToolsFolder(name) {
			c.walk(visit)
		}
	}
}

func (f folder) holds(name string) bool {
	return slices.Contains(f.files, name) || slices.Contains(f.subfolders, name)
}

func (f folder) isModuleRoot() bool { return f.dir == f.module.Dir }

func (f folder) importPath() string {
	return path.Join(f.module.Path, filepath.ToSlash(strings.TrimPrefix(f.dir, f.module.Dir)))
}

// isToolsFolder reports whether a name is that of a large folder which a tool fills, such as a module in Go's cache.
func isToolsFolder(name string) bool {
	return slices.Contains([]string{".git", ".hg", ".jj", ".svn", "node_modules"}, name) || strings.Contains(name, "@v")
}

// skips reports whether "./..." at top, or at the nearest folder above both, leaves dir out.
func skips(top, dir string) bool {
	for !Within(top, dir) && top != filepath.Dir(top) {
		top = filepath.Dir(top)
	}
	f := folderAt(top)
	for name := range strings.FieldsFuncSeq(strings.TrimPrefix(dir, top), func(r rune) bool {
		return r == filepath.Separator
	}) {
		if f = f.child(name); Exists(filepath.Join(f.dir, "go.mod")) {
			f.enterModule()
		}
	}
	return f.skipped
}
