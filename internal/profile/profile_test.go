package profile

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"runtime/pprof"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/fixlife/fixlife/internal/load/layout"
)

const dump = `goroutine 7 gp=0xc000007a40 m=nil [chan send, 3 minutes, locked to thread]:
example.com/app.(*T[...]).Run.func1({0x1, 0x2?}, ...)
	C:/app/run.go:12 +0x1d fp=0xc1 sp=0xc2 pc=0x3
...12 frames elided...
created by example.com/app.(*T[...]).Run in goroutine 1
	C:/app/run.go:10 +0x2b
`

func TestSpellingsOfADump(t *testing.T) {
	var records strings.Builder
	for line := range strings.Lines(dump) {
		record, _ := json.Marshal(map[string]string{"log": line, "stream": "stderr"})
		records.WriteString(string(record) + "\n")
	}
	wide, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(dump)
	const want = "[{1 [{example.com/app.(*T[...]).Run.func1 C:/app/run.go 12}] chan send {example.com/app.(*T[...]).Run C:/app/run.go 10}}]"
	for name, text := range map[string]string{
		"plain": dump, "JSON": records.String(), "UTF-16": wide, "with a mark": "\ufeff" + dump,
		"CRLF":        strings.ReplaceAll(dump, "\n", "\r\n"),
		"spaces":      strings.ReplaceAll(dump, "\t", "    "),
		"syslog":      strings.ReplaceAll("\n"+strings.ReplaceAll(dump, "\t", "#011"), "\n", "\nJan  2 03:04:05 host app[7]: "),
		"interleaved": strings.ReplaceAll(dump, "\n", "\nserving on port 80\n"),
		"cut short":   dump + "\ngoroutine 8 [select]:\nmain.ma",
	} {
		if p, err := Parse([]byte(text)); err != nil || fmt.Sprint(p.Stacks) != want {
			t.Errorf("%s: got %v, %v", name, p, err)
		}
	}
}

func TestWhatIsNoGoroutineProfile(t *testing.T) {
	var heap, threads bytes.Buffer
	if pprof.Lookup("heap").WriteTo(&heap, 0) != nil || pprof.Lookup("threadcreate").WriteTo(&threads, 1) != nil {
		t.Fatal("cannot take a profile")
	}
	for text, want := range map[string]string{
		"": "no goroutine stacks", "<html>": "no goroutine stacks", threads.String(): "goroutine",
		heap.String(): "a profile of inuse_space", heap.String()[:40]: "no whole pprof profile",
	} {
		if _, err := Parse([]byte(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestLocate(t *testing.T) {
	dir := t.TempDir()
	for name, text := range map[string]string{
		"go.mod":        "module example.com/app.v2\n",
		"run.go":        "package app\nfunc (t *T[K]) Run() {\n_ = func() {}\n_ = func() {\n_ = func() {}\n}\n}\nvar hook = func() {}\n",
		"cmd/a/main.go": "package main\nfunc main() { serve() }\nfunc serve() {}\n",
		"cmd/b/main.go": "package main\n\nfunc main() { serve() }\nfunc serve() {}\n",
	} {
		path := filepath.Join(dir, name)
		if os.MkdirAll(filepath.Dir(path), 0o700) != nil || os.WriteFile(path, []byte(text), 0o600) != nil {
			t.Fatal("cannot write " + name)
		}
	}
	targets, err := layout.Resolve(dir, nil)
	if err != nil {
		t.Fatal(err)
	}
	serving := Stack{Frames: []Frame{{"main.serve", "/build/cmd/b/main.go", 9}, {"main.main", "/build/cmd/b/main.go", 5}}}
	m, err := Locate(&Profile{Stacks: []Stack{serving}}, targets)
	if err != nil {
		t.Fatal(err)
	}
	const app = "example.com/app%2ev2."
	for frame, want := range map[Frame]int{
		{"main.serve", "/build/cmd/b/main.go", 9}:           4,
		{app + "(*T[...]).Run", "moved.go", 90}:             2,
		{app + "(*T[...]).Run-range1", "run.go", 90}:        2,
		{app + "(*T[...]).Run.func1", "run.go", 5}:          3,
		{app + "(*T[...]).Run.func2.1", "run.go", 90}:       5,
		{"main.serve.(*T[...]).Run.func7", "x/run.go", 3}:   3,
		{app + "init.func1", "run.go", 8}:                   8,
		{app + "(*T[...]).Run.gowrap1", "run.go", 3}:        0,
		{"example.com/other.(*T[...]).Run", "x/run.go", 3}:  0,
		{"main.serve.Until.func1", "library/backoff.go", 3}: 0,
	} {
		got := 0
		if fn := m.code.locate(frame); fn != nil {
			got = fn.Line
		}
		if got != want {
			t.Errorf("%v: got the function at line %d, want %d", frame, got, want)
		}
	}
	foreign := Stack{Frames: []Frame{{"net/http.ListenAndServe", "server.go", 9}, {"main.main", "/build/other/main.go", 2}}}
	if _, err := Locate(&Profile{Stacks: []Stack{foreign}}, targets); err == nil {
		t.Error("another program's main was taken for this one's")
	}
}
