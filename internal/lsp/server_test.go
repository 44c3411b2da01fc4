package lsp

import (
	"errors"
	"strings"
	"testing"

	"go.lsp.dev/protocol"

	"github.com/fixlife/fixlife/internal/engine"
)

const (
	goMod = "module example.com/app\n\ngo 1.26\n"
	clean = "package app\n"
	buggy = `package app

import (
	"context"
	"net/url"
	"time"
)

var _ url.URL

func First(ctx context.Context, ready func() bool) error {
	for !ready() {
		/*😀*/ time.Sleep(time.Minute)
	}
	return nil
}

func Second(ctx context.Context, ready func() bool) error {
	for !ready() {
		time.Sleep(time.Hour)
	}
	return nil
}
`
)

func TestTyping(t *testing.T) {
	t.Parallel()
	e := startEditor(t, everyRule, map[string]string{"go.mod": goMod, "a.go": clean, "b/go.mod": goMod, "b/b.go": buggy})
	e.open("a.go", clean)
	e.next("a.go", 0)

	// The buffer imports what no file on disk does.
	e.edit(buggy)
	found := e.next("a.go", 2)[0]
	if want := (protocol.Position{Line: 12, Character: 9}); found.Range.Start != want || found.Code != protocol.String("sleep-context") {
		t.Errorf("got %+v", found)
	}

	// Text that does not parse gets no news, and no actions.
	e.edit(buggy + "func (")
	if actions := e.actions(found.Range); len(actions) > 0 {
		t.Errorf("got %+v", actions)
	}
	e.open("b/b.go", buggy)
	e.next("b/b.go", 2)

	e.edit(strings.Replace(buggy, "time.Sleep(time.Hour)", "<-ctx.Done()", 1))
	e.next("a.go", 1)
	e.must(e.server.DidClose(t.Context(), &protocol.DidCloseTextDocumentParams{TextDocument: e.id("a.go")}))
	e.next("a.go", 0)

	e.must(errors.Join(e.server.Shutdown(t.Context()), e.server.Exit(t.Context()), <-e.ended))
}

func TestActions(t *testing.T) {
	t.Parallel()
	text := strings.ReplaceAll(buggy, "\n", "\r\n")
	e := startEditor(t, everyRule, map[string]string{"go.mod": goMod, "a.go": clean})
	e.open("a.go", text)
	second := e.next("a.go", 2)[1].Range
	actions := e.actions(second)
	if len(actions) != 3 {
		t.Fatalf("got %+v", actions)
	}
	// The fix, the directive, and the fix for all.
	for i, want := range []struct{ sleeps, directives int }{{1, 0}, {2, 1}, {0, 0}} {
		got := e.applied(actions[i], "a.go", text)
		if strings.Count(got, "time.Sleep") != want.sleeps || strings.Count(got, "//fixlife:ignore sleep-context") != want.directives ||
			strings.Count(got, "\r\n") != strings.Count(got, "\n") {
			t.Errorf("%s gives\n%q", actions[i].Title, got)
		}
	}
	if away := e.actions(protocol.Range{}); len(away) > 0 {
		t.Errorf("away from a finding, got %+v", away)
	}
	if all := e.actions(protocol.Range{}, protocol.CodeActionKindSourceFixAll); len(all) != 1 || *all[0].Kind != fixAll {
		t.Errorf("asking for a fix for all, got %+v", all)
	}
	e.edit(e.applied(actions[1], "a.go", text))
	e.next("a.go", 1)
}

func TestChangesOnDisk(t *testing.T) {
	t.Parallel()
	text := strings.Replace(buggy, "time.Sleep(time.Hour)", "rest()", 1)
	resting := "package app\n\nimport \"time\"\n\nfunc rest() { _ = time.Hour }\n"
	e := startEditor(t, everyRule, map[string]string{"go.mod": goMod, "a.go": text, "b.go": resting})
	e.open("a.go", text)
	first := e.next("a.go", 1)[0].Range

	// Nobody tells the server that the package no longer builds, so it must look before it offers a fix.
	e.save("b.go", strings.Replace(resting, "rest()", "renamed()", 1))
	if actions := e.actions(first); len(actions) != 1 || !strings.HasPrefix(actions[0].Title, "Ignore") {
		t.Errorf("got %+v", actions)
	}
	e.save("c.go", "package app\n\nfunc rest() {}\n")
	if actions := e.actions(first); len(actions) != 3 {
		t.Errorf("got %+v", actions)
	}
}

func TestBadSettingsAreShownOnce(t *testing.T) {
	t.Parallel()
	e := startEditor(t, func(string) (engine.Request, error) { return engine.Request{}, errors.New("bad config") },
		map[string]string{"go.mod": goMod, "a.go": buggy})
	e.open("a.go", buggy)
	e.next("a.go", 0)
	e.edit(buggy + "\n")
	e.next("a.go", 0)
	if len(e.shown) != 1 || <-e.shown != "fixlife: bad config" {
		t.Error("the error was not shown exactly once")
	}
	if e.must(e.server.Exit(t.Context())); !errors.Is(<-e.ended, ErrNoShutdown) {
		t.Error("an exit with no shutdown must fail")
	}
}

func TestTextEdits(t *testing.T) {
	texts := []string{"", "a", "a\n", "a\n😀", "a\r\nb\r\n", "b\na\nc", "\n\n"}
	for _, before := range texts {
		for _, after := range texts {
			if got := withEdits(before, textEdits([]byte(before), []byte(after))); got != after {
				t.Errorf("from %q to %q, got %q", before, after, got)
			}
		}
	}
}
