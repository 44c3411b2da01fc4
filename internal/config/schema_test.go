package config

import (
	"encoding/json"
	"maps"
	"os"
	"regexp"
	"slices"
	"testing"

	"github.com/fixlife/fixlife/internal/rule"
	"github.com/fixlife/fixlife/rewrites"
)

func readFile(t *testing.T, path string) []byte {
	t.Helper()
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return text
}

func configKeys() []string { return slices.Sorted(maps.Keys((&parser{Config: Default()}).settings())) }

func TestSchemaMatchesTheParser(t *testing.T) {
	var schema struct {
		Properties map[string]struct {
			Default json.RawMessage
			Enum    []string
		}
		Definitions struct {
			Rules struct{ Items struct{ Enum []string } }
		}
	}
	if err := json.Unmarshal(readFile(t, "../../fixlife.schema.json"), &schema); err != nil {
		t.Fatal(err)
	}
	if got := slices.Sorted(maps.Keys(schema.Properties)); !slices.Equal(got, configKeys()) {
		t.Errorf("the schema has the keys %v, and the parser %v", got, configKeys())
	}
	if got, want := schema.Definitions.Rules.Items.Enum, rule.Names(rewrites.All()); !slices.Equal(got, want) {
		t.Errorf("the schema has the rules %v, and the registry %v", got, want)
	}
	for key, property := range schema.Properties {
		expectConfig(t, key+": "+string(property.Default), *Default())
		for _, value := range property.Enum {
			if _, err := load(t, key+": "+value); err != nil {
				t.Error(err)
			}
		}
	}
}

func TestManualMatchesTheParser(t *testing.T) {
	manual := readFile(t, "../../docs/configuration.md")
	for _, key := range configKeys() {
		if !regexp.MustCompile("(?m)^\\| `" + key + "` ").Match(manual) {
			t.Errorf("docs/configuration.md has no row for %s", key)
		}
	}
	for _, example := range regexp.MustCompile("(?s)```yaml\n(.*?)```").FindAllSubmatch(manual, -1) {
		p := parser{Config: Default(), knownRules: rule.Names(rewrites.All())}
		if err := p.parse(example[1]); err != nil {
			t.Errorf("an example in docs/configuration.md: %v", err)
		}
	}
}
