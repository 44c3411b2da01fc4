// Package fixture keeps go mod tidy from dropping what the rules' fixtures import.
package fixture

import (
	_ "k8s.io/client-go/dynamic/dynamicinformer"
	_ "k8s.io/client-go/tools/watch"
)
