package lsp

import (
	"cmp"
	"context"
	"go/parser"
	"go/token"
	"maps"
	"path/filepath"
	"slices"

	"go.lsp.dev/protocol"
	"go.lsp.dev/uri"

	"github.com/fixlife/fixlife/internal/engine"
	"github.com/fixlife/fixlife/internal/load/layout"
)

// A document is one version of an open file. It does not change.
type document struct {
	uri uri.URI
	// path is free of symbolic links, as the engine's are.
	path    string
	version int32
	text    []byte
	parses  bool
	// parsed is the last text that did parse, or nil.
	parsed []byte
	// edit is the value of server.edits that it was made at.
	edit int
}

func (d document) with(text []byte, version int32, edit int) *document {
	_, err := parser.ParseFile(token.NewFileSet(), "", text, parser.SkipObjectResolution)
	if d.text, d.version, d.edit, d.parses = text, version, edit, err == nil; d.parses {
		d.parsed = text
	}
	return &d
}

func physicalPath(u uri.URI) string {
	path := u.FsPath()
	if dir, err := filepath.EvalSymlinks(filepath.Dir(path)); err == nil {
		return filepath.Join(dir, filepath.Base(path))
	}
	return path
}

func (s *server) DidOpen(_ context.Context, params *protocol.DidOpenTextDocumentParams) error {
	item := params.TextDocument
	if !item.URI.IsFile() || filepath.Ext(item.URI.FsPath()) != ".go" {
		return nil
	}
	s.update(func() {
		s.edits++
		s.documents[item.URI] = document{
			uri: item.URI, path: physicalPath(item.URI),
		}.with([]byte(item.Text), item.Version, s.edits)
		s.diskChanged = true
	})
	return nil
}

func (s *server) DidChange(_ context.Context, params *protocol.DidChangeTextDocumentParams) error {
	s.update(func() {
		d := s.documents[params.TextDocument.URI]
		if d == nil {
			return
		}
		text := d.text
		for _, change := range params.ContentChanges {
			switch change := change.(type) {
			case *protocol.TextDocumentContentChangeWholeDocument:
				text = []byte(change.Text)
			case *protocol.TextDocumentContentChangePartial:
				start, end := offsetOf(text, change.Range.Start), offsetOf(text, change.Range.End)
				text = slices.Concat(text[:start], []byte(change.Text), text[max(start, end):])
			}
		}
		s.edits++
		s.documents[d.uri] = d.with(text, params.TextDocument.Version, s.edits)
	})
	return nil
}

func (s *server) DidClose(_ context.Context, params *protocol.DidCloseTextDocumentParams) error {
	s.update(func() {
		delete(s.documents, params.TextDocument.URI)
		s.diskChanged = true
	})
	return nil
}

func (s *server) DidSave(context.Context, *protocol.DidSaveTextDocumentParams) error {
	s.update(func() { s.diskChanged = true })
	return nil
}

func (s *server) DidChangeWatchedFiles(context.Context, *protocol.DidChangeWatchedFilesParams) error {
	s.update(func() { s.diskChanged = true })
	return nil
}

// A view is the open documents at one moment, the last edited first.
type view []*document

// view needs s.mu to be held.
func (s *server) view() view {
	return slices.SortedFunc(maps.Values(s.documents), func(a, b *document) int { return cmp.Compare(b.edit, a.edit) })
}

// buffers lets the last text that parsed stand for a document, so that a half-typed line disturbs no other file.
func (v view) buffers() engine.Buffers {
	buffers := engine.Buffers{}
	for _, d := range v {
		if d.parsed != nil {
			buffers[d.path] = d.parsed
		}
	}
	return buffers
}

func (v view) paths() (paths []string) {
	for _, d := range v {
		paths = append(paths, d.path)
	}
	return paths
}

// at returns the document that is open at a path, or nil.
func (v view) at(path string) *document {
	if i := slices.IndexFunc(v, func(d *document) bool { return d.path == path }); i >= 0 {
		return v[i]
	}
	return nil
}

// uriOf names a file as the editor does, which may have reached its module through a symbolic link.
func (v view) uriOf(path string, near *document) uri.URI {
	if d := v.at(path); d != nil {
		return d.uri
	}
	module := layout.FindUpward(filepath.Dir(near.path), "go.mod")
	if logical := layout.FindUpward(filepath.Dir(near.uri.FsPath()), "go.mod"); logical != "" &&
		layout.Within(module, path) {
		path = layout.Rebase(path, module, logical)
	}
	return uri.File(path)
}
