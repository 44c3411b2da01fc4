package kuberig

import (
	"context"
	"io"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
)

// A stream is a watch.Decoder that stands for the body of a watch response.
type stream struct {
	request context.Context
	// events has a buffer, as a socket does. A zero event is the server hanging up.
	events chan watch.Event
	closed chan struct{}
}

func newStream(request context.Context) *stream {
	return &stream{request: request, events: make(chan watch.Event, 100), closed: make(chan struct{})}
}

// Decode fails with the context's error once that has ended, as reading an HTTP response does.
func (s *stream) Decode() (watch.EventType, runtime.Object, error) {
	if err := s.request.Err(); err != nil {
		return "", nil, err
	}
	select {
	case <-s.request.Done():
		return "", nil, s.request.Err()
	case <-s.closed:
	case event := <-s.events:
		if event.Type != "" {
			return event.Type, event.Object, nil
		}
	}
	return "", nil, io.EOF
}

// Close is called once, by the watcher's Stop.
func (s *stream) Close() { close(s.closed) }

func (s *stream) isClosed() bool {
	select {
	case <-s.closed:
		return true
	default:
		return false
	}
}
