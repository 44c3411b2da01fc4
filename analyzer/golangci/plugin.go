// Package golangci registers fixlife as a golangci-lint v2 module plugin when it is imported.
package golangci

import (
	"fmt"

	"github.com/golangci/plugin-module-register/register"
	"golang.org/x/tools/go/analysis"

	"github.com/fixlife/fixlife/analyzer"
)

func init() { register.Plugin("fixlife", newPlugin) }

type plugin struct{}

func newPlugin(settings any) (register.LinterPlugin, error) {
	if _, err := register.DecodeSettings[struct{}](settings); err != nil {
		return nil, fmt.Errorf("fixlife takes its settings from .fixlife.yaml, so move them there: %w", err)
	}
	return plugin{}, nil
}

func (plugin) BuildAnalyzers() ([]*analysis.Analyzer, error) { return analyzer.All(), nil }

func (plugin) GetLoadMode() string { return register.LoadModeTypesInfo }
