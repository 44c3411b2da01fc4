package load

import (
	"cmp"
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"

	"golang.org/x/mod/modfile"
)

// maxStandIns bounds the retries when nothing at all can be fetched.
const maxStandIns = 8

// unfetchable finds the module version that the go command says it cannot read.
var unfetchable = regexp.MustCompile(`([^\s@]+)@(v[^\s:/]+)(?:/go\.mod)?: `)

// unavailableModules lets go list carry on when it cannot fetch a module's
// go.mod, which otherwise stops it listing any package. An overlay replaces
// each such module with an empty one, so only its importers have errors.
type unavailableModules struct {
	target *Target
	dir    string
	flags  []string
	// causes maps the path of each replaced module to the go command's complaint.
	causes map[string]string
}

// standIn replaces the module that the complaint names, and reports whether another attempt is worthwhile.
func (u *unavailableModules) standIn(complaint string) bool {
	match := unfetchable.FindStringSubmatch(complaint)
	if match == nil || u.causes[match[1]] != "" || len(u.causes) == maxStandIns {
		return false
	}
	if u.causes == nil {
		dir, err := os.MkdirTemp("", "fixlife-modules")
		if err != nil {
			return false
		}
		u.dir, u.causes = dir, map[string]string{}
	}
	u.causes[match[1]] = complaint
	return u.writeOverlay() == nil
}

func (u *unavailableModules) writeOverlay() error {
	original := cmp.Or(u.target.workFile, filepath.Join(u.target.Root, "go.mod"))
	text, err := os.ReadFile(original)
	if err != nil {
		return err
	}
	for i, path := range slices.Sorted(maps.Keys(u.causes)) {
		empty := filepath.Join(u.dir, strconv.Itoa(i))
		if err := os.MkdirAll(empty, 0o700); err != nil {
			return err
		}
		if err := os.WriteFile(filepath.Join(empty, "go.mod"), []byte("module "+modfile.AutoQuote(path)+"\n"), 0o600); err != nil {
			return err
		}
		text = append(text, "\nreplace "+modfile.AutoQuote(path)+" => "+modfile.AutoQuote(empty)+"\n"...)
	}
	edited, overlay := filepath.Join(u.dir, "edited"), filepath.Join(u.dir, "overlay.json")
	index, err := json.Marshal(map[string]map[string]string{"Replace": {original: edited}})
	if err != nil {
		return err
	}
	if err := os.WriteFile(edited, text, 0o600); err != nil {
		return err
	}
	u.flags = []string{"-overlay=" + overlay}
	return os.WriteFile(overlay, index, 0o600)
}

// explain gives a package of a replaced module the real reason for its absence.
func (u *unavailableModules) explain(n *node) *node {
	for _, path := range slices.Sorted(maps.Keys(u.causes)) {
		if len(n.Files) == 0 && within(path, n.Path) {
			n.Errors = []string{u.causes[path]}
		}
	}
	return n
}

func (u *unavailableModules) cleanUp() {
	if u.dir != "" {
		_ = os.RemoveAll(u.dir) // a leftover temporary folder harms nothing
	}
}
