package engine

import (
	"fmt"
	"slices"

	"github.com/fixlife/fixlife/internal/cache"
	"github.com/fixlife/fixlife/internal/rule"
)

// planOrRecall returns the outcome of an earlier run on the same input, or else plans.
func (r *run) planOrRecall(store *cache.Cache) *outcome {
	fingerprint, repeatable := r.snapshot.Fingerprint()
	repeatable = repeatable && r.repeatable()
	key := cache.NewHash().Strings("outcome").Keys(fingerprint, r.key()).Sum()
	if repeatable {
		if known, ok := cache.Get[*outcome](store, key); ok {
			return known
		}
	}
	// An edit seldom changes which packages the rules look into, and knowing them spares running the rules again.
	focusKey := r.focusKey()
	expected, _ := cache.Get[[]string](store, focusKey)
	if !r.Reference {
		r.snapshot.Focus(expected...)
	}
	planned := r.plan()
	planned.Declared = r.declaredFunctions()
	if r.ctx.Err() != nil {
		return planned
	}
	if wanted := r.snapshot.Wanted(); !slices.Equal(wanted, expected) && (r.snapshot.HasWidened() || expected != nil) {
		cache.Put(store, focusKey, wanted)
	}
	if r.snapshot.Save(); repeatable {
		cache.Put(store, key, planned)
	}
	return planned
}

// focusKey is the same for runs of the same rules on the same files, whatever those hold.
func (r *run) focusKey() cache.Key {
	return cache.NewHash().Strings("focus").Strings(rule.Names(r.Rules)...).Strings(r.paths...).Sum()
}

// repeatable reports whether key stands for the answers of the request's functions too.
func (r *Request) repeatable() bool {
	return r.Review == nil && r.Goroutines == nil &&
		(r.FilterKey != "" || r.Exclude == nil && r.ExcludeRule == nil && r.Keep == nil)
}

// key covers every field that is not known to leave a workspace's outcome alone, so a new field cannot be forgotten.
func (r *Request) key() cache.Key {
	data := *r
	data.LogicalDir, data.Args = "", nil // the snapshot's fingerprint has what they select
	data.Rules, data.Exclude, data.ExcludeRule, data.Keep, data.Progress, data.CacheDir = nil, nil, nil, nil, nil, ""
	return cache.NewHash().Strings(rule.Names(r.Rules)...).Strings(fmt.Sprintf("%#v", data)).Sum()
}
