// Demo is a small controller with four lifecycle bugs for fixlife to mend. It
// labels each ConfigMap with the team that owns its namespace, and files a
// Report about it unless the cluster already holds too many.
package main

import (
	"context"
	"flag"
	"log/slog"
	"os"
	"os/signal"
	"syscall"

	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"
)

func main() {
	var config rest.Config
	flag.StringVar(&config.Host, "server", "", "address of the API server")
	flag.StringVar(&config.BearerTokenFile, "token-file", "", "file that holds a bearer token")
	flag.StringVar(&config.CAFile, "ca-file", "", "file that holds the server's certificate authority")
	maxReports := flag.Int("max-reports", 1000, "stop filing reports at this many")
	flag.Parse()
	if config.Host == "" {
		slog.Error("the -server flag is required")
		os.Exit(2)
	}

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()

	client, err := dynamic.NewForConfig(&config)
	if err != nil {
		slog.Error("cannot create a client", "err", err)
		os.Exit(1)
	}

	// Reports live in etcd, so a burst of ConfigMaps must not create them without limit.
	counter, err := StartCounter(ctx, client.Resource(reports))
	if err != nil {
		slog.Error("cannot count reports", "err", err)
		os.Exit(1)
	}
	breaker := NewBreaker("reports", func() bool {
		return counter.Count() >= *maxReports
	})

	controller := NewController(client, breaker)
	if err := controller.Run(ctx); err != nil {
		slog.Error("the controller failed", "err", err)
		os.Exit(1)
	}
}
