package ruletest

import (
	"os/exec"
	"slices"
	"strings"
	"testing"
)

// exposesBug reports whether a test must fail until the fix is made.
func exposesBug(test string) bool { return strings.HasPrefix(test, "TestFixed") }

func (p fixturePackage) exposesBug() bool { return slices.ContainsFunc(p.tests, exposesBug) }

// run gives the test a process of its own, since a bug may exit, crash or leak.
func (p fixturePackage) run(t *testing.T, binary, test string) ([]byte, error) {
	cmd := exec.CommandContext(t.Context(), binary, "-test.timeout=30s", "-test.run=^"+test+"$")
	cmd.Dir = p.dir
	cmd.Env = append(cmd.Environ(), "GORACE=atexit_sleep_ms=0")
	return cmd.CombinedOutput()
}

// checkBehaviour runs each package's tests in the binaries that were built of it before and after the fix.
func checkBehaviour(t *testing.T, packages []fixturePackage, before, after map[string]string) {
	for _, p := range packages {
		if len(p.tests) > 0 && before[p.name] == "" && after[p.name] == "" {
			t.Errorf("%s has tests, but no binary was built of them", p.name)
			continue
		}
		for _, test := range p.tests {
			t.Run(p.name+"/"+test, func(t *testing.T) {
				t.Parallel()
				if binary, ok := before[p.name]; ok {
					switch out, err := p.run(t, binary, test); {
					case err == nil && exposesBug(test):
						t.Error("passes on the original code, so it does not expose the bug")
					case err != nil && !exposesBug(test):
						t.Errorf("fails on the original code: %v\n%s", err, out)
					}
				}
				if binary, ok := after[p.name]; ok {
					if out, err := p.run(t, binary, test); err != nil {
						t.Errorf("fails on the rewritten code: %v\n%s", err, out)
					}
				}
			})
		}
	}
}
