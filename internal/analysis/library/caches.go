package library

import (
	"go/types"
	"regexp"
	"slices"

	"github.com/fixlife/fixlife/internal/analysis/index"
)

// cacheLibraries are the packages, with those below them, whose types are caches and nothing else.
var cacheLibraries = []string{
	"k8s.io/utils/lru", "k8s.io/apimachinery/pkg/util/cache",
	"github.com/hashicorp/golang-lru", "github.com/golang/groupcache/lru", "github.com/elastic/go-freelru",
	"github.com/patrickmn/go-cache", "zgo.at/zcache", "github.com/jellydator/ttlcache", "github.com/ReneKroon/ttlcache",
	"github.com/dgraph-io/ristretto", "github.com/allegro/bigcache", "github.com/coocood/freecache",
	"github.com/bluele/gcache", "github.com/karlseguin/ccache", "github.com/maypok86/otter",
}

// IsCacheLibrary reports whether pkg, which may be nil, holds caches and nothing else.
func IsCacheLibrary(pkg *types.Package) bool {
	return within(index.PackagePath(pkg), cacheLibraries...)
}

// A CacheOp is what a call or an index expression does to a cache.
type CacheOp uint8

// The operations.
const (
	// NoCacheOp may do anything with the entries, such as list them.
	NoCacheOp CacheOp = iota
	CacheRead
	CacheStore
	CacheEvict
	// CacheRenew sets the lifetime of an entry that is already there.
	CacheRenew
	// CacheCount counts the entries.
	CacheCount
	// CacheManage starts, stops or tunes the cache, or gives its statistics.
	CacheManage
)

var cacheMethods = map[CacheOp][]string{
	CacheRead: {
		"Get", "Load", "Peek", "Contains", "Has", "GetWithExpiration", "GetWithExpire", "GetIfPresent", "GetIFPresent",
		"GetAndRefresh", "GetInt", "GetWithBuf", "GetWithInfo", "GetEntry", "GetEntryQuietly",
	},
	CacheStore: {
		"Set", "Add", "Put", "Store", "SetDefault", "SetInt", "SetWithTTL", "SetWithExpire", "AddWithExpire",
		"AddWithLifetime", "Replace", "ReplaceWithExpire", "Swap", "LoadOrStore", "ContainsOrAdd", "PeekOrAdd",
		"GetOrSet", "GetOrAdd", "GetOrAddWithExpire", "SetIfAbsent",
	},
	CacheEvict: {
		"Delete", "Del", "DelInt", "Remove", "RemoveOldest", "Invalidate", "InvalidateAll", "Evict", "LoadAndDelete",
		"GetAndDelete", "CompareAndDelete", "Purge", "PurgeExpired", "Flush", "Clear",
		"Reset", "DeleteAll", "DeleteExpired",
	},
	CacheRenew: {"SetExpiresAfter", "SetRefreshableAfter", "Touch", "TouchWithExpire", "Extend", "Expire", "ExpireAt"},
	CacheCount: {"Len", "ItemCount", "EntryCount", "EstimatedSize", "Size"},
	CacheManage: {
		"Start", "Stop", "StopAllGoroutines", "Close", "Wait", "CleanUp", "Resize", "SetLifetime", "SetTTL", "SetMaximum",
		"UpdateMaxCost", "Stats", "Metrics", "HitCount", "MissCount", "HitRate",
	},
}

var cacheOps = func() map[string]CacheOp {
	all := map[string]CacheOp{}
	for op, names := range cacheMethods {
		for _, name := range names {
			all[name] = op
		}
	}
	return all
}()

// CacheOpOf says what a method of this name does in a cache library, a sync.Map or a cache's interface.
func CacheOpOf(method string) CacheOp { return cacheOps[method] }

var (
	lifetimeName = regexp.MustCompile(`(?i)expir|ttl|lifetime|deadline|until|max_?age`)
	sizeName     = regexp.MustCompile(`(?i)^(len|length|size|stats|itemcount|entrycount)$`)
	// notFoundName matches the names of errors, and of tests for them, that mean "there is no such thing".
	notFoundName = regexp.MustCompile(`NotFound|NotExist|NoRows|NoMatch|NoSuch`)
	teardownName = regexp.MustCompile(`(?i)^(close|stop|shutdown|cancel|kill|release|flush|sync$|remove|delete|destroy|` +
		`unlock|un(register|mount|subscribe)|clean|terminate|disconnect|rollback|commit|wait)`)
)

// IsLifetime reports whether a parameter or field says how long an entry lasts, if only as a plain number.
func IsLifetime(v *types.Var) bool {
	basic, ok := v.Type().Underlying().(*types.Basic)
	return IsTime(v.Type()) || ok && basic.Info()&types.IsNumeric != 0 && lifetimeName.MatchString(v.Name())
}

// IsTime reports whether t is a time or a duration.
func IsTime(t types.Type) bool {
	return index.IsNamed(t, "time.Time") || index.IsNamed(t, "time.Duration")
}

// ChoosesLifetime reports whether fn, which may be nil, sets a cache up to work out a lifetime from each entry.
func ChoosesLifetime(fn *types.Func) bool {
	return fn != nil && IsCacheLibrary(fn.Pkg()) && slices.Contains([]string{
		"ExpiryCreatingFunc", "ExpiryWritingFunc", "ExpiryAccessingFunc", "RefreshCreatingFunc", "RefreshWritingFunc",
	}, fn.Name())
}

// IsSizeName reports whether a method of this name by convention says how full its cache is.
func IsSizeName(name string) bool { return sizeName.MatchString(name) }

// IsNotFoundName reports whether an error of this name, or a test, is by convention for "there is no such thing".
func IsNotFoundName(name string) bool { return notFoundName.MatchString(name) }

// IsTeardownName reports whether a function of this name is by convention one that must not be tried twice.
func IsTeardownName(name string) bool { return teardownName.MatchString(name) }

// IsContainer reports whether pkg is one of the lists and heaps that a cache keeps its order in.
func IsContainer(pkg *types.Package) bool { return within(index.PackagePath(pkg), "container") }

// AddsAtomically reports whether fn, which may be nil, adds its last argument to an atomic number.
func AddsAtomically(fn *types.Func) bool {
	return PackageOf(fn) == "sync/atomic" && hasPrefix(fn.Name(), "Add")
}

// IsClockName reports whether a function or parameter of this name by convention gives or uses the present time.
func IsClockName(name string) bool { return hasWord(name, "now") || name == "Since" || name == "Until" }

// IsChance reports whether fn, which may be nil, gives a random number.
func IsChance(fn *types.Func) bool { return within(PackageOf(fn), "math/rand") }
