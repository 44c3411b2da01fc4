package main

import (
	"errors"
	"fmt"
	"path/filepath"

	"github.com/urfave/cli/v2"

	"github.com/fixlife/fixlife/internal/config"
	"github.com/fixlife/fixlife/internal/engine"
	"github.com/fixlife/fixlife/internal/lsp"
)

const lspName = "lsp"

func (p process) lspCommand() *cli.Command {
	return &cli.Command{
		Name:      lspName,
		Usage:     "serve findings and fixes to an editor, on stdin and stdout",
		UsageText: "fixlife lsp",
		Flags:     []cli.Flag{switchFlag("stdio", new(bool), "has no effect; some editors pass it")},
		Action: func(c *cli.Context) error {
			if c.NArg() > 0 {
				return fmt.Errorf("lsp takes no arguments, but got %q", c.Args().First())
			}
			err := lsp.Serve(c.Context, p.stdin, p.stdout,
				lsp.Options{Version: currentVersion(), Settings: p.editorRequest})
			if errors.Is(err, lsp.ErrNoShutdown) {
				p.warn(err.Error())
				return exitError(1) // as the protocol asks
			}
			return err
		},
	}
}

// editorRequest is the request of a run with no flags in the file's folder.
func (p process) editorRequest(path string) (engine.Request, error) {
	settings, err := loadConfig(filepath.Dir(path), "")
	if err != nil {
		return engine.Request{}, err
	}
	request := configuredRequest(settings)
	start, _ := filepath.Abs(p.dir)
	if request.CacheDir = p.cacheDir(start); settings.Baseline == "" {
		return request, nil
	}
	accepted, err := config.ReadBaseline(settings.Baseline)
	request.Keep = func(f engine.Finding) bool { return !accepted.Take(siteOf(f)) }
	return request, err
}
