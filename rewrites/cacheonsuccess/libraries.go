package cacheonsuccess

import (
	"go/types"
	"regexp"
	"slices"
	"strings"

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

// methodKinds says what the methods of cache libraries, sync.Map and cache interfaces do.
var methodKinds = map[string]accessKind{
	"Get": reads, "Load": reads, "Peek": reads, "Contains": reads, "Has": reads, "GetWithExpiration": reads,
	"GetWithExpire": reads, "GetIfPresent": reads, "GetAndRefresh": reads,

	"Set": stores, "Add": stores, "Put": stores, "Store": stores, "SetDefault": stores, "SetWithTTL": stores,
	"SetWithExpire": stores, "AddWithLifetime": stores, "Replace": stores, "Swap": stores, "LoadOrStore": stores,
	"ContainsOrAdd": stores, "PeekOrAdd": stores, "GetOrSet": stores, "SetIfAbsent": stores,

	"Delete": evicts, "Del": evicts, "Remove": evicts, "Invalidate": evicts, "Evict": evicts, "LoadAndDelete": evicts,
	"CompareAndDelete": evicts, "Purge": evicts, "Flush": evicts, "Clear": evicts, "DeleteAll": evicts,
}

// purePackages, with those below them, compute their results from their arguments.
var purePackages = []string{
	"regexp", "strconv", "encoding", "net/url", "net/netip", "net/mail", "mime", "path", "time", "fmt", "strings", "bytes",
	"reflect", "go/parser", "go/format", "text/template", "html/template", "crypto/x509", "crypto/aes", "crypto/cipher", "hash",
	"golang.org/x/text", "golang.org/x/mod", "golang.org/x/net/idna", "google.golang.org/protobuf",
	"sigs.k8s.io/yaml", "gopkg.in/yaml.v2", "gopkg.in/yaml.v3", "go.yaml.in/yaml",
	"github.com/google/cel-go", "github.com/expr-lang/expr", "github.com/gobwas/glob",
	"github.com/Masterminds/semver", "github.com/blang/semver", "github.com/hashicorp/go-version",
	"k8s.io/apimachinery/pkg/labels", "k8s.io/apimachinery/pkg/fields", "k8s.io/apimachinery/pkg/runtime",
	"k8s.io/apimachinery/pkg/apis/meta", "k8s.io/apimachinery/pkg/api/resource", "k8s.io/client-go/util/jsonpath",
	// These build clients from configuration, and make no request without a context.
	"k8s.io/client-go/rest", "k8s.io/client-go/tools/clientcmd", "k8s.io/apiserver/pkg/util/webhook",
}

// settings are the functions that read how the process was built or set up, which does not change.
var settings = []string{
	"os.Executable", "os.Getwd", "os.Hostname", "os.UserCacheDir", "os.UserConfigDir", "os.UserHomeDir", "os/exec.LookPath", "os/user.Current",
	"embed.FS.Open", "embed.FS.ReadDir", "embed.FS.ReadFile",
}

var (
	// pureName matches the conventional names of pure functions, and reachesOut the exceptions.
	pureName = regexp.MustCompile(`^(Parse|Compile|Marshal|Unmarshal|Decode|Encode|Convert|Split)([A-Z0-9]|$)|KeyFunc$|` +
		`^New(ForConfig|Writer|Reader|Encoder|Decoder|Cipher|Request)`)
	reachesOut = regexp.MustCompile(`Files?$|Dir$|Glob$|^(EvalSymlinks|SystemCertPool|Into|Raw|Get)$`)
	// requestName matches the conventional names of functions that ask something of the outside world.
	requestName = regexp.MustCompile(`^(Dial|Connect|Open|Get|Fetch|List|Ping|Read|Query|Load|Resolve|Lookup|Describe|Do|Request|Call|Discover|Server|Login|Auth)`)
	// notFoundName matches the names of errors, and of tests for them, that mean "there is no such thing".
	notFoundName = regexp.MustCompile(`NotFound|NotExist|NoRows|NoMatch|NoSuch`)
)

func inAny(pkg *types.Package, roots []string) bool {
	path := index.PackagePath(pkg)
	return slices.ContainsFunc(roots, func(root string) bool { return path == root || strings.HasPrefix(path, root+"/") })
}

// isPure reports whether a function with no source would fail again in the same way.
func isPure(fn *types.Func) bool {
	return inAny(fn.Pkg(), cacheLibraries) || slices.Contains(settings, index.Name(fn)) ||
		(inAny(fn.Pkg(), purePackages) || pureName.MatchString(fn.Name())) && !reachesOut.MatchString(fn.Name())
}

// doesIO reports whether a function with no source, and not known to be pure, shows a sign of input or output.
func doesIO(fn *types.Func) bool {
	host, _, _ := strings.Cut(index.PackagePath(fn.Pkg()), "/")
	recv := fn.Signature().Recv()
	return !strings.Contains(host, ".") || recv != nil && types.IsInterface(recv.Type()) || requestName.MatchString(fn.Name())
}
