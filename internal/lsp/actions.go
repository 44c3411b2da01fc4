package lsp

import (
	"bytes"
	"context"
	"slices"
	"strings"

	"go.lsp.dev/jsonrpc2"
	"go.lsp.dev/protocol"
	"go.lsp.dev/uri"

	"github.com/fixlife/fixlife/internal/directive"
	"github.com/fixlife/fixlife/internal/engine"
)

const (
	quickFix                         = protocol.CodeActionKindQuickFix
	fixAll   protocol.CodeActionKind = "source.fixAll.fixlife"
	// reasonToFillIn makes the directive valid, as the protocol has no way to ask for a reason.
	reasonToFillIn = "TODO: say why this code is right"
)

// An offer collects the actions for one request.
type offer struct {
	*server

	view     view
	document *document
	actions  []protocol.CommandOrCodeAction
}

func (s *server) CodeAction(
	ctx context.Context, params *protocol.CodeActionParams,
) ([]protocol.CommandOrCodeAction, error) {
	s.mu.Lock()
	o := &offer{
		server: s, view: s.view(), document: s.documents[params.TextDocument.URI],
		actions: []protocol.CommandOrCodeAction{},
	}
	s.mu.Unlock()
	// The texts are fixed now, so later messages, such as a cancellation, need not wait.
	jsonrpc2.Async(ctx)
	if o.document != nil && o.document.parses {
		s.work(ctx, func() error { return o.collect(ctx, params) })
	}
	if ctx.Err() != nil {
		return nil, protocol.ErrRequestCancelled
	}
	return o.actions, nil
}

func (o *offer) collect(ctx context.Context, params *protocol.CodeActionParams) error {
	only := params.Context.Only
	findings, err := o.check(ctx, o.view, o.document)
	here := slices.DeleteFunc(slices.Clone(findings), func(f engine.Finding) bool {
		line := uint32(f.Line - 1)
		return line < params.Range.Start.Line || line > params.Range.End.Line || !admits(only, quickFix)
	})
	// Editors ask at every move of the cursor. Away from a finding, only a request for it by name gets the fix for all.
	all := admits(only, fixAll) && (len(only) > 0 || len(here) > 0) && slices.ContainsFunc(findings, isFixable)
	if err != nil || len(here) == 0 && !all {
		return err
	}
	// A fix may edit, or rest on, a file that is not open.
	o.session.Reread(o.view.paths())
	for _, f := range here {
		if isFixable(f) {
			if err := o.addFix(ctx, "Fix "+f.Rule+": "+f.Plan, quickFix, &f); err != nil {
				return err
			}
		}
		o.addIgnore(f)
	}
	if all {
		return o.addFix(ctx, "Fix all fixlife findings in this file", fixAll, nil)
	}
	return nil
}

func isFixable(f engine.Finding) bool { return f.Status == engine.Fixable }

// admits reports whether a request for some kinds of action, or for any, includes one. Kinds form a hierarchy.
func admits(only []protocol.CodeActionKind, kind protocol.CodeActionKind) bool {
	return len(only) == 0 || slices.ContainsFunc(only, func(wanted protocol.CodeActionKind) bool {
		return strings.HasPrefix(string(kind)+".", string(wanted)+".")
	})
}

// addFix offers what apply would do for one finding or, if that is nil, for the whole file.
func (o *offer) addFix(ctx context.Context, title string, kind protocol.CodeActionKind, one *engine.Finding) error {
	request, err := o.request(o.document)
	if err != nil {
		return err
	}
	action := &protocol.CodeAction{Title: title, Kind: &kind}
	if one != nil {
		request.Keep = func(f engine.Finding) bool { return f.Rule == one.Rule && f.Place == one.Place }
		action.IsPreferred, action.Diagnostics = new(true), []protocol.Diagnostic{o.view.diagnostic(*one, o.document)}
	}
	result, err := o.session.Plan(ctx, request, o.document.path, o.view.buffers())
	if err == nil {
		o.add(action, result.Edits)
	}
	return err
}

func (o *offer) addIgnore(f engine.Finding) {
	d := o.document
	if after, err := directive.Insert(d.text, f.Line, f.Column, f.Rule, reasonToFillIn); err == nil &&
		f.Rule != engine.DirectiveRule {
		o.add(&protocol.CodeAction{
			Title: "Ignore " + f.Rule + " here", Kind: new(quickFix),
			Diagnostics: []protocol.Diagnostic{o.view.diagnostic(f, d)},
		}, []engine.Edit{{Path: d.path, Before: d.text, After: after}})
	}
}

// add offers an action with its edits, unless there are none, or one is for a text that the editor no longer has.
func (o *offer) add(action *protocol.CodeAction, edits []engine.Edit) {
	versioned := o.capabilities.WorkspaceEdit != nil && isSet(o.capabilities.WorkspaceEdit.DocumentChanges)
	for _, e := range edits {
		var target protocol.OptionalVersionedTextDocumentIdentifier
		target.URI = o.view.uriOf(e.Path, o.document)
		if d := o.view.at(e.Path); d != nil {
			if !bytes.Equal(d.text, e.Before) {
				return
			}
			target.Version = &d.version
		}
		if action.Edit == nil {
			action.Edit = &protocol.WorkspaceEdit{}
		}
		if changes := textEdits(e.Before, e.After); versioned {
			change := &protocol.TextDocumentEdit{TextDocument: target}
			for i := range changes {
				change.Edits = append(change.Edits, &changes[i])
			}
			action.Edit.DocumentChanges = append(action.Edit.DocumentChanges, change)
		} else if action.Edit.Changes == nil {
			action.Edit.Changes = map[uri.URI][]protocol.TextEdit{target.URI: changes}
		} else {
			action.Edit.Changes[target.URI] = changes
		}
	}
	if action.Edit != nil {
		o.actions = append(o.actions, action)
	}
}
