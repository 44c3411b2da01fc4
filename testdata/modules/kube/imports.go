// Package fixture keeps go mod tidy from dropping what the rules' fixtures import.
package fixture

import (
	_ "connectrpc.com/connect"
	_ "github.com/coocood/freecache"
	_ "github.com/dgraph-io/ristretto/v2"
	_ "github.com/fsnotify/fsnotify"
	_ "github.com/go-logr/logr"
	_ "github.com/hashicorp/golang-lru/v2"
	_ "github.com/jellydator/ttlcache/v3"
	_ "github.com/maypok86/otter/v2"
	_ "github.com/patrickmn/go-cache"
	_ "github.com/sirupsen/logrus"
	_ "github.com/spf13/cobra"
	_ "go.etcd.io/etcd/client/v3"
	_ "go.opentelemetry.io/collector/component"
	_ "go.uber.org/zap"
	_ "golang.org/x/sync/errgroup"
	_ "k8s.io/client-go/dynamic/dynamicinformer"
	_ "k8s.io/client-go/kubernetes/fake"
	_ "k8s.io/client-go/metadata"
	_ "k8s.io/client-go/tools/leaderelection"
	_ "k8s.io/client-go/tools/watch"
	_ "k8s.io/klog/v2"
	_ "k8s.io/utils/lru"
	_ "sigs.k8s.io/controller-runtime"
)
