package golangci

import (
	"strings"
	"testing"

	"github.com/golangci/plugin-module-register/register"
	"golang.org/x/tools/go/analysis"

	"github.com/fixlife/fixlife/rewrites"
)

func TestPlugin(t *testing.T) {
	build, err := register.GetPlugin("fixlife")
	if err != nil {
		t.Fatal(err)
	}
	if _, err := build(map[string]any{"skip": "nil-map"}); err == nil || !strings.Contains(err.Error(), ".fixlife.yaml") {
		t.Errorf("settings that would be ignored: got error %v", err)
	}
	built, err := build(nil)
	if err != nil {
		t.Fatal(err)
	}
	analyzers, err := built.BuildAnalyzers()
	if err != nil || len(analyzers) != len(rewrites.All()) {
		t.Fatalf("got %d analyzers, %v", len(analyzers), err)
	}
	if err := analysis.Validate(analyzers); err != nil {
		t.Error(err)
	}
}
