package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"
)

type action struct {
	Inputs map[string]struct{ Default string }
	Runs   struct {
		Steps []struct {
			Run string
			Env map[string]string
		}
	}
}

// runAction runs the steps of action.yml as GitHub's runner does, until one fails.
func runAction(t *testing.T, workspace, temp string, inputs map[string]string) (log string, err error) {
	t.Helper()
	var a action
	if err := yaml.Unmarshal([]byte(readDoc(t, "action.yml")), &a); err != nil {
		t.Fatal(err)
	}
	values := map[string]string{}
	for name, input := range a.Inputs {
		values["${{ inputs."+name+" }}"] = input.Default
	}
	for name, value := range inputs {
		values["${{ inputs."+name+" }}"] = value
	}
	for _, step := range a.Runs.Steps {
		cmd := exec.CommandContext(t.Context(), "bash", "--noprofile", "--norc", "-eo", "pipefail", "-c", step.Run)
		cmd.Dir = workspace
		cmd.Env = append(os.Environ(), "GITHUB_ACTION_PATH="+checkoutDir(t), "RUNNER_TEMP="+temp, "FIXLIFE_CACHE="+filepath.Join(temp, "cache"))
		for name, expression := range step.Env {
			cmd.Env = append(cmd.Env, name+"="+values[expression])
		}
		out, err := cmd.CombinedOutput()
		if log += string(out); err != nil {
			return log, err
		}
	}
	return log, nil
}

func TestAction(t *testing.T) {
	if testing.Short() || runtime.GOOS == "windows" {
		t.Skip("builds fixlife, and needs bash")
	}
	workspace, temp := t.TempDir(), t.TempDir()
	if err := unpackProject(checkoutDir(t), workspace); err != nil {
		t.Fatal(err)
	}

	log, err := runAction(t, workspace, temp, nil)
	if err == nil || !strings.Contains(log, "::warning file=poll/poll.go,line=15,") {
		t.Errorf("with no inputs: got %v and:\n%s", err, log)
	}

	log, err = runAction(t, workspace, temp, map[string]string{"args": "--exit-zero\n./gate", "format": "sarif", "output": "a report.sarif"})
	sarif, _ := os.ReadFile(filepath.Join(workspace, "a report.sarif"))
	if err != nil || !strings.Contains(string(sarif), `"gate/gate.go"`) || strings.Contains(string(sarif), `"poll/poll.go"`) {
		t.Errorf("with an output file: got %v and:\n%s%s", err, log, sarif)
	}

	if log, _ = runAction(t, workspace, temp, map[string]string{"args": "$(pwd)"}); !strings.Contains(log, "$(pwd): no such file") {
		t.Errorf("the shell expanded an input:\n%s", log)
	}
}
