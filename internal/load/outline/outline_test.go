package outline_test

import (
	"reflect"
	"slices"
	"testing"

	"github.com/fixlife/fixlife/internal/load/outline"
)

func sample() *outline.Outline {
	return outline.New([][]byte{
		[]byte("package p\nimport \"io\"\ntype Store interface{ Open() handle }\ntype handle struct{ io.Reader }\n"),
		[]byte("package p\nimport \"os\"\nfunc Exit(os.Signal) {}\nfunc unused(os.File) {}\n"),
	}, false, func(path string) string { return path })
}

func TestSourceHoldsWhatANameLeadsTo(t *testing.T) {
	o := sample()
	store, _ := o.Exported("Store")
	groups := append(slices.Clone(o.Uses(store)), store)
	const want = "package p\nimport  \"io\"\ntype Store interface{ Open() handle }\ntype handle struct{ io.Reader }\n"
	if got := o.Source("p", 2, groups); string(got[0]) != want || len(got[1]) > 0 {
		t.Errorf("got %q", got)
	}
	if got := o.Borrowed(o.AllExported()); !reflect.DeepEqual(got, map[string][]string{"os": {"Signal"}}) {
		t.Errorf("the exported names borrow %v", got)
	}
	if got := o.Interfaces("Open"); !slices.Equal(got, []string{"Store"}) || o.Interfaces("Close") != nil {
		t.Errorf("the interfaces with Open are %v", got)
	}
}

func TestEncodingKeepsEveryTable(t *testing.T) {
	o := sample()
	o.First = o.AllExported()
	data, err := o.AppendBinary(nil)
	if err != nil {
		t.Fatal(err)
	}
	decoded := new(outline.Outline)
	if err := decoded.UnmarshalBinary(data); err != nil || !reflect.DeepEqual(decoded, o) {
		t.Errorf("got %+v, %v; want %+v", decoded, err, o)
	}
	if decoded.UnmarshalBinary(data[:20]) == nil {
		t.Error("a table that is cut short was accepted")
	}
}
