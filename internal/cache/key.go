package cache

import (
	"crypto/sha256"
	"encoding/binary"
	"hash"
	"hash/crc32"
	"io"
	"os"
	"sync"
)

// A Key stands for some content.
type Key [sha256.Size]byte

// A Hash builds a Key. Each part is delimited, so different sequences of calls never run together.
type Hash struct{ state hash.Hash }

// NewHash returns an empty Hash.
func NewHash() Hash { return Hash{sha256.New()} }

func (h Hash) count(n int) { h.state.Write(binary.AppendUvarint(nil, uint64(n))) }

// Bytes adds one part.
func (h Hash) Bytes(part []byte) Hash {
	h.count(len(part))
	h.state.Write(part)
	return h
}

// Strings adds a list.
func (h Hash) Strings(list ...string) Hash {
	h.count(len(list))
	for _, s := range list {
		h.Bytes([]byte(s))
	}
	return h
}

// Keys adds a list.
func (h Hash) Keys(list ...Key) Hash {
	h.count(len(list))
	for _, key := range list {
		h.state.Write(key[:])
	}
	return h
}

// File adds a file's content, or the fact that it cannot be read.
func (h Hash) File(path string) Hash {
	content, err := os.ReadFile(path)
	if err != nil {
		return h.Strings(path, err.Error())
	}
	return h.Strings(path).Bytes(content)
}

// Sum returns the key of all that was added.
func (h Hash) Sum() Key { return Key(h.state.Sum(nil)) }

// binaryKey hashes the running program. A version would not do: builds from a clone all share one.
//
//fixlife:ignore cache-on-success a failure only turns the cache off for this run
var binaryKey = sync.OnceValues(func() (Key, error) {
	path, err := os.Executable()
	if err != nil {
		return Key{}, err
	}
	file, err := os.Open(path)
	if err != nil {
		return Key{}, err
	}
	defer file.Close() //nolint:errcheck // It is only read.
	// Nobody crafts builds that collide, and SHA-256 would take a tenth of a hook's time.
	ieee, castagnoli := crc32.NewIEEE(), crc32.New(crc32.MakeTable(crc32.Castagnoli))
	_, err = io.Copy(io.MultiWriter(ieee, castagnoli), file)
	return NewHash().Bytes(castagnoli.Sum(ieee.Sum(nil))).Sum(), err
})
