package lsp

import (
	"context"
	"fmt"
	"maps"
	"path/filepath"
	"reflect"

	"go.lsp.dev/protocol"
	"go.lsp.dev/uri"

	"github.com/fixlife/fixlife/internal/engine"
	"github.com/fixlife/fixlife/internal/load"
	"github.com/fixlife/fixlife/internal/load/layout"
)

const source = "fixlife"

// A publication is what the client was last told of a document.
type publication struct {
	edit        int
	diagnostics []protocol.Diagnostic
}

// analyseOnNews keeps the diagnostics of every open document current. An edit in one file can change another's.
func (s *server) analyseOnNews(ctx context.Context) {
	published := map[uri.URI]publication{}
	for {
		select {
		case <-ctx.Done():
			return
		case <-s.wake:
			s.analyse(ctx, published)
		}
	}
}

func (s *server) analyse(ctx context.Context, published map[uri.URI]publication) {
	pass, interrupt := context.WithCancel(ctx)
	defer interrupt()
	s.mu.Lock()
	v, open, reread := s.view(), maps.Clone(s.documents), s.diskChanged
	s.interrupt, s.diskChanged = interrupt, false
	s.mu.Unlock()

	// A failure to publish means that the connection is gone, which ends the server.
	for closed := range published {
		if open[closed] == nil {
			delete(published, closed)
			_ = s.client.PublishDiagnostics(ctx,
				&protocol.PublishDiagnosticsParams{URI: closed, Diagnostics: []protocol.Diagnostic{}})
		}
	}
	if reread {
		s.work(ctx, func() error {
			s.session.Reread(v.paths())
			return nil
		})
	}
	for _, d := range v {
		if !d.parses || pass.Err() != nil {
			continue
		}
		var findings []engine.Finding
		s.work(pass, func() (err error) {
			findings, err = s.check(pass, v, d)
			return err
		})
		next := publication{d.edit, []protocol.Diagnostic{}}
		for _, f := range findings {
			next.diagnostics = append(next.diagnostics, v.diagnostic(f, d))
		}
		if pass.Err() == nil && !reflect.DeepEqual(next, published[d.uri]) {
			published[d.uri] = next
			_ = s.client.PublishDiagnostics(ctx, &protocol.PublishDiagnosticsParams{
				URI: d.uri, Version: protocol.NewOptional(d.version), Diagnostics: next.diagnostics,
			})
		}
	}
}

// work runs a job on the session, and shows the user its error, unless they have seen it or the job was cancelled.
func (s *server) work(ctx context.Context, job func() error) {
	s.working.Lock()
	defer s.working.Unlock()
	var err error
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("the analysis crashed (%v); please report this", cause)
			s.session.Reread(nil)
		}
		if err != nil && ctx.Err() == nil && !s.told[err.Error()] {
			s.told[err.Error()] = true
			_ = s.client.ShowMessage(ctx, &protocol.ShowMessageParams{
				Type: protocol.MessageTypeError, Message: source + ": " + err.Error(),
			})
		}
	}()
	err = job()
}

func (s *server) check(ctx context.Context, v view, d *document) ([]engine.Finding, error) {
	if isDependency(d.path) {
		return nil, nil
	}
	request, err := s.request(d)
	if err != nil {
		return nil, err
	}
	result, err := s.session.Check(ctx, request, d.path, v.buffers())
	return result.Findings, err
}

// isDependency reports whether a file is in the module cache or in Go's own source, where a jump to a definition leads.
func isDependency(path string) bool {
	module := layout.FindUpward(filepath.Dir(path), "go.mod")
	return load.Unwritable(path) != "" || layout.Exists(filepath.Join(module, "builtin", "builtin.go"))
}

// request has the paths in messages start at the editor's folder, or else at the module's.
func (s *server) request(d *document) (engine.Request, error) {
	request, err := s.Settings(d.path)
	if request.Dir = s.root; s.root == "" {
		request.Dir = layout.FindUpward(filepath.Dir(d.path), "go.mod")
	}
	return request, err
}

func (v view) diagnostic(f engine.Finding, d *document) protocol.Diagnostic {
	advice := "fix: " + f.Plan
	if f.Status == engine.Manual {
		advice = "manual: " + f.Reason
	}
	diagnostic := protocol.Diagnostic{
		Range: rangeOf(f.Place), Severity: protocol.DiagnosticSeverityWarning, Source: protocol.NewOptional(source),
		Code: protocol.String(f.Rule), Message: protocol.String(f.Message + "\n" + advice),
	}
	for _, step := range f.Trace {
		diagnostic.RelatedInformation = append(diagnostic.RelatedInformation, protocol.DiagnosticRelatedInformation{
			Location: protocol.Location{URI: v.uriOf(step.Path, d), Range: rangeOf(step.Place)}, Message: step.Text,
		})
	}
	return diagnostic
}
