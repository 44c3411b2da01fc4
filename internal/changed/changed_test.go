package changed

import (
	"reflect"
	"testing"
)

func TestAddedLines(t *testing.T) {
	diff := `diff --git a/a b.go b/a b.go
--- a/a b.go	
+++ b/a b.go	
@@ -1,0 +2,2 @@ func f() {
+++ b/looks-like-a-header.go
+x
@@ -8,3 +10,3 @@
 context, which GIT_DIFF_OPTS can force

-old
+new
\ No newline at end of file
diff --git "a/\303\274.go" "b/\303\274.go"
--- /dev/null
+++ "b/\303\274.go"
@@ -0,0 +1 @@
+package p
diff --git a/gone.go b/gone.go
--- a/gone.go
+++ /dev/null
@@ -1 +0,0 @@
-package p
`
	want := map[string][]int{"a b.go": {2, 3, 12}, "ü.go": {1}}
	if got := addedLines(diff); !reflect.DeepEqual(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestTouches(t *testing.T) {
	lines := Lines{"edited.go": {5, 9}, "same.go": nil}
	for _, test := range []struct {
		path        string
		first, last int
		want        bool
	}{
		{"edited.go", 5, 5, true},
		{"edited.go", 6, 8, false},
		{"edited.go", 6, 9, true},
		{"edited.go", 10, 20, false},
		{"same.go", 1, 99, false},
		{"untracked.go", 1, 1, true},
	} {
		if got := lines.Touches(test.path, test.first, test.last); got != test.want {
			t.Errorf("Touches(%s, %d, %d) = %v", test.path, test.first, test.last, got)
		}
	}
}
