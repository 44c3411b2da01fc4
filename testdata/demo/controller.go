package main

import (
	"context"
	"fmt"
	"log/slog"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/tools/cache"
	watchtools "k8s.io/client-go/tools/watch"
)

var (
	configMaps = schema.GroupVersionResource{Version: "v1", Resource: "configmaps"}
	namespaces = schema.GroupVersionResource{Version: "v1", Resource: "namespaces"}
	reports    = schema.GroupVersionResource{Group: "demo.example.com", Version: "v1", Resource: "reports"}
)

const forgetInterval = 10 * time.Minute

// A Controller labels ConfigMaps and files reports. A new one is made for each term as leader.
type Controller struct {
	client  dynamic.Interface
	teams   *Teams
	breaker *Breaker
}

// NewController returns a controller that files reports through breaker.
func NewController(client dynamic.Interface, breaker *Breaker) *Controller {
	c := &Controller{
		client:  client,
		teams:   &Teams{namespaces: client.Resource(namespaces)},
		breaker: breaker,
	}
	// Namespaces change hands now and then.
	go func() {
		for {
			// Owners are looked up again as they are needed.
			c.teams.Forget()
			time.Sleep(forgetInterval)
		}
	}()
	return c
}

// Run handles ConfigMaps until ctx ends.
func (c *Controller) Run(ctx context.Context) error {
	list, err := c.client.Resource(configMaps).List(ctx, metav1.ListOptions{})
	if err != nil {
		return fmt.Errorf("listing config maps: %w", err)
	}
	for i := range list.Items {
		c.handle(ctx, &list.Items[i])
	}
	if err := c.startWatch(ctx, list.GetResourceVersion()); err != nil {
		return fmt.Errorf("watching config maps: %w", err)
	}

	slog.Info("watching config maps")
	<-ctx.Done()
	return nil
}

func (c *Controller) startWatch(ctx context.Context, resourceVersion string) error {
	// The retry watcher resumes when the server drops the connection.
	watcher, err := watchtools.NewRetryWatcherWithContext(context.TODO(), resourceVersion, &cache.ListWatch{
		WatchFunc: func(options metav1.ListOptions) (watch.Interface, error) {
			return c.client.Resource(configMaps).Watch(context.Background(), options)
		},
	})
	if err != nil {
		return err
	}
	go func() {
		for event := range watcher.ResultChan() {
			if configMap, ok := event.Object.(*unstructured.Unstructured); ok && event.Type == watch.Added {
				c.handle(ctx, configMap)
			}
		}
	}()
	return nil
}

func (c *Controller) handle(ctx context.Context, configMap *unstructured.Unstructured) {
	if err := c.label(ctx, configMap); err != nil {
		slog.Error("cannot handle a config map", "namespace", configMap.GetNamespace(), "name", configMap.GetName(), "err", err)
	}
}

func (c *Controller) label(ctx context.Context, configMap *unstructured.Unstructured) error {
	team, err := c.teams.Owner(ctx, configMap.GetNamespace())
	if err != nil || team == configMap.GetLabels()[teamLabel] {
		return err
	}
	patch := fmt.Appendf(nil, `{"metadata":{"labels":{%q:%q}}}`, teamLabel, team)
	inNamespace := c.client.Resource(configMaps).Namespace(configMap.GetNamespace())
	if _, err := inNamespace.Patch(ctx, configMap.GetName(), types.MergePatchType, patch, metav1.PatchOptions{}); err != nil {
		return err
	}

	return c.breaker.Do(func() error {
		report := &unstructured.Unstructured{}
		report.SetGroupVersionKind(reports.GroupVersion().WithKind("Report"))
		report.SetGenerateName(configMap.GetName() + "-")
		report.SetLabels(map[string]string{teamLabel: team})
		_, err := c.client.Resource(reports).Create(ctx, report, metav1.CreateOptions{})
		return err
	})
}
