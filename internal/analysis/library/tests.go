package library

import (
	"go/types"
	"regexp"
	"slices"

	"github.com/fixlife/fixlife/internal/analysis/index"
)

var (
	testPackageName = regexp.MustCompile(`^(test(s|ing|utils?|helpers?|lib|env|support|kit)?|e2e|fakes?|mocks?|` +
		`\w+(testing|test|testutils?))$`)
	testFolder = regexp.MustCompile(`/.+/(tests?|e2e([-_]?tests?)?)/`)
	// forTests matches NewForTest, NewTestServer and the methods of a testServer, but not TestConnection or RunLoadTest.
	forTests = regexp.MustCompile(`ForTest(s|ing)?($|[^a-z])|^[nN]ewTest(ing)?[A-Z]|^[tT]est(ing)?[A-Z]\w*_`)
	// endsInTest matches the words that only look like the name of a package such as httptest.
	endsInTest = regexp.MustCompile(`(latest|contest|attest|protest|speedtest|loadtest|backtest|selftest|abtest|smoketest)$`)
)

// IsTestSupportPackage reports whether a package, or a folder above it, is named as one that exists for tests.
func IsTestSupportPackage(pkg *types.Package) bool {
	return testPackageName.MatchString(pkg.Name()) && !endsInTest.MatchString(pkg.Name()) ||
		testFolder.MatchString(pkg.Path())
}

// IsTestSupport reports whether a function, or the type whose method it is, is named as one that exists for tests.
func IsTestSupport(fn *types.Func) bool {
	name := fn.Name()
	if recv := fn.Signature().Recv(); recv != nil && index.Named(recv.Type()) != nil {
		name = index.Named(recv.Type()).Obj().Name() + "_" + name
	}
	return hasWord(name, "mock", "mocked", "fake", "stub") || forTests.MatchString(name)
}

// TakesTest reports whether a function takes a *testing.T or its like, which only a test has to give.
func TakesTest(sig *types.Signature) bool {
	return index.Some(sig.Params().Variables(), func(v *types.Var) bool {
		return slices.Contains([]string{"testing.T", "testing.B", "testing.F", "testing.M", "testing.TB"},
			index.TypeName(v.Type()))
	})
}
