package main

import (
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/fixlife/fixlife/internal/config"
	"github.com/fixlife/fixlife/internal/report"
)

func (p process) newApp() *cli.App {
	app := &cli.App{
		Name:      "fixlife",
		HelpName:  "fixlife",
		Usage:     "find and fix lifecycle bugs in Kubernetes controllers and other Go daemons",
		UsageText: "fixlife COMMAND [flags] [packages or files]",
		Description: "Start with \"fixlife apply --dry-run\", which prints the fixes as a diff and writes nothing.\n" +
			"Exit codes: 0 clean or fixed, 1 findings or a diff, 2 failure.",
		Commands: []*cli.Command{
			p.applyCommand(),
			p.checkCommand(),
			p.lspCommand(),
			{Name: "rules", Usage: "list the rules", UsageText: "fixlife rules", Action: withoutArgs(listRules)},
			{Name: "explain", Usage: "print a rule's manual page", UsageText: "fixlife explain RULE", Action: explainRule},
			{Name: "completion", Usage: "print a completion script for a shell", UsageText: "fixlife completion bash|fish|zsh", Action: printCompletion},
			{Name: "version", Usage: "print the version", UsageText: "fixlife version", Action: withoutArgs(printVersion)},
		},
		Action: func(c *cli.Context) error {
			cli.HelpPrinter(p.stderr, cli.AppHelpTemplate, c.App)
			return exitError(exitFailure)
		},
		Writer:          p.stdout,
		ErrWriter:       p.stderr,
		HideHelpCommand: true,
		// The defaults call os.Exit, and print usage errors on stdout.
		ExitErrHandler: func(*cli.Context, error) {},
		OnUsageError:   returnUsageError,
	}
	for _, command := range app.Commands {
		command.HideHelpCommand = true
		command.OnUsageError = returnUsageError
	}
	return app
}

func returnUsageError(_ *cli.Context, err error, _ bool) error { return err }

func (p process) applyCommand() *cli.Command {
	o := &options{}
	return &cli.Command{
		Name:      "apply",
		Usage:     "rewrite the bugs that can be fixed safely, and list the rest",
		UsageText: "fixlife apply [flags] [packages, files or FILE:LINE]   (default ./...)",
		Flags: append([]cli.Flag{
			switchFlag("dry-run", &o.dryRun, "print the fixes as a unified diff and write nothing"),
			switchFlag("interactive", &o.interactive, "show each fix and ask whether to take it"),
		}, o.sharedFlags()...),
		Action: func(c *cli.Context) error {
			o.mode = report.Apply
			if o.dryRun {
				o.mode = report.DryRun
			}
			return p.analyse(c.Context, o, c.Args().Slice())
		},
	}
}

func (p process) checkCommand() *cli.Command {
	o := &options{mode: report.Check}
	return &cli.Command{
		Name:      "check",
		Usage:     "list the bugs and change no code",
		UsageText: "fixlife check [flags] [packages, files or FILE:LINE]   (default ./...)",
		Flags: append(o.sharedFlags(),
			pathFlag("write-baseline", &o.writeBaseline, "accept every current finding by recording it in `FILE`")),
		Action: func(c *cli.Context) error { return p.analyse(c.Context, o, c.Args().Slice()) },
	}
}

// options holds the flags of apply and check.
type options struct {
	mode report.Mode

	dir, config, format, profile        string
	baseline, writeBaseline, newFromRev string
	only, skip, tags                    cli.StringSlice
	outputs                             outputs

	dryRun, interactive, pruneBaseline bool
	allowAPIChange, allowErrors        bool
	exitZero, verbose, noCache         bool
}

func (o *options) sharedFlags() []cli.Flag {
	return []cli.Flag{
		pathFlag("C", &o.dir, "run as if started in `DIR`"),
		pathFlag("config", &o.config, "read `FILE` instead of the nearest "+config.FileName),
		&cli.StringSliceFlag{Name: "only", Destination: &o.only, Usage: "run only these comma-separated `RULES`"},
		&cli.StringSliceFlag{Name: "skip", Destination: &o.skip, Usage: "leave out these comma-separated `RULES`"},
		&cli.StringSliceFlag{Name: "tags", Destination: &o.tags, Usage: "comma-separated build `TAGS`"},
		&cli.StringFlag{Name: "format", Destination: &o.format, Value: report.Text, Usage: "output `FORMAT`: " +
			strings.Join(report.Formats(), ", ")},
		&cli.GenericFlag{
			Name: "output", Value: &o.outputs,
			Usage: "also write a format to a file, given as `FORMAT=FILE`; may be repeated",
		},
		pathFlag("profile", &o.profile,
			"keep to the findings behind the goroutine profile or dump in `FILE`, or - for stdin"),
		pathFlag("baseline", &o.baseline, "leave out the findings recorded in `FILE`"),
		switchFlag("prune-baseline", &o.pruneBaseline, "drop the baseline's entries that match nothing"),
		&cli.StringFlag{
			Name: "new-from-rev", Destination: &o.newFromRev,
			Usage: "leave out findings on lines unchanged since the git revision `REV`",
		},
		switchFlag("allow-api-change", &o.allowAPIChange,
			"let fixes add a context parameter to functions that other modules can import"),
		switchFlag("allow-errors", &o.allowErrors, "fix packages that have type errors, where the fix adds none"),
		switchFlag("exit-zero", &o.exitZero, "exit 0 instead of 1; a failure still exits 2"),
		switchFlag("verbose", &o.verbose, "also say why suspicious code is safe, and which files the build left out"),
		switchFlag("no-cache", &o.noCache, "neither read nor write the cache"),
	}
}

func pathFlag(name string, value *string, usage string) cli.Flag {
	return &cli.StringFlag{Name: name, Destination: value, Usage: usage, TakesFile: true}
}

func switchFlag(name string, value *bool, usage string) cli.Flag {
	return &cli.BoolFlag{Name: name, Destination: value, Usage: usage, DisableDefaultText: true}
}
