package main

import (
	"context"
	"sync/atomic"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/tools/cache"
	watchtools "k8s.io/client-go/tools/watch"
)

// A Counter follows the number of objects of one resource.
type Counter struct {
	count atomic.Int64
}

// StartCounter counts the resource's objects until ctx ends.
func StartCounter(ctx context.Context, resource dynamic.ResourceInterface) (*Counter, error) {
	list, err := resource.List(ctx, metav1.ListOptions{})
	if err != nil {
		return nil, err
	}
	watcher, err := watchtools.NewRetryWatcherWithContext(ctx, list.GetResourceVersion(), &cache.ListWatch{
		WatchFuncWithContext: resource.Watch,
	})
	if err != nil {
		return nil, err
	}

	c := &Counter{}
	c.count.Store(int64(len(list.Items)))
	go func() {
		for event := range watcher.ResultChan() {
			switch event.Type {
			case watch.Added:
				c.count.Add(1)
			case watch.Deleted:
				c.count.Add(-1)
			}
		}
	}()
	return c, nil
}

// Count returns the number of objects.
func (c *Counter) Count() int {
	return int(c.count.Load())
}
