package layout

import (
	"fmt"
	"os"
	"path/filepath"

	"golang.org/x/mod/modfile"
)

// findWorkFile returns the go.work file that the go command would use in dir, or "".
func findWorkFile(dir string) string {
	switch setting := os.Getenv("GOWORK"); setting {
	case "off":
		return ""
	case "", "auto":
		if root := FindUpward(dir, "go.work"); root != "" {
			return filepath.Join(root, "go.work")
		}
		return ""
	default:
		return setting
	}
}

// ReadWorkFile parses a go.work file.
func ReadWorkFile(name string) (*modfile.WorkFile, error) {
	text, err := os.ReadFile(name)
	if err != nil {
		return nil, err
	}
	work, err := modfile.ParseWork(name, text, nil)
	if err != nil {
		return nil, fmt.Errorf("%w; correct the file, or set GOWORK=off", err)
	}
	return work, nil
}

// usedModules returns a go.work file, and the physical folders of its modules.
func usedModules(workFile string) (work *modfile.WorkFile, dirs []string, err error) {
	if work, err = ReadWorkFile(workFile); err != nil {
		return nil, nil, err
	}
	for _, use := range work.Use {
		dir, err := filepath.EvalSymlinks(Absolute(filepath.Dir(workFile), use.Path))
		if err != nil {
			return nil, nil, fmt.Errorf("%s uses a module that is not there: %w", workFile, err)
		}
		dirs = append(dirs, dir)
	}
	return work, dirs, nil
}
