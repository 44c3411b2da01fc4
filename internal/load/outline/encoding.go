package outline

import (
	"encoding/binary"
	"errors"
	"io"
	"slices"
)

// AppendBinary implements encoding.BinaryAppender. encoding/gob would allocate ten times the result.
func (o *Outline) AppendBinary(data []byte) ([]byte, error) {
	// The tables are smaller than the text.
	data = slices.Grow(data, 2*len(o.text))
	err := errors.Join(
		appendTable(&data, o.First), appendTable(&data, o.groups), appendTable(&data, o.pieces),
		appendTable(&data, o.uses), appendTable(&data, o.borrows), appendTable(&data, o.imports),
		appendTable(&data, o.exported), appendTable(&data, o.methods),
	)
	return append(data, o.text...), err
}

// UnmarshalBinary implements encoding.BinaryUnmarshaler.
func (o *Outline) UnmarshalBinary(data []byte) error {
	err := errors.Join(
		cutTable(&data, &o.First), cutTable(&data, &o.groups), cutTable(&data, &o.pieces),
		cutTable(&data, &o.uses), cutTable(&data, &o.borrows), cutTable(&data, &o.imports),
		cutTable(&data, &o.exported), cutTable(&data, &o.methods),
	)
	o.text = string(data)
	return err
}

func appendTable[Row any](data *[]byte, table []Row) (err error) {
	*data, err = binary.Append(binary.AppendUvarint(*data, uint64(len(table))), binary.LittleEndian, table)
	return err
}

func cutTable[Row any](data *[]byte, table *[]Row) error {
	rows, head := binary.Uvarint(*data)
	if head <= 0 || rows > uint64(len(*data)) {
		return io.ErrUnexpectedEOF
	}
	*table = make([]Row, rows)
	size, err := binary.Decode((*data)[head:], binary.LittleEndian, *table)
	*data = (*data)[head+size:]
	return err
}
