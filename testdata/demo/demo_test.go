package main

// Each of these tests fails until fixlife has mended one of the four bugs.

import (
	"bufio"
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"runtime/pprof"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"
)

func TestWatchEndsWithRun(t *testing.T) {
	opened, closed := make(chan bool, 1), make(chan bool, 1)
	_, client := serve(t, func(w http.ResponseWriter, r *http.Request) {
		http.NewResponseController(w).Flush()
		opened <- true
		select {
		case <-r.Context().Done():
			closed <- true
		case <-t.Context().Done():
		}
	})

	lead(t, client, func() { <-opened })
	if !eventually(func() bool { return len(closed) > 0 }) {
		t.Error("the watch outlived the controller")
	}
}

func TestNoGoroutineOutlivesRun(t *testing.T) {
	// The server ends the watch for good, so this test does not depend on the one above.
	ended := make(chan bool, 1)
	server, client := serve(t, func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, `{"type":"ERROR","object":{"apiVersion":"v1","kind":"Status","status":"Failure","code":410}}`)
		ended <- true
	})

	// Goroutines inherit labels, which tells ours from those of other tests.
	pprof.Do(t.Context(), pprof.Labels("test", t.Name()), func(context.Context) {
		lead(t, client, func() { <-ended })
	})
	server.Close()
	if !eventually(func() bool {
		var goroutines strings.Builder
		pprof.Lookup("goroutine").WriteTo(&goroutines, 1)
		return !strings.Contains(goroutines.String(), `"`+t.Name()+`"`)
	}) {
		t.Error("a goroutine outlived the controller")
	}
}

func TestStartsWhileReportsAreUnavailable(t *testing.T) {
	server, _ := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Query().Has("watch") {
			<-r.Context().Done()
			return
		}
		http.Error(w, "try again", http.StatusServiceUnavailable)
	})

	if !startDemo(t, "-server", server.URL).logs("watching config maps") {
		t.Error("the process exited because it could not count reports")
	}
}

func TestFailedLookupIsTriedAgain(t *testing.T) {
	var requests atomic.Int32
	_, client := serve(t, func(w http.ResponseWriter, _ *http.Request) {
		if requests.Add(1) == 1 {
			http.Error(w, "try again", http.StatusServiceUnavailable)
			return
		}
		fmt.Fprintf(w, `{"apiVersion":"v1","kind":"Namespace","metadata":{"labels":{%q:"payments"}}}`, teamLabel)
	})

	teams := &Teams{namespaces: client.Resource(namespaces)}
	if _, err := teams.Owner(t.Context(), "shop"); err == nil {
		t.Fatal("the first lookup should fail")
	}
	for range 2 {
		if team, err := teams.Owner(t.Context(), "shop"); team != "payments" {
			t.Fatalf("the error was replayed from the cache: %v", err)
		}
	}
	if requests.Load() != 2 {
		t.Error("the answer was not cached")
	}
}

// serve starts an API server that has no ConfigMaps, and hands every other request to handle.
func serve(t *testing.T, handle http.HandlerFunc) (*httptest.Server, dynamic.Interface) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		if r.URL.Path == "/api/v1/configmaps" && !r.URL.Query().Has("watch") {
			fmt.Fprint(w, `{"apiVersion":"v1","kind":"ConfigMapList","metadata":{"resourceVersion":"1"},"items":[]}`)
			return
		}
		handle(w, r)
	}))
	t.Cleanup(server.Close)
	return server, dynamic.NewForConfigOrDie(&rest.Config{Host: server.URL})
}

// lead runs a controller for one term as leader, which ends when term returns.
func lead(t *testing.T, client dynamic.Interface, term func()) {
	ctx, cancel := context.WithCancel(t.Context())
	go func() {
		defer cancel()
		term()
	}()
	controller := NewController(client, NewBreaker("test", func() bool { return false }))
	if err := controller.Run(ctx); err != nil {
		t.Fatal(err)
	}
}

func eventually(holds func() bool) bool {
	for deadline := time.Now().Add(3 * time.Second); !holds(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			return false
		}
	}
	return true
}

// TestMain lets the test binary stand in for the demo's.
func TestMain(m *testing.M) {
	if os.Getenv("RUN_DEMO") != "" {
		main()
		return
	}
	m.Run()
}

// A process is the running demo's log.
type process struct{ *bufio.Scanner }

func startDemo(t *testing.T, args ...string) process {
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	cmd := exec.CommandContext(ctx, os.Args[0], args...)
	cmd.Env = append(os.Environ(), "RUN_DEMO=1", "GORACE=halt_on_error=1")
	stderr, err := cmd.StderrPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		cancel()
		cmd.Wait()
	})
	return process{bufio.NewScanner(stderr)}
}

// logs reads on until a line holds text, and returns false if the process ends first.
func (p process) logs(text string) bool {
	for p.Scan() {
		if strings.Contains(p.Text(), text) {
			return true
		}
	}
	return false
}
