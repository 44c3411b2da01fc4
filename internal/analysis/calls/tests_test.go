package calls_test

import (
	"testing"

	"github.com/fixlife/fixlife/internal/analysis/analysistest"
)

func TestOnlyTestsRun(t *testing.T) {
	const fake = `package lib
type doer interface{ Do() }
type fakeDoer struct{}
var _ doer = fakeDoer{}
func (fakeDoer) Do() { /*1*/ print() }
`
	for code, want := range map[string]bool{
		"package lib\nfunc NewForTest() { /*1*/ print() }":                                              true,
		"package lib\nfunc MockedStore() { go func() { /*1*/ print() }() }":                             true,
		"package lib\nfunc New() { /*1*/ print() }":                                                     false,
		"package lib\nfunc TestLatestConnection() { /*1*/ print() }":                                    false,
		"package lib\nfunc TestConnection() { /*1*/ print() }\nfunc Dial() { TestConnection() }":        false,
		"package lib\nfunc Setup(t testing.TB) { fill(1) }\nfunc fill(int) { /*1*/ fill(2) }":           true,
		"package lib\nfunc Setup(t testing.TB) { fill() }\nfunc fill() { /*1*/ print() }\nvar F = fill": false,
		"package lib\nfunc unused() { /*1*/ unused() }":                                                 false,
		"package storetest\nfunc New() { /*1*/ print() }":                                               true,
		"package latest\nfunc New() { /*1*/ print() }":                                                  false,
		"func main() { /*1*/ print() }":                                                                 false,
		"func newFake() { /*1*/ print() }\nfunc init() { newFake() }":                                   false,
		fake + "func NewFake() doer { return fakeDoer{} }":                                              true,
		fake + "func New() doer { return fakeDoer{} }":                                                  false,
	} {
		if c := analysistest.Load(t, code); c.OnlyTestsRun(c.At("1")) != want {
			t.Errorf("%s: want %t", code, want)
		}
	}
}
