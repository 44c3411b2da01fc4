package main

import (
	"context"
	"fmt"
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/dynamic"
)

const teamLabel = "demo.example.com/team"

// Teams tells which team owns a namespace.
type Teams struct {
	namespaces dynamic.ResourceInterface
	cache      sync.Map
}

type answer struct {
	team string
	err  error
}

// Owner returns the namespace's team, or "" if it has none.
func (t *Teams) Owner(ctx context.Context, namespace string) (string, error) {
	if cached, ok := t.cache.Load(namespace); ok {
		known := cached.(answer)
		return known.team, known.err
	}
	team, err := t.lookUp(ctx, namespace)
	// A namespace has many ConfigMaps, so spare the API server.
	t.cache.Store(namespace, answer{team: team, err: err})
	return team, err
}

func (t *Teams) lookUp(ctx context.Context, namespace string) (string, error) {
	object, err := t.namespaces.Get(ctx, namespace, metav1.GetOptions{})
	if err != nil {
		return "", fmt.Errorf("getting namespace %s: %w", namespace, err)
	}
	return object.GetLabels()[teamLabel], nil
}

// Forget drops all that is cached.
func (t *Teams) Forget() {
	t.cache.Clear()
}
