package layout

import (
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/mod/modfile"
)

// A Module is what a go.mod file says.
type Module struct {
	Dir  string
	Path string
	// ModFile is its go.mod, or the file that -modfile names instead.
	ModFile string
	// Requires says how go.mod lists each other module.
	Requires map[string]Requirement
	// replacements holds the replace directives, with folders made absolute.
	replacements []modfile.Replace
	// ignored holds the paths of the ignore directives.
	ignored []string
	// toolchains holds the Go releases that its go and toolchain lines name.
	toolchains []string
}

// A Requirement says whether go.mod lists a module, and whether as indirect.
type Requirement int

const (
	Unrequired Requirement = iota
	RequiredIndirectly
	RequiredDirectly
)

// readModule returns a module with at least its folder, even with an error.
func readModule(dir, modFile string) (Module, error) {
	m := Module{Dir: dir, ModFile: modFile, Requires: map[string]Requirement{}}
	text, err := os.ReadFile(modFile)
	if err != nil {
		return m, err
	}
	file, err := modfile.Parse(modFile, text, KeepVersion)
	if err != nil {
		// The go command may know directives that this parser does not.
		file, err = modfile.ParseLax(modFile, text, KeepVersion)
	}
	if err != nil {
		return m, fmt.Errorf("%w; correct the file and run again", err)
	}
	if file.Module != nil {
		m.Path = file.Module.Mod.Path
	}
	for _, require := range file.Require {
		if m.Requires[require.Mod.Path] = RequiredDirectly; require.Indirect {
			m.Requires[require.Mod.Path] = RequiredIndirectly
		}
	}
	for _, ignore := range file.Ignore {
		m.ignored = append(m.ignored, ignore.Path)
	}
	m.toolchains = toolchainsOf(file.Go, file.Toolchain)
	m.replacements = absoluteReplacements(dir, file.Replace)
	return m, nil
}

func toolchainsOf(language *modfile.Go, toolchain *modfile.Toolchain) (names []string) {
	if language != nil {
		names = append(names, "go"+language.Version)
	}
	if toolchain != nil {
		names = append(names, toolchain.Name)
	}
	return names
}

// peekModule reads a module that may never be loaded. If it is, that reports a bad go.mod.
func peekModule(dir string) Module {
	m, _ := readModule(dir, filepath.Join(dir, "go.mod"))
	return m
}

// KeepVersion leaves it to the go command to judge a version in go.mod.
func KeepVersion(_, version string) (string, error) { return version, nil }

func absoluteReplacements(dir string, directives []*modfile.Replace) (replacements []modfile.Replace) {
	for _, directive := range directives {
		r := *directive
		if r.New.Version == "" {
			r.New.Path = Absolute(dir, r.New.Path)
		}
		replacements = append(replacements, r)
	}
	return replacements
}

// ReplacedFolders lists the physical folders that stand in for modules.
func ReplacedFolders(replacements []modfile.Replace) (dirs []string) {
	for _, r := range replacements {
		if r.New.Version == "" {
			dirs = append(dirs, physical(r.New.Path))
		}
	}
	return dirs
}

// ignores reports whether an ignore directive names a folder of the module: "./x" at its root, and "x" at any depth.
func (m Module) ignores(dir string) bool {
	return slices.ContainsFunc(m.ignored, func(pattern string) bool {
		rel, want := filepath.ToSlash(strings.TrimPrefix(dir, m.Dir)), path.Clean("/"+pattern)
		return rel == want || !strings.HasPrefix(pattern, "./") && strings.HasSuffix(rel, want)
	})
}
