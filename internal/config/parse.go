package config

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/fixlife/fixlife/internal/suggest"
)

// A parser fills in a Config, and says at which line a bad value is.
type parser struct {
	*Config

	knownRules []string
}

// A setting reads the value of one key.
type setting func(value *yaml.Node) error

// settings must stay in step with fixlife.schema.json and docs/configuration.md; a test compares them.
func (p *parser) settings() map[string]setting {
	return map[string]setting{
		"version":          p.scalar(checkVersion),
		"only":             p.list(&p.Only, commaSeparated, p.ruleName),
		"skip":             p.list(&p.Skip, commaSeparated, p.ruleName),
		"exclude":          p.list(&p.Exclude, globList, excludePattern),
		"exclude-by-rule":  p.excludeByRule,
		"baseline":         p.scalar(p.baseline),
		"tests":            p.scalar(boolean(&p.Tests)),
		"tags":             p.list(&p.Tags, commaSeparated, buildTag),
		"allow-api-change": p.scalar(boolean(&p.Options.AllowAPIChange)),
		"fallback":         p.scalar(fallback(&p.Options.RejectUntilCounting)),
		"retry-interval":   p.scalar(interval(&p.Options.RetryInterval)),
		"breaker-words":    p.list(&p.Options.BreakerWords, commaSeparated, breakerWord),
		"keep-not-found":   p.scalar(boolean(&p.Options.KeepNotFound)),
		"watch-functions":  p.list(&p.Options.WatchFunctions, commaSeparated, functionName),
		"cache-functions":  p.list(&p.Options.CacheFunctions, commaSeparated, functionName),
		"fatal-functions":  p.list(&p.Options.FatalFunctions, commaSeparated, functionName),
	}
}

func (p *parser) parse(text []byte) error {
	decoder := yaml.NewDecoder(bytes.NewReader(text))
	found := false
	for {
		var document yaml.Node
		switch err := decoder.Decode(&document); {
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return fmt.Errorf("%s is not valid YAML: %s%s", p.Path,
				strings.TrimPrefix(err.Error(), "yaml: "), syntaxHint(text))
		case len(document.Content) == 0 || isNull(document.Content[0]):
			continue
		case found:
			return p.errorAt(document.Content[0], `a second YAML document; remove the "---" above it`)
		}
		found = true
		if err := p.parseMapping(document.Content[0]); err != nil {
			return err
		}
	}
}

// syntaxHint names the usual causes, which the YAML library's own message does not.
func syntaxHint(text []byte) string {
	switch {
	case bytes.Contains(text, []byte("\u00a0")):
		return "; it has a no-break space, as text copied from a web page may, so type the spaces again"
	case bytes.Contains(text, []byte("```")):
		return "; remove the Markdown fence (```)"
	case bytes.Contains(text, []byte("\n\t")):
		return "; indent with spaces, not tabs"
	case bytes.Contains(text, []byte(" *")), bytes.Contains(text, []byte("[*")):
		return "; put a pattern that starts with * in quotes"
	}
	return ""
}

func (p *parser) parseMapping(mapping *yaml.Node) error {
	if mapping.Kind != yaml.MappingNode {
		return p.errorAt(mapping, `expected lines of the form "key: value", with a space after the colon`)
	}
	settings, lines := p.settings(), map[string]int{}
	for pair := range slices.Chunk(mapping.Content, 2) {
		key, value := pair[0], unalias(pair[1])
		set := settings[key.Value]
		switch {
		case set == nil && slices.Contains(p.knownRules, key.Value):
			return p.errorAt(key, "%s is a rule, not a key; to turn it off, write \"skip: [%[1]s]\"", key.Value)
		case set == nil:
			return p.errorAt(key, "unknown key %q; %s", key.Value,
				suggest.Hint(key.Value, slices.Sorted(maps.Keys(settings))))
		case lines[key.Value] != 0:
			return p.errorAt(key, "%s is already set on line %d; keep one of them", key.Value, lines[key.Value])
		}
		lines[key.Value] = key.Line
		if isNull(value) {
			continue
		}
		if err := set(value); err != nil {
			return err
		}
	}
	return nil
}

func (p *parser) scalar(set func(string) error) setting {
	return func(value *yaml.Node) error {
		if value.Kind != yaml.ScalarNode {
			return p.errorAt(value, "expected a single value here, not a list or a mapping")
		}
		if isCurly(value.Value) {
			return p.errorAt(value, "%s has curly quotes; use straight ones", value.Value)
		}
		if err := set(strings.TrimSpace(value.Value)); err != nil {
			return p.errorAt(value, "%v", err)
		}
		return nil
	}
}

// list reads a sequence. A single value stands for a sequence of one.
func (p *parser) list(into *[]string, split func(string) []string, convert func(string) (string, error)) setting {
	add := p.scalar(func(text string) error {
		for _, item := range split(text) {
			converted, err := convert(item)
			if err != nil {
				return err
			}
			*into = append(*into, converted)
		}
		return nil
	})
	return func(value *yaml.Node) error {
		switch value.Kind {
		case yaml.MappingNode:
			return p.errorAt(value, "expected a list here, such as [a, b]")
		case yaml.SequenceNode:
			for _, item := range value.Content {
				if err := add(unalias(item)); err != nil {
					return err
				}
			}
			return nil
		default:
			return add(value)
		}
	}
}

// excludeByRule reads a mapping from rules to their patterns.
func (p *parser) excludeByRule(mapping *yaml.Node) error {
	if mapping.Kind != yaml.MappingNode {
		return p.errorAt(mapping, `expected indented lines of the form "RULE: [path, path]" here`)
	}
	for pair := range slices.Chunk(mapping.Content, 2) {
		var rules, patterns []string
		if err := p.list(&rules, commaSeparated, p.ruleName)(pair[0]); err != nil {
			return err
		}
		if isNull(pair[1]) {
			continue
		}
		if err := p.list(&patterns, globList, excludePattern)(unalias(pair[1])); err != nil {
			return err
		}
		if p.ExcludeByRule == nil {
			p.ExcludeByRule = map[string][]string{}
		}
		for _, name := range rules {
			p.ExcludeByRule[name] = append(p.ExcludeByRule[name], patterns...)
		}
	}
	return nil
}

func (p *parser) baseline(name string) error {
	if strings.Contains(name, `\`) && !filepath.IsAbs(name) {
		return fmt.Errorf("%s has a backslash; write the path with forward slashes", name)
	}
	if p.Baseline = name; name != "" && !filepath.IsAbs(name) {
		p.Baseline = filepath.Join(filepath.Dir(p.Path), name)
	}
	return nil
}

func (p *parser) ruleName(name string) (string, error) {
	if !slices.Contains(p.knownRules, name) {
		return "", fmt.Errorf("unknown rule %q; %s", name, suggest.Hint(name, p.knownRules))
	}
	return name, nil
}

func (p *parser) errorAt(n *yaml.Node, format string, args ...any) error {
	return fmt.Errorf("%s:%d: %s", p.Path, n.Line, fmt.Sprintf(format, args...))
}

func isNull(n *yaml.Node) bool { return n.ShortTag() == "!!null" }

func isCurly(text string) bool {
	return strings.HasPrefix(text, "“") || strings.HasPrefix(text, "‘")
}

func unalias(n *yaml.Node) *yaml.Node {
	if n.Alias != nil {
		return n.Alias
	}
	return n
}
