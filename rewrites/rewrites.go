// Package rewrites is the registry of fixlife's rules. Each rule is a package below it.
package rewrites

import (
	"github.com/fixlife/fixlife/internal/rule"
	"github.com/fixlife/fixlife/rewrites/blockedsend"
	"github.com/fixlife/fixlife/rewrites/cachegrowth"
	"github.com/fixlife/fixlife/rewrites/cachemutation"
	"github.com/fixlife/fixlife/rewrites/cacheonsuccess"
	"github.com/fixlife/fixlife/rewrites/constructorgoroutine"
	"github.com/fixlife/fixlife/rewrites/droppedcontext"
	"github.com/fixlife/fixlife/rewrites/endlessloop"
	"github.com/fixlife/fixlife/rewrites/exitinlibrary"
	"github.com/fixlife/fixlife/rewrites/exitoncounter"
	"github.com/fixlife/fixlife/rewrites/initcleanup"
	"github.com/fixlife/fixlife/rewrites/loopvarescape"
	"github.com/fixlife/fixlife/rewrites/missingstop"
	"github.com/fixlife/fixlife/rewrites/nilmap"
	"github.com/fixlife/fixlife/rewrites/sleepcontext"
	"github.com/fixlife/fixlife/rewrites/watchcontext"
)

// All returns every rule, in the order in which their fixes are tried.
func All() []*rule.Rule {
	return []*rule.Rule{
		watchcontext.Rule,
		droppedcontext.Rule,
		constructorgoroutine.Rule,
		exitoncounter.Rule,
		exitinlibrary.Rule,
		cacheonsuccess.Rule,
		cachemutation.Rule,
		cachegrowth.Rule,
		sleepcontext.Rule,
		endlessloop.Rule,
		blockedsend.Rule,
		initcleanup.Rule,
		missingstop.Rule,
		loopvarescape.Rule,
		nilmap.Rule,
	}
}
