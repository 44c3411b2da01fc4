package layout

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// FindUpward returns the nearest folder at or above dir that holds the named file, or "".
func FindUpward(dir, name string) string {
	for {
		if info, err := os.Stat(filepath.Join(dir, name)); err == nil && !info.IsDir() {
			return dir
		}
		parent := filepath.Dir(dir)
		if parent == dir {
			return ""
		}
		dir = parent
	}
}

// Within reports whether path is dir or lies below it.
func Within(dir, path string) bool {
	rest, ok := strings.CutPrefix(path, dir)
	return ok && dir != "" && (rest == "" || os.IsPathSeparator(rest[0]) || os.IsPathSeparator(dir[len(dir)-1]))
}

// Absolute resolves a path against dir.
func Absolute(dir, path string) string {
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(dir, path)
}

// physical resolves the symbolic links in a path, if it exists.
func physical(path string) string {
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		return resolved
	}
	return path
}

func Exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// IsHidden reports whether the go command passes over a file or folder of this name.
func IsHidden(name string) bool { return strings.HasPrefix(name, ".") || strings.HasPrefix(name, "_") }

func IsGoFile(name string) bool { return strings.HasSuffix(name, ".go") && !IsHidden(name) }

func IsTestFile(path string) bool { return strings.HasSuffix(path, "_test.go") }

// otherSourceExtensions are those of the files, beside Go's, whose presence can make go list fault a package.
var otherSourceExtensions = strings.Fields(".c .cc .cpp .cxx .f .F .f90 .for .m .s .S .sx .swig .swigcxx")

func IsOtherSource(name string) bool {
	return slices.Contains(otherSourceExtensions, filepath.Ext(name)) && !IsHidden(name)
}

// Rebase moves a path from one folder to another, if it lies in the first.
func Rebase(path, from, to string) string {
	if from == "" || !Within(from, path) {
		return path
	}
	return to + path[len(from):]
}
