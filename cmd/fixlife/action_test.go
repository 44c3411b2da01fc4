package main

import (
	"errors"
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
			If, Uses, Run string
			Env           map[string]string
		}
	}
}

// runAction runs the steps of action.yml as GitHub's runner does. jobGo, if set, is a folder at the start of PATH.
func runAction(t *testing.T, workspace, temp, jobGo string, inputs map[string]string) (log string, err error) {
	t.Helper()
	var a action
	if err := yaml.Unmarshal([]byte(readDoc(t, "action.yml")), &a); err != nil {
		t.Fatal(err)
	}
	values := map[string]string{}
	for name, input := range a.Inputs {
		values["inputs."+name] = input.Default
	}
	for name, value := range inputs {
		values["inputs."+name] = value
	}
	outputs, path := filepath.Join(t.TempDir(), "outputs"), strings.TrimPrefix(jobGo+":"+os.Getenv("PATH"), ":")
	for _, step := range a.Runs.Steps {
		condition, always := strings.CutPrefix(step.If, "always() && ")
		if err != nil && !always || condition != "" && values[condition] == "" {
			continue
		}
		if strings.HasPrefix(step.Uses, "actions/setup-go@") {
			path = os.Getenv("PATH")
			continue
		}
		cmd := exec.CommandContext(t.Context(), "bash", "--noprofile", "--norc", "-eo", "pipefail", "-c", step.Run)
		cmd.Dir = workspace
		cmd.Env = append(os.Environ(), "PATH="+path, "GITHUB_ACTION_PATH="+checkoutDir(t), "RUNNER_TEMP="+temp,
			"GITHUB_OUTPUT="+outputs, "GITHUB_PATH="+filepath.Join(temp, "path"), "FIXLIFE_CACHE="+filepath.Join(temp, "cache"))
		for name, expression := range step.Env {
			cmd.Env = append(cmd.Env, name+"="+values[strings.Trim(expression, "${} ")])
		}
		out, stepErr := cmd.CombinedOutput()
		log, err = log+string(out), errors.Join(err, stepErr)
		written, _ := os.ReadFile(outputs)
		for line := range strings.Lines(string(written)) {
			name, value, _ := strings.Cut(strings.TrimSpace(line), "=")
			values["steps.job.outputs."+name] = value
		}
	}
	return log, err
}

func TestAction(t *testing.T) {
	if testing.Short() || runtime.GOOS == "windows" {
		t.Skip("builds fixlife, and needs bash")
	}
	workspace, temp := t.TempDir(), t.TempDir()
	if err := unpackProject(checkoutDir(t), workspace); err != nil {
		t.Fatal(err)
	}

	log, err := runAction(t, workspace, temp, "", nil)
	if err == nil || !strings.Contains(log, "::warning file=poll/poll.go,line=15,") {
		t.Errorf("with no inputs: got %v and:\n%s", err, log)
	}

	log, err = runAction(t, workspace, temp, "", map[string]string{"args": "--exit-zero\n./gate", "format": "sarif", "output": "a report.sarif"})
	sarif, _ := os.ReadFile(filepath.Join(workspace, "a report.sarif"))
	if err != nil || !strings.Contains(string(sarif), `"gate/gate.go"`) || strings.Contains(string(sarif), `"poll/poll.go"`) {
		t.Errorf("with an output file: got %v and:\n%s%s", err, log, sarif)
	}

	if log, _ = runAction(t, workspace, temp, "", map[string]string{"args": "$(pwd)"}); !strings.Contains(log, "$(pwd): no such file") {
		t.Errorf("the shell expanded an input:\n%s", log)
	}

	// Before 1.21, the go command knows nothing of toolchains, and cannot build fixlife.
	oldGo := t.TempDir()
	const script = "#!/bin/sh\ncase $* in 'env GOROOT') echo /old ;; 'env '*) echo ;; *) exit 1 ;; esac\n"
	if err := os.WriteFile(filepath.Join(oldGo, "go"), []byte(script), 0o700); err != nil {
		t.Fatal(err)
	}
	log, _ = runAction(t, workspace, temp, oldGo, nil)
	if restored, _ := os.ReadFile(filepath.Join(temp, "path")); !strings.Contains(log, "::warning file=") || string(restored) != "/old/bin\n" {
		t.Errorf("with an old Go: PATH gains %q, after:\n%s", restored, log)
	}
}
