// Package cache keeps work between runs, in files named by a hash of all that
// the work depended on. It is an optimisation only: an entry that is missing,
// damaged or cannot be written is a miss, never an error.
package cache

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"encoding/gob"
	"encoding/hex"
	"errors"
	"hash/crc32"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

const (
	// maxBytes bounds the folder. The entries that were used longest ago go first.
	maxBytes = 256 << 20
	// minEntryBytes is the least that an entry counts for, which bounds their number too.
	minEntryBytes = 256 << 10

	// The folder may be shared with other things, so only files with this suffix are ever removed.
	suffix        = ".fixlife"
	checksumBytes = 4
)

// A Cache is a folder of entries, which any number of processes may share.
// A nil Cache holds nothing.
type Cache struct {
	dir string
	// binary is part of every entry's name, so no build reads what another wrote.
	binary   Key
	maxBytes int64
}

// Open returns the cache in dir. It is nil if dir is "" or the running program cannot be identified.
func Open(dir string) *Cache {
	if dir == "" {
		return nil
	}
	binary, err := binaryKey()
	if err != nil {
		return nil
	}
	return &Cache{dir: dir, binary: binary, maxBytes: maxBytes}
}

func (c *Cache) path(key Key) string {
	name := NewHash().Keys(c.binary, key).Sum()
	return filepath.Join(c.dir, hex.EncodeToString(name[:])+suffix)
}

// Get returns the value that Put stored under key.
func Get[T any](c *Cache, key Key) (value T, ok bool) {
	var decoded T
	if body, ok := c.read(key); !ok || gob.NewDecoder(bytes.NewReader(body)).Decode(&decoded) != nil {
		return value, false
	}
	return decoded, true
}

// Put stores a value, which encoding/gob must be able to encode, in place of any under the same key.
func Put[T any](c *Cache, key Key, value T) {
	c.write(key, func(w io.Writer) error { return gob.NewEncoder(w).Encode(value) })
}

func (c *Cache) read(key Key) (body []byte, ok bool) {
	if c == nil {
		return nil, false
	}
	path := c.path(key)
	entry, err := os.ReadFile(path)
	if err != nil || len(entry) < checksumBytes {
		return nil, false
	}
	body, checksum := entry[:len(entry)-checksumBytes], entry[len(entry)-checksumBytes:]
	if binary.BigEndian.Uint32(checksum) != crc32.ChecksumIEEE(body) {
		return nil, false
	}
	now := time.Now()
	_ = os.Chtimes(path, now, now) // at worst the entry is dropped early
	return body, true
}

// write renames a finished file into place, so a reader sees the old entry or the new one.
func (c *Cache) write(key Key, writeBody func(io.Writer) error) {
	// Entries hold the user's source code.
	if c == nil || os.MkdirAll(c.dir, 0o700) != nil {
		return
	}
	staged, err := os.CreateTemp(c.dir, "staged-*"+suffix)
	if err != nil {
		return
	}
	out, checksum := bufio.NewWriter(staged), crc32.NewIEEE()
	err = errors.Join(writeBody(io.MultiWriter(out, checksum)),
		binary.Write(out, binary.BigEndian, checksum.Sum32()), out.Flush(), staged.Close())
	if err != nil || os.Rename(staged.Name(), c.path(key)) != nil {
		_ = os.Remove(staged.Name()) // or else trim does, in time
		return
	}
	c.trim()
}

func (c *Cache) trim() {
	listing, _ := os.ReadDir(c.dir)
	var entries []os.FileInfo
	for _, listed := range listing {
		if !strings.HasSuffix(listed.Name(), suffix) || !listed.Type().IsRegular() {
			continue
		}
		if info, err := listed.Info(); err == nil {
			entries = append(entries, info)
		}
	}
	slices.SortFunc(entries, func(a, b os.FileInfo) int { return b.ModTime().Compare(a.ModTime()) })
	var total int64
	for _, entry := range entries {
		if total += max(entry.Size(), minEntryBytes); total > c.maxBytes {
			_ = os.Remove(filepath.Join(c.dir, entry.Name())) // another process may have been first
		}
	}
}
