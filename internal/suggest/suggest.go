// Package suggest tells users what they may have meant by a mistyped name.
package suggest

import (
	"fmt"
	"strings"

	"github.com/xrash/smetrics"
)

// minSimilarity is the Jaro-Winkler score below which a guess would only mislead.
const minSimilarity = 0.82

// Hint ends an error about an unknown name: it offers the closest known name, or else lists them all.
func Hint(name string, known []string) string {
	best, bestScore := "", minSimilarity
	for _, candidate := range known {
		if score := smetrics.JaroWinkler(plain(name), plain(candidate), 0.7, 4); score > bestScore {
			best, bestScore = candidate, score
		}
	}
	if best == "" {
		return "use one of " + strings.Join(known, ", ")
	}
	return fmt.Sprintf("did you mean %s?", best)
}

func plain(name string) string { return strings.ToLower(strings.TrimLeft(name, "-")) }
