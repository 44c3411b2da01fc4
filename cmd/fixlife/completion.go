package main

import (
	"embed"
	"errors"
	"fmt"
	"slices"
	"strings"
	"text/template"

	"github.com/urfave/cli/v2"

	"github.com/fixlife/fixlife/internal/report"
	"github.com/fixlife/fixlife/internal/rule"
	"github.com/fixlife/fixlife/internal/suggest"
	"github.com/fixlife/fixlife/rewrites"
)

// The scripts hold fixed lists of words and never call fixlife. urfave/cli's
// own script does call it, and after "--" that would run the command being typed.
//
//go:embed completion
var completionScripts embed.FS

var shells = []string{"bash", "fish", "zsh"}

// vocabulary is what the scripts' templates are filled with. Each list is separated by spaces.
type vocabulary struct {
	Commands, Rules, Formats, Shells string
	// Flags maps a command to its flags.
	Flags map[string]string
}

func printCompletion(c *cli.Context) error {
	if c.NArg() != 1 {
		return errors.New("completion takes the name of one shell: " + strings.Join(shells, ", "))
	}
	shell := c.Args().First()
	if !slices.Contains(shells, shell) {
		return fmt.Errorf("unknown shell %q; %s", shell, suggest.Hint(shell, shells))
	}
	words := vocabulary{
		Commands: strings.Join(commandNames(c.App.Commands), " "),
		Rules:    strings.Join(rule.Names(rewrites.All()), " "),
		Formats:  strings.Join(report.Formats(), " "),
		Shells:   strings.Join(shells, " "),
		Flags:    map[string]string{},
	}
	for _, command := range c.App.Commands {
		words.Flags[command.Name] = strings.Join(flagSpellings(command), " ")
	}
	script, err := template.ParseFS(completionScripts, "completion/"+shell+".tmpl")
	if err != nil {
		return err
	}
	return script.Execute(c.App.Writer, words)
}
