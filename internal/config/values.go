package config

import (
	"errors"
	"fmt"
	"go/token"
	"path"
	"regexp"
	"strings"
	"time"
	"unicode"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/fixlife/fixlife/internal/analysis/index"
)

// configVersion changes only when a key changes its meaning.
const configVersion = "1"

var (
	tagSyntax = regexp.MustCompile(`^[\pL\pN_.]+$`)
	// receiverPunctuation is what "(*pkg.T).M" and "pkg.(*T).M" have that "pkg.T.M" lacks.
	receiverPunctuation = strings.NewReplacer("(", "", ")", "", "*", "")
)

// globList splits text at the commas that are not part of a glob, as those of "{a,b}" are.
func globList(text string) (patterns []string) {
	depth, start := 0, 0
	for i, r := range text {
		switch {
		case r == '{' || r == '[':
			depth++
		case r == '}' || r == ']':
			depth--
		case r == ',' && depth == 0:
			patterns, start = append(patterns, strings.TrimSpace(text[start:i])), i+1
		}
	}
	if start > 0 && start == len(text) {
		return patterns
	}
	return append(patterns, strings.TrimSpace(text[start:]))
}

func commaSeparated(text string) []string {
	return strings.FieldsFunc(text, func(r rune) bool { return r == ',' || unicode.IsSpace(r) })
}

func checkVersion(text string) error {
	if text != configVersion {
		return fmt.Errorf("version %q is unknown: this fixlife reads version %s; correct it, or upgrade fixlife",
			text, configVersion)
	}
	return nil
}

func boolean(into *bool) func(string) error {
	return func(text string) error {
		switch strings.ToLower(text) {
		case "true", "yes", "on":
			*into = true
		case "false", "no", "off":
			*into = false
		default:
			return fmt.Errorf("%q is neither true nor false", text)
		}
		return nil
	}
}

func fallback(reject *bool) func(string) error {
	return func(text string) error {
		if text != "allow" && text != "reject" {
			return fmt.Errorf("fallback is either allow or reject, not %q", text)
		}
		*reject = text == "reject"
		return nil
	}
}

func interval(into *time.Duration) func(string) error {
	return func(text string) error {
		duration, err := time.ParseDuration(text)
		if err != nil || duration <= 0 {
			return fmt.Errorf("%q is not a positive duration with a unit, such as 2s or 500ms", text)
		}
		*into = duration
		return nil
	}
}

func buildTag(tag string) (string, error) {
	if !tagSyntax.MatchString(tag) {
		return "", fmt.Errorf("%q is not a build tag: a tag has only letters, digits, dots and underscores", tag)
	}
	return tag, nil
}

func breakerWord(word string) (string, error) {
	if !token.IsIdentifier(word) || !strings.ContainsFunc(word, unicode.IsLetter) {
		return "", fmt.Errorf("%q is not a word or a name, such as shedder or AdmissionValve", word)
	}
	return word, nil
}

// excludePattern turns a pattern in the manner of .gitignore into one for doublestar.
func excludePattern(text string) (string, error) {
	switch {
	case text == "":
		return "", errors.New("an empty pattern; remove it")
	case strings.Contains(text, `\`):
		return "",
			fmt.Errorf("%s has a backslash; patterns are globs with forward slashes, such as pkg/**/mock_*.go", text)
	case strings.HasPrefix(text, "!"):
		return "", fmt.Errorf("%s is negated, which exclude does not support; list what to leave out instead", text)
	case strings.HasPrefix(text, "^"), strings.HasSuffix(text, "$"):
		return "", fmt.Errorf("%s looks like a regular expression; patterns are globs, such as pkg/**/mock_*.go", text)
	case !doublestar.ValidatePattern(text):
		return "", fmt.Errorf("%s is not a valid glob; close its [ or {", text)
	}
	anchored := strings.Contains(strings.TrimSuffix(text, "/"), "/")
	switch pattern := path.Clean("./" + strings.TrimSuffix(text, "/...")); {
	case pattern == ".":
		return "**", nil
	case anchored:
		return pattern, nil
	default:
		return "**/" + pattern, nil
	}
}

// functionName returns a function's or method's name in the form of index.Name.
func functionName(text string) (string, error) {
	name := receiverPunctuation.Replace(text)
	slash := strings.LastIndex(name, "/") + 1
	element, member, _ := strings.Cut(name[slash:], ".")
	if element == "" || !token.IsIdentifier(member[strings.LastIndex(member, ".")+1:]) {
		return "",
			fmt.Errorf("%q is not a function's full name, such as example.com/app/log.Die or example.com/app/store.Client.Watch",
				text)
	}
	return index.Unversioned(name[:slash]+element) + "." + member, nil
}
