// Package rewrites is the registry of fixlife's rules. Each rule is a package below it.
package rewrites

import (
	"github.com/fixlife/fixlife/internal/rule"
	"github.com/fixlife/fixlife/rewrites/cacheonsuccess"
)

// All returns every rule, in the order in which their fixes are tried.
func All() []*rule.Rule {
	return []*rule.Rule{
		cacheonsuccess.Rule,
	}
}
