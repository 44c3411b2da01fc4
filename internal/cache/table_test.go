package cache

import (
	"bytes"
	"io"
	"maps"
	"testing"
)

func TestTableComesBackWhole(t *testing.T) {
	c, want := Open(t.TempDir()), Table{"": []byte("no name"), "empty": {}, "long": bytes.Repeat([]byte{0xff}, 100_000)}
	if got := GetTable(c, keyOf("table")); got == nil || len(got) > 0 {
		t.Errorf("a missing table is %v", got)
	}
	PutTable(c, keyOf("table"), want)
	if got := GetTable(c, keyOf("table")); !maps.EqualFunc(got, want, bytes.Equal) {
		t.Errorf("got %d rows that differ", len(got))
	}
}

func TestEntryThatIsNoTableIsEmpty(t *testing.T) {
	c := Open(t.TempDir())
	for _, body := range []string{"\x01a", "\x01a\x01b\x09c", "\xff"} {
		c.write(keyOf("table"), func(w io.Writer) error {
			_, err := io.WriteString(w, body)
			return err
		})
		if got := GetTable(c, keyOf("table")); len(got) > 0 {
			t.Errorf("%q gave %q", body, got)
		}
	}
}
