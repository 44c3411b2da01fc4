// Package lsp is a language server that shows fixlife's findings as diagnostics, and its fixes as code actions.
package lsp

import (
	"context"
	"errors"
	"io"
	"sync"

	"go.lsp.dev/jsonrpc2"
	"go.lsp.dev/protocol"
	"go.lsp.dev/uri"

	"github.com/fixlife/fixlife/internal/engine"
)

// ErrNoShutdown is the end of a client that left without asking for a shutdown first.
var ErrNoShutdown = errors.New("the editor left without a shutdown")

// Options are what a server takes from the command around it.
type Options struct {
	Version string
	// Settings returns the request for a file, from its config and baseline as they are now.
	Settings func(path string) (engine.Request, error)
}

type server struct {
	protocol.UnimplementedServer
	Options

	client protocol.Client
	// capabilities and root are set before any document is opened.
	capabilities protocol.WorkspaceClientCapabilities
	root         string

	// working is held while the session is in use.
	working sync.Mutex
	session *engine.Session
	// told holds the errors that the user has been shown, under working.
	told map[string]bool

	// wake tells the analysis that there is news, and exited that the client has said exit.
	wake, exited chan struct{}

	mu        sync.Mutex
	documents map[uri.URI]*document
	// edits counts opens and changes, so that the latest document is analysed first.
	edits int
	// diskChanged says that files must be read again.
	diskChanged, shutDown bool
	// interrupt cancels the analysis that is under way.
	interrupt context.CancelFunc
}

// Serve talks to one client until it exits, or ctx ends.
func Serve(ctx context.Context, in io.Reader, out io.Writer, options Options) error {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	conn := jsonrpc2.NewConn(jsonrpc2.NewStream(pipes{io.NopCloser(in), out}), jsonrpc2.WithCodec(codec{}))
	s := &server{
		Options: options, client: protocol.ClientDispatcher(conn),
		session: engine.NewSession(ctx), told: map[string]bool{},
		wake: make(chan struct{}, 1), exited: make(chan struct{}, 1),
		documents: map[uri.URI]*document{}, interrupt: func() {},
	}
	// protocol.NewServer would handle messages in any order, and so might take an older text for the newer.
	handle := protocol.CancelHandler(protocol.ServerHandler(s, ignoreUnknown))
	conn.Go(ctx, func(ctx context.Context, request *jsonrpc2.Request) (any, error) {
		// jsonrpc2 recycles a request's context, and a child that still watched it would panic.
		return handle(context.WithoutCancel(ctx), request)
	})
	var analysis sync.WaitGroup
	analysis.Go(func() { s.analyseOnNews(ctx) })
	select {
	case <-s.exited:
	case <-conn.Done():
	case <-ctx.Done():
	}
	stop()
	analysis.Wait()
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.shutDown {
		return errors.Join(ErrNoShutdown, conn.Err())
	}
	return nil
}

// ignoreUnknown refuses an unknown request. An error from a notification would end the connection.
func ignoreUnknown(ctx context.Context, request *jsonrpc2.Request) (any, error) {
	if !request.IsCall() {
		return nil, nil
	}
	return jsonrpc2.MethodNotFoundHandler(ctx, request)
}

type pipes struct {
	io.ReadCloser
	io.Writer
}

type codec struct{}

func (codec) Marshal(v any) ([]byte, error)      { return protocol.Marshal(v) }
func (codec) Unmarshal(data []byte, v any) error { return protocol.Unmarshal(data, v) }

func (s *server) Initialize(_ context.Context, params *protocol.InitializeParams) (*protocol.InitializeResult, error) {
	if params.Capabilities.Workspace != nil {
		s.capabilities = *params.Capabilities.Workspace
	}
	if folders, _ := params.WorkspaceFolders.Get(); len(folders) > 0 {
		s.root = physicalPath(folders[0].URI)
	}
	return &protocol.InitializeResult{
		ServerInfo: protocol.ServerInfo{Name: source, Version: protocol.NewOptional(s.Version)},
		Capabilities: protocol.ServerCapabilities{
			// Every client must offer this one.
			PositionEncoding: protocol.PositionEncodingKindUTF16,
			TextDocumentSync: &protocol.TextDocumentSyncOptions{
				OpenClose: new(true), Change: new(protocol.TextDocumentSyncKindFull), Save: protocol.Boolean(true),
			},
			CodeActionProvider: &protocol.CodeActionOptions{CodeActionKinds: []protocol.CodeActionKind{quickFix, fixAll}},
		},
	}, nil
}

// Initialized asks to be told of changes on disk. Without that, they are seen when a file is opened, saved or fixed.
func (s *server) Initialized(ctx context.Context, _ *protocol.InitializedParams) error {
	if watching := s.capabilities.DidChangeWatchedFiles; watching == nil || !isSet(watching.DynamicRegistration) {
		return nil
	}
	options, err := protocol.Marshal(protocol.DidChangeWatchedFilesRegistrationOptions{Watchers: []protocol.FileSystemWatcher{
		{GlobPattern: protocol.Pattern("**/*.{go,mod,work}")},
		{GlobPattern: protocol.Pattern("**/*fixlife*")},
	}})
	if err != nil {
		return err
	}
	// The answer comes on the connection that this handler would otherwise hold up.
	jsonrpc2.Async(ctx)
	// A client that declines is served like one that cannot watch.
	_ = s.client.RegisterCapability(ctx, &protocol.RegistrationParams{Registrations: []protocol.Registration{
		{ID: "files", Method: protocol.MethodWorkspaceDidChangeWatchedFiles, RegisterOptions: options},
	}})
	return nil
}

func (s *server) Shutdown(context.Context) error {
	s.update(func() { s.shutDown, s.documents = true, map[uri.URI]*document{} })
	return nil
}

func (s *server) Exit(context.Context) error {
	signal(s.exited)
	return nil
}

// update changes the server's state, and has the analysis start again.
func (s *server) update(change func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	change()
	s.interrupt()
	signal(s.wake)
}

func signal(c chan<- struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}

func isSet(flag *bool) bool { return flag != nil && *flag }
