package cache

import (
	"encoding/binary"
	"io"
)

// A Table is a large entry of which a run needs only parts. Unlike
// Get and Put, which gob makes copy it several times, its functions never do.
type Table map[string][]byte

// GetTable returns the table that PutTable stored under key, or an empty one.
func GetTable(c *Cache, key Key) Table {
	table := Table{}
	for rest, _ := c.read(key); len(rest) > 0; {
		var row [2][]byte
		for i := range row {
			length, n := binary.Uvarint(rest)
			if n <= 0 || length > uint64(len(rest)-n) {
				return Table{}
			}
			row[i], rest = rest[n:][:length:length], rest[n:][length:]
		}
		table[string(row[0])] = row[1]
	}
	return table
}

// PutTable stores a table in place of any under the same key.
func PutTable(c *Cache, key Key, table Table) {
	c.write(key, func(w io.Writer) error {
		for name, value := range table {
			head := append(binary.AppendUvarint(nil, uint64(len(name))), name...)
			for _, part := range [][]byte{binary.AppendUvarint(head, uint64(len(value))), value} {
				if _, err := w.Write(part); err != nil {
					return err
				}
			}
		}
		return nil
	})
}
