package profile

import (
	"net/url"
	"regexp"
	"strconv"
	"strings"
)

// A symbol is a function's name in a binary, taken apart: "example.com/app/pkg.(*T).Run.func1.2".
type symbol struct {
	pkg string
	// names holds the dotted parts up to the last that is no literal's number. Where the function that makes a
	// literal was inlined, its callers come first.
	names []string
	// literals counts from 1, at each depth, which function literal it is.
	literals []int
	// wrapper marks the compiler's own code for a go or defer statement or a method value.
	wrapper bool
}

var (
	symbolNoise   = regexp.MustCompile(`\[.*\]|[(*)]|-range\d+`)
	literalNumber = regexp.MustCompile(`^(?:func)?(\d+)$`)
	wrapperName   = regexp.MustCompile(`(\.(gowrap|deferwrap)\d+|-fm)$`)
)

func parseSymbol(name string) symbol {
	name = symbolNoise.ReplaceAllString(name, "")
	slash := strings.LastIndex(name, "/") + 1
	element, rest, _ := strings.Cut(name[slash:], ".")
	// The linker escapes a dot in the path's last element.
	pkg, _ := url.PathUnescape(name[:slash] + element)
	s := symbol{
		pkg: strings.TrimSuffix(pkg, "_test"), names: strings.Split(rest, "."), wrapper: wrapperName.MatchString(name),
	}
	for len(s.names) > 1 {
		number := literalNumber.FindStringSubmatch(s.names[len(s.names)-1])
		if number == nil {
			break
		}
		n, _ := strconv.Atoi(number[1])
		s.names, s.literals = s.names[:len(s.names)-1], append([]int{n}, s.literals...)
	}
	return s
}

// String spells the symbol's declaration as index.Name does.
func (s symbol) String() string { return s.pkg + "." + strings.Join(s.names, ".") }

func (s symbol) name() string { return s.names[len(s.names)-1] }

// isInitialiser reports whether a literal belongs to an init function or to a package's variable.
func (s symbol) isInitialiser() bool { return s.names[0] == "init" || s.names[0] == "glob" }
