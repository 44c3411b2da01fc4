package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"go.lsp.dev/jsonrpc2"
)

// keystrokes is how many edits the editor case makes.
const keystrokes = 1000

type (
	openParams struct {
		TextDocument documentItem `json:"textDocument"`
	}
	changeParams struct {
		TextDocument   documentItem   `json:"textDocument"`
		ContentChanges []documentItem `json:"contentChanges"`
	}
	documentItem struct {
		URI     string `json:"uri,omitempty"`
		Version int    `json:"version,omitempty"`
		Text    string `json:"text,omitempty"`
	}
	initializeParams struct {
		Capabilities struct{} `json:"capabilities"`
	}
)

// typeInEditor edits a buffer again and again, and returns the median time until its diagnostics come.
// It also prints the server's memory after each quarter of the edits.
func (s session) typeInEditor(name string) (r result, err error) {
	path, err := filepath.Abs(filepath.Join(s.module, s.edit))
	if err != nil {
		return r, err
	}
	text, err := os.ReadFile(path)
	if err != nil {
		return r, fmt.Errorf("name the file to edit with -edit: %w", err)
	}
	server := s.command(s.tool.server)
	server.Stderr = os.Stderr
	in, inErr := server.StdinPipe()
	out, outErr := server.StdoutPipe()
	if err := errors.Join(inErr, outErr, server.Start()); err != nil {
		return r, err
	}
	ctx, published := context.Background(), make(chan struct{}, 1)
	conn := jsonrpc2.NewConn(jsonrpc2.NewStream(struct {
		io.Reader
		io.WriteCloser
	}{out, in}))
	conn.Go(ctx, func(_ context.Context, request *jsonrpc2.Request) (any, error) {
		if request.Method() != "textDocument/publishDiagnostics" {
			return nil, fmt.Errorf("the server says %s", request.Params())
		}
		published <- struct{}{}
		return nil, nil
	})
	await := func(sendErr error) error {
		select {
		case <-published:
			return sendErr
		case <-conn.Done():
			return errors.Join(errors.New("the server left"), conn.Err())
		}
	}

	uri := (&url.URL{Scheme: "file", Path: filepath.ToSlash(path)}).String()
	if _, err = conn.Call(ctx, "initialize", initializeParams{}, nil); err == nil {
		err = await(conn.Notify(ctx, "textDocument/didOpen", openParams{documentItem{uri, 1, string(text)}}))
	}
	var waits []time.Duration
	var memory []string
	for i := 1; i <= keystrokes && err == nil; i++ {
		start, edited := time.Now(), fmt.Sprintf("%s\nconst _ = %d\n", text, i)
		err = await(conn.Notify(ctx, "textDocument/didChange",
			changeParams{documentItem{uri, 1 + i, ""}, []documentItem{{Text: edited}}}))
		if waits = append(waits, time.Since(start)); i%(keystrokes/4) == 0 {
			memory = append(memory, peakSoFar(server.Process.Pid))
		}
	}
	if err != nil {
		return r, errors.Join(err, server.Process.Kill())
	}
	_, err = conn.Call(ctx, "shutdown", nil, nil)
	if err := errors.Join(err, conn.Notify(ctx, "exit", nil), server.Wait()); err != nil {
		return r, err
	}
	fmt.Fprintf(os.Stderr, "peak MiB after each %d edits: %s\n", keystrokes/4, strings.Join(memory, ", "))
	slices.Sort(waits)
	state := server.ProcessState
	return result{
		tool: s.tool.name, scenario: name,
		cpu: (state.UserTime() + state.SystemTime()) / keystrokes, wall: waits[len(waits)/2], peakBytes: peakBytes(state),
	}, nil
}

// peakSoFar returns a running process's largest resident size in MiB, which only Linux tells.
func peakSoFar(pid int) string {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	_, rest, _ := strings.Cut(string(status), "VmHWM:")
	var kiB int
	if _, err := fmt.Sscan(rest, &kiB); err != nil {
		return "unknown"
	}
	return strconv.Itoa(kiB >> 10)
}
