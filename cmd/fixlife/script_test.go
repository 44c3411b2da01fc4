package main

import (
	"encoding/json"
	"errors"
	"flag"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
	"golang.org/x/tools/txtar"
)

var update = flag.Bool("update", false, "rewrite the scripts' golden files")

func TestMain(m *testing.M) { testscript.Main(m, map[string]func(){"fixlife": main}) }

// TestScripts runs testdata/script. Beside testscript's own commands, scripts have:
//
//	status N PROGRAM ARG...   run a program, which must exit with N
//	project [DIR]             unpack shared/project.txtar
//	snapshot                  remember every file under the current folder
//	unchanged                 fail if one was added, removed or altered since
//	json                      fail unless stdout is one JSON value
//	[need:PROGRAM]            false if PROGRAM is missing, but in CI an error
//
// $CHECKOUT is the top of this repository.
func TestScripts(t *testing.T) {
	checkout, goEnv, home := checkoutDir(t), readGoEnv(t), newHome(t)
	testscript.Run(t, testscript.Params{
		Dir:                 filepath.Join(checkout, "testdata", "script"),
		UpdateScripts:       *update,
		RequireExplicitExec: true,
		RequireUniqueNames:  true,
		Condition:           need,
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"status": status, "project": project, "snapshot": snapshot, "unchanged": unchanged, "json": validJSON,
		},
		Setup: func(env *testscript.Env) error {
			for name, value := range goEnv {
				env.Setenv(name, value)
			}
			env.Setenv("HOME", home)
			env.Setenv("FIXLIFE_CACHE", filepath.Join(t.TempDir(), "cache"))
			env.Setenv("CHECKOUT", checkout)
			env.Setenv("GIT_CONFIG_NOSYSTEM", "1")
			env.Values[snapshotKey{}] = map[string]string{}
			return nil
		},
	})
}

// newHome makes a home folder that holds none of the user's settings.
func newHome(t *testing.T) string {
	home := t.TempDir()
	gitConfig := "[user]\nname = Test\nemail = test@example.com\n[init]\ndefaultBranch = main\n"
	// With telemetry on, the go command leaves a child behind that goes on writing here.
	telemetryOff := exec.CommandContext(t.Context(), "go", "telemetry", "off")
	telemetryOff.Env = []string{"HOME=" + home, "AppData=" + home}
	if err := errors.Join(telemetryOff.Run(), os.WriteFile(filepath.Join(home, ".gitconfig"), []byte(gitConfig), 0o600)); err != nil {
		t.Fatal(err)
	}
	return home
}

func checkoutDir(t *testing.T) string {
	dir, err := filepath.Abs(filepath.Join("..", ".."))
	if err != nil {
		t.Fatal(err)
	}
	return dir
}

// readGoEnv lets scripts share the user's modules and build cache.
func readGoEnv(t *testing.T) (env map[string]string) {
	out, err := exec.CommandContext(t.Context(), "go", "env", "-json", "GOCACHE", "GOMODCACHE", "GOPROXY", "GOSUMDB", "GONOSUMDB", "GOTOOLCHAIN").Output()
	if err == nil {
		err = json.Unmarshal(out, &env)
	}
	if err != nil {
		t.Fatal(err)
	}
	return env
}

func need(condition string) (bool, error) {
	program, ok := strings.CutPrefix(condition, "need:")
	if !ok {
		return false, errors.New("unknown condition")
	}
	_, err := exec.LookPath(program)
	if os.Getenv("CI") != "" {
		return true, err
	}
	return err == nil, nil
}

func status(ts *testscript.TestScript, negated bool, args []string) {
	if negated || len(args) < 2 {
		ts.Fatalf("usage: status N PROGRAM ARG...")
	}
	code, err := 0, ts.Exec(args[1], args[2:]...)
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		code, err = exit.ExitCode(), nil
	}
	ts.Check(err)
	if strconv.Itoa(code) != args[0] {
		ts.Fatalf("exit status %d, want %s", code, args[0])
	}
}

func project(ts *testscript.TestScript, _ bool, args []string) {
	ts.Check(unpackProject(ts.Getenv("CHECKOUT"), ts.MkAbs(filepath.Join(args...))))
}

func unpackProject(checkout, dir string) error {
	archive, err := txtar.ParseFile(filepath.Join(checkout, "testdata", "script", "shared", "project.txtar"))
	if err != nil {
		return err
	}
	files, err := txtar.FS(archive)
	if err != nil {
		return err
	}
	return os.CopyFS(dir, files)
}

type snapshotKey struct{}

func snapshot(ts *testscript.TestScript, _ bool, _ []string) {
	files := ts.Value(snapshotKey{}).(map[string]string)
	clear(files)
	maps.Copy(files, readTree(ts))
}

func unchanged(ts *testscript.TestScript, _ bool, _ []string) {
	before, after := ts.Value(snapshotKey{}).(map[string]string), readTree(ts)
	for path, text := range after {
		if old, existed := before[path]; !existed || old != text {
			ts.Fatalf("%s was written", path)
		}
	}
	if len(after) != len(before) {
		ts.Fatalf("a file was removed")
	}
}

func readTree(ts *testscript.TestScript) map[string]string {
	files := map[string]string{}
	ts.Check(filepath.WalkDir(ts.MkAbs("."), func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.Name() == ".git" || entry.Name() == ".tmp":
			return filepath.SkipDir
		case entry.Type().IsRegular():
			files[path] = ts.ReadFile(path)
		}
		return nil
	}))
	return files
}

func validJSON(ts *testscript.TestScript, _ bool, _ []string) {
	if !json.Valid([]byte(ts.ReadFile("stdout"))) {
		ts.Fatalf("stdout is not one JSON value")
	}
}
