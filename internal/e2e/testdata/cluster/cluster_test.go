package main

// TestRealAPIServer copies this file into the demo, and runs it against a real API server.

import (
	"bufio"
	"fmt"
	"net/http"
	"os"
	"runtime"
	"strconv"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"
)

type cluster struct {
	*testing.T

	config *rest.Config
	http   *http.Client
	client dynamic.Interface
}

func connect(t *testing.T) cluster {
	c := cluster{T: t, config: &rest.Config{Host: os.Getenv("DEMO_SERVER"), BearerTokenFile: os.Getenv("DEMO_TOKEN_FILE"), QPS: -1}}
	c.config.CAFile = os.Getenv("DEMO_CA_FILE")
	var err error
	if c.http, err = rest.HTTPClientFor(c.config); err == nil {
		c.client, err = dynamic.NewForConfigAndClient(c.config, c.http)
	}
	if err != nil {
		t.Fatal(err)
	}
	return c
}

// watches returns the server's count of cluster-wide watches on ConfigMaps.
func (c cluster) watches() int {
	response, err := c.http.Get(c.config.Host + "/metrics")
	if err != nil {
		panic(err)
	}
	defer response.Body.Close()
	count := 0
	for lines := bufio.NewScanner(response.Body); lines.Scan(); {
		series, value, _ := strings.Cut(lines.Text(), " ")
		if strings.HasPrefix(series, "apiserver_longrunning_requests{") && strings.Contains(series, `resource="configmaps",scope="cluster"`) {
			count, _ = strconv.Atoi(value)
		}
	}
	return count
}

// await polls, with patience for a busy machine.
func (c cluster) await(what string, holds func() bool) {
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			panic("gave up waiting for " + what)
		}
	}
}

func (c cluster) create(resource schema.GroupVersionResource, namespace, manifest string) {
	var object unstructured.Unstructured
	if err := object.UnmarshalJSON([]byte(manifest)); err != nil {
		panic(err)
	}
	// A new resource takes a moment to be served.
	c.await("the server to accept "+manifest, func() bool {
		_, err := c.client.Resource(resource).Namespace(namespace).Create(c.Context(), &object, metav1.CreateOptions{})
		return err == nil
	})
}

// A roundTripper tells when the server has answered a request for a watch.
type roundTripper struct {
	http.RoundTripper

	watching chan bool
}

func (r roundTripper) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := r.RoundTripper.RoundTrip(request)
	if err == nil && request.URL.Query().Has("watch") {
		r.watching <- true
	}
	return response, err
}

func TestLeaderChanges(t *testing.T) {
	const terms = 20
	c := connect(t)
	watching := make(chan bool, terms)
	c.http.Transport = roundTripper{c.http.Transport, watching}
	c.await("the watches of earlier processes to end", func() bool { return c.watches() == 0 })
	goroutines := runtime.NumGoroutine()

	for range terms {
		lead(t, c.client, func() { <-watching })
	}
	settled := eventually(func() bool { return c.watches() == 0 && runtime.NumGoroutine() <= goroutines })
	t.Logf("goroutines: %d -> %d; apiserver_longrunning_requests: 0 -> %d", goroutines, runtime.NumGoroutine(), c.watches())
	switch {
	case c.watches() == terms && runtime.NumGoroutine() >= goroutines+terms:
		t.Error("every term leaked goroutines and a watch")
	case !settled:
		c.await("the goroutines and watches to end", func() bool { return c.watches() == 0 && runtime.NumGoroutine() <= goroutines })
	}
}

func TestLateResource(t *testing.T) {
	c := connect(t)
	demo := startDemo(t, "-server", c.config.Host, "-token-file", c.config.BearerTokenFile, "-ca-file", c.config.CAFile, "-max-reports=2")
	if !demo.logs("watching config maps") {
		t.Fatal("the process exited because it could not count reports")
	}
	addConfigMap := func(name string) {
		c.create(configMaps, "shop", fmt.Sprintf(`{"apiVersion":"v1","kind":"ConfigMap","metadata":{"name":%q}}`, name))
	}

	// With no Report resource, it labels, and the breaker lets the report through to fail at the server.
	c.create(namespaces, "", fmt.Sprintf(`{"apiVersion":"v1","kind":"Namespace","metadata":{"name":"shop","labels":{%q:"payments"}}}`, teamLabel))
	addConfigMap("early")
	if !demo.logs("name=early") || !strings.Contains(demo.Text(), "could not find the requested resource") {
		t.Fatalf("the first report did not reach the server: %s", demo.Text())
	}
	early, err := c.client.Resource(configMaps).Namespace("shop").Get(t.Context(), "early", metav1.GetOptions{})
	if err != nil || early.GetLabels()[teamLabel] != "payments" {
		t.Fatalf("the config map was not labelled: %v, %v", early, err)
	}

	c.create(schema.GroupVersionResource{Group: "apiextensions.k8s.io", Version: "v1", Resource: "customresourcedefinitions"}, "", `{
		"apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition", "metadata": {"name": "reports.demo.example.com"},
		"spec": {"group": "demo.example.com", "scope": "Cluster", "names": {"plural": "reports", "kind": "Report"},
			"versions": [{"name": "v1", "served": true, "storage": true, "schema": {"openAPIV3Schema": {"type": "object"}}}]}}`)
	tripped := make(chan bool, 1)
	go func() { tripped <- demo.logs("the reports breaker is open") }()
	for i := 0; len(tripped) == 0; i++ {
		addConfigMap(fmt.Sprint("late-", i))
		time.Sleep(250 * time.Millisecond)
	}
	if !<-tripped {
		t.Fatal("the breaker did not trip once the resource was there")
	}
	if filed, err := c.client.Resource(reports).List(t.Context(), metav1.ListOptions{}); err != nil || len(filed.Items) < 2 {
		t.Errorf("the breaker tripped below its limit: %v, %v", filed, err)
	}
}
