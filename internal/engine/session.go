package engine

import (
	"context"
	"fmt"
	"maps"
	"path/filepath"
	"slices"

	"github.com/fixlife/fixlife/internal/cache"
	"github.com/fixlife/fixlife/internal/load"
	"github.com/fixlife/fixlife/internal/load/gofile"
	"github.com/fixlife/fixlife/internal/load/layout"
)

// A Session answers for one file at a time, as an editor asks, and keeps each workspace's types between the questions.
// It writes no code, and serves one goroutine.
type Session struct {
	// ctx bounds the loading. A question's own context stops only the rules and the fixes, so that no types are lost.
	ctx        context.Context
	workspaces map[string]*liveWorkspace
}

type liveWorkspace struct {
	snapshot *load.Snapshot
	// options spells those that it was loaded with.
	options string
	// saved holds the files that have changed on disk since.
	saved map[string][]byte
}

// Buffers holds, by absolute path, the texts that stand in for files on disk.
type Buffers map[string][]byte

// NewSession returns a session that lasts until ctx ends.
func NewSession(ctx context.Context) *Session {
	return &Session{ctx: ctx, workspaces: map[string]*liveWorkspace{}}
}

// Check returns the findings in a file. It does not try their fixes, so one that it calls fixable may yet be refused.
func (s *Session) Check(ctx context.Context, request Request, path string, buffers Buffers) (*Result, error) {
	r, sites, err := s.match(ctx, &request, path, buffers)
	if r == nil {
		return &Result{}, err
	}
	r.record(r.paths, sites)
	result := r.ledger.unwritten(r.result).Result
	result.sort()
	return &result, nil
}

// Plan is the package's Plan for one file. Its edits start from the buffers.
func (s *Session) Plan(ctx context.Context, request Request, path string, buffers Buffers) (*Result, error) {
	r, _, err := s.match(ctx, &request, path, buffers)
	if r == nil {
		return &Result{}, err
	}
	result := r.plan().Result
	result.sort()
	return &result, ctx.Err()
}

// match brings the file's workspace up to date, and runs the rules. It returns no run if the file can have no finding.
func (s *Session) match(ctx context.Context, request *Request, path string, buffers Buffers) (*run, []*site, error) {
	text, open := buffers[path]
	if !open {
		text = gofile.Read(path).Bytes
	}
	candidates := newCandidates(request)
	if !candidates.reported(path) || !candidates.some(path, text) {
		return nil, nil, nil
	}
	w, err := s.workspaceOf(request, path, buffers)
	if w == nil || !w.snapshot.Builds(path) {
		return nil, nil, err
	}
	texts := maps.Clone(w.saved)
	maps.Copy(texts, buffers)
	r := &run{
		Request: request, ctx: ctx, candidates: candidates, snapshot: w.snapshot.Overlaid(texts), paths: []string{path},
	}
	r.reportErrors()
	sites := r.match(r.paths)
	// This one has checked what the rules ask about, and no fix is in it yet.
	w.snapshot = r.snapshot
	w.snapshot.Save()
	if ctx.Err() != nil {
		return nil, nil, ctx.Err()
	}
	return r, sites, nil
}

// workspaceOf loads a file's workspace, unless it is at hand. It returns nil for a file that no run would report on.
func (s *Session) workspaceOf(request *Request, path string, buffers Buffers) (*liveWorkspace, error) {
	module := layout.FindUpward(filepath.Dir(path), "go.mod")
	if module == "" || !layout.Exists(path) {
		return nil, nil
	}
	targets, err := layout.Resolve(module, []string{path})
	if err != nil || len(targets) == 0 {
		return nil, err
	}
	root, options := targets[0].Root, request.loadOptions(cache.Open(request.CacheDir))
	spelling := fmt.Sprintf("%q %q", options.Dir, options.Tags)
	for {
		if w := s.workspaces[root]; w != nil && w.options == spelling {
			unlisted := w.snapshot.Unlisted(buffers)
			if len(unlisted) == 0 {
				return w, nil
			}
			options.Imports = slices.Concat(options.Imports, unlisted)
		}
		delete(s.workspaces, root)
		workspace, err := load.Open(s.ctx, targets[0], options)
		if err != nil {
			return nil, err
		}
		snapshot, err := workspace.Load(s.ctx)
		if err != nil {
			return nil, err
		}
		snapshot.Focus()
		s.workspaces[root] = &liveWorkspace{snapshot: snapshot, options: spelling, saved: map[string][]byte{}}
	}
}

// Reread takes in what has changed on disk, and forgets the workspaces that hold none of the open files.
func (s *Session) Reread(open []string) {
	maps.DeleteFunc(s.workspaces, func(_ string, w *liveWorkspace) bool {
		if !slices.ContainsFunc(open, w.snapshot.Builds) {
			return true
		}
		var sameGraph bool
		w.saved, sameGraph = w.snapshot.Reread()
		return !sameGraph
	})
}
