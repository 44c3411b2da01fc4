package golist

import (
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/mod/modfile"

	"github.com/fixlife/fixlife/internal/load/layout"
)

// maxStandIns bounds the retries when nothing at all can be fetched.
const maxStandIns = 8

// unfetchable finds the module version that the go command says it cannot read.
var unfetchable = regexp.MustCompile(`([^\s@]+)@v[^\s:/]+(?:/go\.mod)?: `)

// standIn lets go list carry on when it cannot fetch a module's go.mod, which otherwise stops it
// listing any package. An overlay replaces the module that the complaint names with an empty one,
// so only its importers have errors. It reports whether another attempt is worthwhile.
func (l *lister) standIn(complaint string) bool {
	match := unfetchable.FindStringSubmatch(complaint)
	if match == nil || len(l.unavailable) == maxStandIns {
		return false
	}
	path := match[1]
	for _, r := range l.Replacements() {
		if r.New.Path == match[1] {
			path = r.Old.Path
		}
	}
	if l.unavailable[path] != "" {
		return false
	}
	l.unavailable[path] = complaint
	return l.writeStandIns() == nil
}

// A replacer is a parsed go.mod or go.work file.
type replacer interface {
	AddReplace(oldPath, oldVersion, newPath, newVersion string) error
	Cleanup()
}

func (l *lister) openReplacer() (name string, file replacer, syntax *modfile.FileSyntax, err error) {
	if l.listedWork != "" {
		work, err := layout.ReadWorkFile(l.listedWork)
		if err != nil {
			return "", nil, nil, err
		}
		return l.listedWork, work, work.Syntax, nil
	}
	name = l.Modules[0].ModFile
	text, err := os.ReadFile(name)
	if err != nil {
		return "", nil, nil, err
	}
	mod, err := modfile.Parse(name, text, layout.KeepVersion)
	if err != nil {
		return "", nil, nil, err
	}
	return name, mod, mod.Syntax, nil
}

func (l *lister) writeStandIns() error {
	original, file, syntax, err := l.openReplacer()
	if err != nil {
		return err
	}
	for i, path := range slices.Sorted(maps.Keys(l.unavailable)) {
		empty, err := l.writeScratch(filepath.Join(strconv.Itoa(i), "go.mod"),
			[]byte("module "+modfile.AutoQuote(path)+"\n"))
		if err != nil {
			return err
		}
		if err := file.AddReplace(path, "", filepath.Dir(empty), ""); err != nil {
			return err
		}
	}
	file.Cleanup()
	if l.overlaid[original], err = l.writeScratch("edited", modfile.Format(syntax)); err != nil {
		return err
	}
	return l.writeOverlay()
}

// whyUnavailable returns the real reason for the absence of a package of a replaced module, or "".
func (l *lister) whyUnavailable(importPath string) (cause string) {
	for _, path := range slices.Sorted(maps.Keys(l.unavailable)) {
		if strings.HasPrefix(importPath+"/", path+"/") {
			cause = l.unavailable[path]
		}
	}
	return cause
}
