package ruletest

import "testing"

func TestSharedHelpers(t *testing.T) {
	if testing.Short() {
		t.Skip("compiles client-go")
	}
	for _, group := range Group(Load(t, "testdata/*.txtar")) {
		packages := packagesOf(Unpack(t, group), group)
		checkBehaviour(t, packages, nil, compile(t, packages))
	}
}
