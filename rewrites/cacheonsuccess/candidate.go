package cacheonsuccess

import (
	"bytes"

	"github.com/fixlife/fixlife/internal/rule"
)

// candidate holds for a file that could hold a lookup.
func candidate(text []byte, _ rule.Options) bool {
	return bytes.Contains(text, []byte("func")) || bytes.Contains(text, []byte("OnceValue"))
}
