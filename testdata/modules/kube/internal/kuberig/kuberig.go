// Package kuberig gives fixtures' tests an in-memory client for one kind of object.
package kuberig

import (
	"context"
	"errors"
	"net/http"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/tools/cache"
)

// A Source hands out the watcher that a real client does, over a stream in memory. So a cancelled watch
// first sends an Error event that holds a *metav1.Status, and stays open until that is read or Stop is called.
type Source struct {
	// Requests counts the watch requests.
	Requests atomic.Int64

	mu      sync.Mutex
	streams []*stream
}

// Watch opens a watch, or fails if ctx has ended.
func (s *Source) Watch(ctx context.Context, _ metav1.ListOptions) (watch.Interface, error) {
	s.Requests.Add(1)
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	body := newStream(ctx)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.streams = append(s.streams, body)
	reporter := apierrors.NewClientErrorReporter(http.StatusInternalServerError, http.MethodGet, "ClientWatchDecoding")
	return watch.NewStreamWatcher(body, reporter), nil
}

func (s *Source) open() (streams []*stream) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, body := range s.streams {
		if !body.isClosed() {
			streams = append(streams, body)
		}
	}
	return streams
}

// Open counts the watches that have not been stopped, by their reader or by themselves.
func (s *Source) Open() int { return len(s.open()) }

// Emit sends an event about an *unstructured.Unstructured to every open watch.
func (s *Source) Emit(kind watch.EventType, name string) {
	for _, body := range s.open() {
		u := &unstructured.Unstructured{}
		u.SetAPIVersion("example.com/v1")
		u.SetKind("Widget")
		u.SetName(name)
		u.SetResourceVersion("2")
		body.events <- watch.Event{Type: kind, Object: u}
	}
}

// Drop ends every open watch from the server's side, which sends no Error event.
func (s *Source) Drop() {
	for _, body := range s.open() {
		body.events <- watch.Event{}
	}
}

// Informer returns an informer over the source, whose first list is empty.
func (s *Source) Informer() cache.SharedInformer {
	return cache.NewSharedInformer(&cache.ListWatch{
		ListWithContextFunc: func(context.Context, metav1.ListOptions) (runtime.Object, error) {
			empty := &unstructured.UnstructuredList{}
			empty.SetResourceVersion("1")
			return empty, nil
		},
		WatchFuncWithContext: func(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
			if options.SendInitialEvents != nil {
				return nil, errors.New("streaming lists are off")
			}
			return s.Watch(ctx, options)
		},
	}, &unstructured.Unstructured{}, 0)
}

// AwaitWatch waits until a watch is open.
func (s *Source) AwaitWatch(t *testing.T) {
	t.Helper()
	Eventually(t, "a watch is open", func() bool { return s.Open() > 0 })
}

// Eventually ends the test unless holds comes true. Its patience only matters to a test that fails.
func Eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(5 * time.Second); !holds(); time.Sleep(2 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("timed out waiting until %s", what)
		}
	}
}

// Settle gives a cancellation time to take effect. In a synctest bubble it is exact and takes no time.
func Settle() { time.Sleep(150 * time.Millisecond) }
