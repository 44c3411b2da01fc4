package main

import (
	"fmt"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/fixlife/fixlife/internal/suggest"
)

// arrange rewrites a command line as "COMMAND FLAGS -- ARGUMENTS".
//
// urfave/cli stops reading flags at the first argument, and lets a flag swallow
// the next one as its value. Left to it, "apply ./... --dry-run" and
// "apply --tags --dry-run" would both write files.
func arrange(commands []*cli.Command, args []string) ([]string, error) {
	flags, words, err := split(commands, args)
	if err != nil {
		return nil, err
	}
	if len(words) > 0 && words[0] == "help" {
		flags, words = []string{"--help"}, words[1:]
	}
	if len(words) == 0 && len(flags) == 1 && flagName(flags[0]) == "version" {
		return []string{"version"}, nil
	}
	wantsHelp := slices.ContainsFunc(flags, func(flag string) bool {
		return flagName(flag) == "help" || flagName(flag) == "h"
	})
	if len(words) == 0 {
		switch {
		case wantsHelp:
			return []string{"--help"}, nil
		case len(flags) == 0:
			return nil, nil
		case findAnyFlag(commands, flagName(flags[0])) == nil:
			return nil, fmt.Errorf("unknown flag %s; see \"fixlife --help\"", spell(flagName(flags[0])))
		default:
			return nil, fmt.Errorf("%s needs a command, such as apply or check", spell(flagName(flags[0])))
		}
	}

	i := slices.IndexFunc(commands, func(c *cli.Command) bool { return c.Name == words[0] })
	if i < 0 {
		return nil, fmt.Errorf("unknown command %q; %s", words[0], suggest.Hint(words[0], commandNames(commands)))
	}
	if wantsHelp {
		return []string{words[0], "--help"}, nil
	}
	for _, flag := range flags {
		switch name := flagName(flag); {
		case findFlag(commands[i], name) == nil:
			return nil, unknownFlagError(commands, commands[i], name)
		// An unset shell variable must not widen what "apply --only $RULE" rewrites. No tags are harmless.
		case strings.TrimLeft(flag, "-") == name+"=" && name != "tags":
			return nil, fmt.Errorf("%s has an empty value; give it one, or leave the flag out", spell(name))
		}
	}
	return slices.Concat(words[:1], flags, []string{"--"}, words[1:]), nil
}

// split separates flags, each joined to its value, from the other words.
func split(commands []*cli.Command, args []string) (flags, words []string, err error) {
	for i := 0; i < len(args); i++ {
		arg := args[i]
		flag := findAnyFlag(commands, flagName(arg))
		switch {
		case arg == "--":
			return flags, append(words, args[i+1:]...), nil
		// pre-commit passes file names with no "--" before them, and no flag ends in ".go".
		case !isFlag(arg), flag == nil && strings.HasSuffix(arg, ".go"):
			words = append(words, arg)
		case flag == nil || !takesValue(flag) || strings.Contains(arg, "="):
			flags = append(flags, arg)
		case i+1 == len(args) || isFlag(args[i+1]):
			return nil, nil, fmt.Errorf("%s needs a value; if the value starts with a dash, write %[1]s=VALUE", arg)
		default:
			i++
			flags = append(flags, arg+"="+args[i])
		}
	}
	return flags, words, nil
}

func unknownFlagError(commands []*cli.Command, command *cli.Command, name string) error {
	for _, other := range commands {
		if findFlag(other, name) != nil {
			return fmt.Errorf("%s is a flag of \"fixlife %s\", not of \"fixlife %s\"",
				spell(name), other.Name, command.Name)
		}
	}
	return fmt.Errorf("unknown flag %s; %s", spell(name), suggest.Hint(name, flagSpellings(command)))
}

func isFlag(arg string) bool { return len(arg) > 1 && arg[0] == '-' }

func flagName(arg string) string {
	name, _, _ := strings.Cut(strings.TrimLeft(arg, "-"), "=")
	return name
}

// spell returns a flag's name with its customary dashes.
func spell(name string) string {
	if len(name) == 1 {
		return "-" + name
	}
	return "--" + name
}

func takesValue(flag cli.Flag) bool {
	_, isSwitch := flag.(*cli.BoolFlag)
	return !isSwitch
}

func findFlag(command *cli.Command, name string) cli.Flag {
	for _, flag := range command.Flags {
		if slices.Contains(flag.Names(), name) {
			return flag
		}
	}
	return nil
}

func findAnyFlag(commands []*cli.Command, name string) cli.Flag {
	for _, command := range commands {
		if flag := findFlag(command, name); flag != nil {
			return flag
		}
	}
	return nil
}

func commandNames(commands []*cli.Command) []string {
	names := make([]string, len(commands))
	for i, command := range commands {
		names[i] = command.Name
	}
	return names
}

func flagSpellings(command *cli.Command) []string {
	var spellings []string
	for _, flag := range command.Flags {
		if name := flag.Names()[0]; name != "help" {
			spellings = append(spellings, spell(name))
		}
	}
	return append(spellings, "--help")
}
