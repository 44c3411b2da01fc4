package main

import (
	"errors"
	"fmt"
	"io"
	"text/tabwriter"

	"github.com/urfave/cli/v2"

	"github.com/fixlife/fixlife/internal/engine"
	"github.com/fixlife/fixlife/internal/rule"
	"github.com/fixlife/fixlife/internal/suggest"
	"github.com/fixlife/fixlife/rewrites"
)

func findRule(name string) (*rule.Rule, error) {
	for _, r := range rewrites.All() {
		if r.Name == name {
			return r, nil
		}
	}
	return nil, fmt.Errorf("unknown rule %q; %s", name, suggest.Hint(name, rule.Names(rewrites.All())))
}

func listRules(w io.Writer) error {
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	for _, r := range rewrites.All() {
		if _, err := fmt.Fprintf(table, "%s\t%s\n", r.Name, r.Summary); err != nil {
			return err
		}
	}
	return table.Flush()
}

func explainRule(c *cli.Context) error {
	if c.NArg() != 1 {
		return errors.New(`explain takes the name of one rule; "fixlife rules" lists them`)
	}
	r, err := findRule(c.Args().First())
	if c.Args().First() == engine.DirectiveRule {
		r, err = engine.Directives, nil
	}
	if err != nil {
		return err
	}
	_, err = io.WriteString(c.App.Writer, r.Doc)
	return err
}

// withoutArgs makes a command that only prints.
func withoutArgs(write func(io.Writer) error) cli.ActionFunc {
	return func(c *cli.Context) error {
		if c.NArg() > 0 {
			return fmt.Errorf("%s takes no arguments, but got %q", c.Command.Name, c.Args().First())
		}
		return write(c.App.Writer)
	}
}
