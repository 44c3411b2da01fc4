package library

import (
	"go/types"
	"regexp"
	"slices"
	"strings"

	"github.com/fixlife/fixlife/internal/analysis/index"
)

// deterministic are the packages, with those below them, that compute their results from their arguments.
var deterministic = []string{
	"regexp", "strconv", "encoding", "net/url", "net/netip", "net/mail",
	"mime", "path", "time", "fmt", "strings", "bytes",
	"reflect", "go/parser", "go/format", "text/template", "html/template", "crypto/x509", "crypto/aes", "crypto/cipher",
	"hash", "golang.org/x/text", "golang.org/x/mod", "golang.org/x/net/idna", "google.golang.org/protobuf",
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
	"os.Executable", "os.Getwd", "os.Hostname", "os.UserCacheDir", "os.UserConfigDir", "os.UserHomeDir",
	"os/exec.LookPath", "os/user.Current", "embed.FS.Open", "embed.FS.ReadDir", "embed.FS.ReadFile",
}

var (
	// deterministicName matches the conventional names of such functions, and reachesOut the exceptions.
	deterministicName = regexp.MustCompile(`^(Parse|Compile|Marshal|Unmarshal|Decode|Encode|Convert|Split)([A-Z0-9]|$)|` +
		`KeyFunc$|^New(ForConfig|Writer|Reader|Encoder|Decoder|Cipher|Request)`)
	reachesOut = regexp.MustCompile(`Files?$|Dir$|Glob$|^(EvalSymlinks|SystemCertPool|Into|Raw|Get)$`)
	// requestName matches the conventional names of functions that ask something of the outside world.
	requestName = regexp.MustCompile(`^(Dial|Connect|Open|Get|Fetch|List|Ping|Read|Query|Load|Resolve|Lookup|Describe|` +
		`Do|Request|Call|Discover|Server|Login|Auth)`)
)

// IsDeterministic reports whether a function whose body is not read would fail again in the same way. fn may be nil.
func IsDeterministic(fn *types.Func) bool {
	return fn != nil && (IsCacheLibrary(fn.Pkg()) || index.Is(fn, settings...) ||
		(within(PackageOf(fn), deterministic...) || deterministicName.MatchString(fn.Name())) &&
			!reachesOut.MatchString(fn.Name()))
}

// SuggestsIO reports whether a function whose body is not read, and that is not deterministic, shows a sign of I/O.
func SuggestsIO(fn *types.Func) bool {
	host, _, _ := strings.Cut(PackageOf(fn), "/")
	recv := fn.Signature().Recv()
	return !strings.Contains(host, ".") || recv != nil && types.IsInterface(recv.Type()) ||
		requestName.MatchString(fn.Name())
}

// IsStream reports whether t is a reader of something other than memory.
func IsStream(t types.Type) bool {
	return index.Method(t, "Read") != nil && index.Method(t, "Len") == nil
}

var (
	readingWords = strings.Fields(`get fetch load lookup look read list find query search resolve describe discover stat
		peek head ping probe inspect retrieve download scan select decode unmarshal parse into exists has is can allowed
		open dial connect new gather collect name info status version config metadata mapping`)
	writingWords = strings.Fields(`accept ack acquire activate add advance alert alloc allocate append apply approve
		archive assign attach award backup ban bill bind book broadcast bump burn buy cancel capture charge checkout claim
		commit confirm consume create credit debit decr decrement deduct delete deliver deploy deposit dequeue destroy
		detach disable disburse dispatch drain drop email emit enable enqueue enrol enroll evict exec execute finalize fire
		flush forward fulfil fulfill grant handle import incr increment ingest insert install invite invoice invoke issue
		kill launch mail mark migrate mint mkdir modify mount move mutate next notify page patch pay payout perform
		persist place pop post print process produce promote provision publish purchase purge push put reboot record
		redeem refund register release remit remove rename renew reply reserve reset restart restore revoke rollback
		rotate run save schedule sell send set settle ship signup sms spawn spend start stop store submit subscribe sync
		take terminate transfer transmit trigger truncate unlink update upgrade upload upsert void vote withdraw write`)
	// housekeeping are the calls of the I/O packages that only carry on a read, or end one.
	housekeeping = []string{
		"Close", "Err", "Next", "Seek", "Columns", "SetDeadline", "SetReadDeadline", "Walk", "WalkDir",
	}

	word        = regexp.MustCompile(`[A-Z]+[a-z]*|[a-z]+`)
	onlyOnce    = regexp.MustCompile(`(?i)idempoten|de-?dup|duplicate|nonce|(at most|exactly)\s+once|twice`)
	sqlMutation = regexp.MustCompile(`(?i)\b(insert\s+into|update\s+\S+\s+set|delete\s+from|nextval)\b`)
)

// IsReadName says whether a function of this name by convention only reads (Get, isAllowed),
// or changes something (Charge, getOrCreate, sender). Most nouns and many verbs say neither.
func IsReadName(name string) index.Truth {
	words := word.FindAllString(name, -1)
	for i := range words {
		words[i] = strings.ToLower(words[i])
	}
	reads := func(w string) bool { return slices.Contains(readingWords, w) }
	writes := func(w string) bool {
		return slices.Contains(writingWords, w) || strings.HasSuffix(w, "er") &&
			(slices.Contains(writingWords, w[:len(w)-1]) || slices.Contains(writingWords, w[:len(w)-2]))
	}
	// After a verb that reads, the other words are its object, as in GetInvoice.
	if len(words) > 0 && reads(words[0]) {
		second := slices.IndexFunc(words, func(w string) bool { return w == "and" || w == "or" })
		return index.TruthOf(second < 0 || !slices.ContainsFunc(words[second:], writes))
	}
	switch {
	case slices.ContainsFunc(words, writes):
		return index.No
	case slices.ContainsFunc(words, reads):
		return index.Yes
	}
	return index.Unknown
}

// OnlyReads says whether the tables know fn, which may be nil, to change nothing outside the process.
func OnlyReads(fn *types.Func) bool {
	if fn == nil {
		return false
	}
	// A TokenReview or an access review is created to be answered, and is not kept.
	recv := fn.Signature().Recv()
	reviews := recv != nil && strings.HasSuffix(index.TypeName(recv.Type()), "ReviewInterface")
	behaviour := BehaviourOf(fn)
	return behaviour == Queries || reviews || hasPrefix(fn.Name(), "Ignore") ||
		behaviour == Commands && slices.Contains(housekeeping, fn.Name()) ||
		IsDeterministic(fn) && !hasPrefix(fn.Name(), "Do", "Encode", "Fprint", "Stream")
}

// SpeaksOfDuplicates reports whether a name or comment says that something must not be done twice.
func SpeaksOfDuplicates(text string) bool { return onlyOnce.MatchString(text) }

// IsSQLMutation reports whether text is a statement that changes a database.
func IsSQLMutation(text string) bool { return sqlMutation.MatchString(text) }

// IsMemoryWriter reports whether what is written to a value of type t stays in memory.
func IsMemoryWriter(t types.Type) bool {
	return slices.Contains([]string{"bytes.Buffer", "strings.Builder"}, index.TypeName(t)) ||
		index.Method(t, "Sum") != nil
}
