package golist

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/mod/modfile"

	"github.com/fixlife/fixlife/internal/load/layout"
	"github.com/fixlife/fixlife/internal/load/shortcut"
)

// A lister runs go list on a workspace in such a way that it writes nothing there.
type lister struct {
	Request

	// scratch is a temporary folder, made on first use.
	scratch string
	// listedWork is the go.work file that go list reads, or "".
	listedWork string
	// goSource is set when the workspace is a copy of Go's own source. It is the folder
	// that go list must take for GOROOT/src, and listedSource is the name under which it does.
	goSource, listedSource string

	// unavailable maps the path of each module that has a stand-in to the go command's complaint.
	unavailable map[string]string
	// overlaid maps paths to what go list reads instead, or to "" for those that it must not see. overlay is its file.
	overlaid map[string]string
	overlay  string
}

func newLister(request Request) (*lister, error) {
	l := &lister{
		Request: request, listedWork: request.WorkFile, unavailable: map[string]string{}, overlaid: map[string]string{},
	}
	if err := errors.Join(l.copyWorkFile(), l.findGoSource(), l.hideUnreadable()); err != nil {
		l.close()
		return nil, fmt.Errorf("cannot prepare for go list; make sure that the temporary folder is writable: %w", err)
	}
	return l, nil
}

func (l *lister) close() {
	if l.scratch != "" {
		_ = os.RemoveAll(l.scratch) // a leftover temporary folder harms nothing
	}
}

// scratchPath returns a name in the temporary folder, and makes the folders above it.
func (l *lister) scratchPath(name string) (path string, err error) {
	if l.scratch == "" {
		if l.scratch, err = os.MkdirTemp("", "fixlife-list"); err != nil {
			return "", err
		}
	}
	path = filepath.Join(l.scratch, name)
	return path, os.MkdirAll(filepath.Dir(path), 0o700)
}

func (l *lister) writeScratch(name string, text []byte) (path string, err error) {
	if path, err = l.scratchPath(name); err != nil {
		return "", err
	}
	return path, os.WriteFile(path, text, 0o600)
}

// hideUnreadable keeps go list away from the folders at which it would give up a pattern.
func (l *lister) hideUnreadable() error {
	if len(l.Unlistable) == 0 {
		return nil
	}
	for _, dir := range l.Unlistable {
		l.overlaid[l.toListed(dir)] = ""
	}
	return l.writeOverlay()
}

func (l *lister) writeOverlay() error {
	index, err := json.Marshal(map[string]map[string]string{"Replace": l.overlaid})
	if err != nil {
		return err
	}
	l.overlay, err = l.writeScratch("overlay.json", index)
	return err
}

// pattern returns the pattern for all of a module's packages. It is relative, as a folder above
// may have "..." in its name.
func (l *lister) pattern(m layout.Module) string {
	rel, err := filepath.Rel(l.Root, m.Dir)
	name := filepath.Base(rel)
	// The go command matches nothing under such a name, even when it starts the pattern.
	if err != nil || strings.Contains(rel, "...") || name == "testdata" ||
		layout.IsHidden(name) && name != "." && name != ".." {
		return m.Path + "/..."
	}
	return "./" + filepath.ToSlash(filepath.Join(rel, "..."))
}

// copyWorkFile points go list at a copy of go.work, because it adds to the go.work.sum
// beside that file even under -mod=readonly. It does not when there is a vendor folder.
func (l *lister) copyWorkFile() error {
	if l.WorkFile == "" || l.Vendored() {
		return nil
	}
	work, err := layout.ReadWorkFile(l.WorkFile)
	if err != nil {
		return err
	}
	var uses []*modfile.Use
	for _, m := range l.Modules {
		uses = append(uses, &modfile.Use{Path: m.Dir})
	}
	work.SetUse(uses)
	for _, r := range slices.Clone(work.Replace) {
		if r.New.Version == "" {
			err = errors.Join(err,
				work.AddReplace(r.Old.Path, r.Old.Version, layout.Absolute(filepath.Dir(l.WorkFile), r.New.Path), ""))
		}
	}
	work.Cleanup()
	sums, readErr := os.ReadFile(l.WorkFile + ".sum")
	if err != nil || readErr != nil && !errors.Is(readErr, fs.ErrNotExist) {
		return errors.Join(err, readErr)
	}
	if _, err := l.writeScratch("go.work.sum", sums); err != nil {
		return err
	}
	l.listedWork, err = l.writeScratch("go.work", modfile.Format(work.Syntax))
	return err
}

// findGoSource makes a copy of the std or cmd module the GOROOT. Otherwise
// its packages would import the installed library and not each other.
func (l *lister) findGoSource() (err error) {
	source := map[string]string{"std": l.Root, "cmd": filepath.Dir(l.Root)}[l.Modules[0].Path]
	if source == "" || !layout.Exists(filepath.Join(source, "runtime")) {
		return nil
	}
	if l.goSource, l.listedSource = source, source; filepath.Base(source) == "src" {
		return nil
	}
	if l.listedSource, err = l.scratchPath("src"); err != nil {
		return err
	}
	return os.Symlink(source, l.listedSource)
}

func (l *lister) toListed(path string) string { return layout.Rebase(path, l.goSource, l.listedSource) }
func (l *lister) fromListed(path string) string {
	return layout.Rebase(path, l.listedSource, l.goSource)
}

func (l *lister) environment() []string {
	env := append(goEnvironment(l.toListed(l.Root), l.listedWork), "GOGC="+cmp.Or(os.Getenv("GOGC"), "1000"))
	if shortcut.NoIndex.On() {
		// The go command's index covers whole modules. From cold, writing it costs three times the listing itself.
		env = append(env, "GODEBUG="+strings.TrimPrefix(os.Getenv("GODEBUG")+",goindex=0", ","))
	}
	if l.Env.Flag("modfile") != "" {
		// go/packages also runs go with modules off, which this flag makes fail. So flags passes it instead.
		env = append(env, "GOFLAGS="+l.Env["GOFLAGS"]+" -modfile=")
	}
	if l.goSource != "" {
		env = append(env, "GOROOT="+filepath.Dir(l.listedSource))
	}
	return env
}

func (l *lister) flags() []string {
	var flags []string
	if len(l.Tags) > 0 {
		flags = append(flags, "-tags="+strings.Join(l.Env.Tags(l.Tags), ","))
	}
	// Under -mod=mod, go list would edit go.mod.
	if l.Env.Flag("mod") == "mod" {
		mode := "readonly"
		if l.Vendored() {
			mode = "vendor"
		}
		flags = append(flags, "-mod="+mode)
	}
	if m := l.Modules[0]; m.ModFile != filepath.Join(m.Dir, "go.mod") {
		flags = append(flags, "-modfile="+m.ModFile)
	}
	if l.overlay != "" {
		flags = append(flags, "-overlay="+l.overlay)
	}
	return flags
}
