package lsp

import (
	"context"
	"net"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"go.lsp.dev/jsonrpc2"
	"go.lsp.dev/protocol"
	"go.lsp.dev/uri"

	"github.com/fixlife/fixlife/internal/engine"
	"github.com/fixlife/fixlife/internal/rule"
	"github.com/fixlife/fixlife/rewrites"
)

// An editor is a client with a server of its own, over a folder of files.
type editor struct {
	protocol.UnimplementedClient

	t         *testing.T
	dir       string
	server    protocol.Server
	version   int32
	published chan *protocol.PublishDiagnosticsParams
	shown     chan string
	ended     chan error
}

func everyRule(string) (engine.Request, error) {
	return engine.Request{Rules: rewrites.All(), KnownRules: rule.Names(rewrites.All()), Options: rule.DefaultOptions()}, nil
}

func startEditor(t *testing.T, settings func(string) (engine.Request, error), files map[string]string) *editor {
	t.Helper()
	e := &editor{
		t: t, dir: t.TempDir(), ended: make(chan error, 1),
		published: make(chan *protocol.PublishDiagnosticsParams, 100), shown: make(chan string, 100),
	}
	for name, text := range files {
		e.save(name, text)
	}
	ours, theirs := net.Pipe()
	go func() { e.ended <- Serve(t.Context(), theirs, theirs, Options{Settings: settings}) }()
	t.Cleanup(func() { _ = ours.Close() })
	conn := jsonrpc2.NewConn(jsonrpc2.NewStream(ours), jsonrpc2.WithCodec(codec{}))
	conn.Go(t.Context(), protocol.ClientHandler(e, jsonrpc2.MethodNotFoundHandler))
	e.server = protocol.ServerDispatcher(conn)
	_, err := e.server.Initialize(t.Context(), &protocol.InitializeParams{})
	e.must(err)
	return e
}

func (e *editor) PublishDiagnostics(_ context.Context, params *protocol.PublishDiagnosticsParams) error {
	e.published <- params
	return nil
}

func (e *editor) ShowMessage(_ context.Context, params *protocol.ShowMessageParams) error {
	e.shown <- params.Message
	return nil
}

func (e *editor) must(err error) {
	e.t.Helper()
	if err != nil {
		e.t.Fatal(err)
	}
}

func (e *editor) id(name string) protocol.TextDocumentIdentifier {
	return protocol.TextDocumentIdentifier{URI: uri.File(filepath.Join(e.dir, name))}
}

func (e *editor) save(name, text string) {
	e.must(os.MkdirAll(filepath.Dir(filepath.Join(e.dir, name)), 0o700))
	e.must(os.WriteFile(filepath.Join(e.dir, name), []byte(text), 0o600))
}

func (e *editor) open(name, text string) {
	e.version++
	e.must(e.server.DidOpen(e.t.Context(), &protocol.DidOpenTextDocumentParams{
		TextDocument: protocol.TextDocumentItem{URI: e.id(name).URI, LanguageID: "go", Version: e.version, Text: text},
	}))
}

// edit replaces the text of a.go.
func (e *editor) edit(text string) {
	e.version++
	e.must(e.server.DidChange(e.t.Context(), &protocol.DidChangeTextDocumentParams{
		TextDocument:   protocol.VersionedTextDocumentIdentifier{TextDocumentIdentifier: e.id("a.go"), Version: e.version},
		ContentChanges: []protocol.TextDocumentContentChangeEvent{&protocol.TextDocumentContentChangeWholeDocument{Text: text}},
	}))
}

// next returns the next diagnostics, which must be for the file, and as many as given.
func (e *editor) next(name string, count int) []protocol.Diagnostic {
	e.t.Helper()
	params := <-e.published
	if params.URI != e.id(name).URI || len(params.Diagnostics) != count {
		e.t.Fatalf("got %+v, want %d for %s", params, count, name)
	}
	return params.Diagnostics
}

// actions asks what can be done at a place in a.go.
func (e *editor) actions(at protocol.Range, only ...protocol.CodeActionKind) (actions []*protocol.CodeAction) {
	e.t.Helper()
	answers, err := e.server.CodeAction(e.t.Context(), &protocol.CodeActionParams{
		TextDocument: e.id("a.go"), Range: at, Context: protocol.CodeActionContext{Only: only},
	})
	e.must(err)
	for _, answer := range answers {
		actions = append(actions, answer.(*protocol.CodeAction))
	}
	return actions
}

func (e *editor) applied(action *protocol.CodeAction, name, text string) string {
	return withEdits(text, action.Edit.Changes[e.id(name).URI])
}

func withEdits(text string, edits []protocol.TextEdit) string {
	for _, edit := range slices.Backward(edits) {
		text = text[:offsetOf([]byte(text), edit.Range.Start)] + edit.NewText + text[offsetOf([]byte(text), edit.Range.End):]
	}
	return text
}
