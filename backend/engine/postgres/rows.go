package postgres

import (
	"bufio"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"io"
	"slices"

	"github.com/jackc/pgx/v5/pgproto3"

	"drawbridge/backend/engine"
	"drawbridge/backend/engine/postgres/oid"
)

var errBadRow = errors.New("the server sent a malformed row")

// rowReader turns the server's rows into cells.
type rowReader struct {
	kinds []engine.CellKind // none for our own statements, whose cells are all text
	cells []engine.Cell

	description pgproto3.RowDescription // kept for its room
}

func (r *rowReader) describe(in *bufio.Reader, size int, sink engine.Sink) error {
	description := &r.description
	description.Fields = description.Fields[:0]
	if size > 0 {
		body := make([]byte, size)
		if _, err := io.ReadFull(in, body); err != nil {
			return err
		}
		if err := description.Decode(body); err != nil {
			return err
		}
	}
	names := make([]string, len(description.Fields))
	for i, field := range description.Fields {
		names[i] = string(field.Name)
		r.kinds = append(r.kinds, oid.OID(field.DataTypeOID).CellKind())
	}
	if sink != nil {
		sink.Columns(names)
	}
	return nil
}

// read passes one row to the step's sink. The cells of a row that fits the buffer point into it.
func (r *rowReader) read(in *bufio.Reader, size int, to *step) (more bool, err error) {
	var row []byte
	if size <= in.Size() {
		if row, err = in.Peek(size); err == nil {
			_, err = in.Discard(size)
		}
	} else {
		row, err = shorten(in, to.maxCell)
	}
	if err != nil {
		return false, err
	}
	if len(row) < 2 {
		return false, errBadRow
	}
	r.cells = r.cells[:0]
	for row = row[2:]; len(row) >= 4; {
		length := binary.BigEndian.Uint32(row)
		row = row[4:]
		if length == nullLength {
			r.cells = append(r.cells, engine.Cell{})
			continue
		}
		cell := engine.Cell{Kind: engine.TextCell, Cut: length&cutFlag != 0}
		length &^= cutFlag
		if int(length) > len(row) {
			return false, errBadRow
		}
		cell.Bytes, row = row[:length:length], row[length:]
		if i := len(r.cells); i < len(r.kinds) {
			cell.Kind = r.kinds[i]
		}
		if cell.Kind == engine.BinaryCell {
			digits := cell.Bytes[min(len(`\x`), len(cell.Bytes)):]
			if cell.Bytes, err = hex.AppendDecode(cell.Bytes[:0], digits); err != nil {
				return false, err
			}
		}
		if cell.Cut && len(cell.Bytes) > to.maxCell {
			cell.Bytes = cell.Bytes[:to.maxCell]
		}
		r.cells = append(r.cells, cell)
	}
	more = to.sink.Row(r.cells)
	clear(r.cells)
	return more, nil
}

const (
	nullLength = 1<<32 - 1
	cutFlag    = 1 << 31 // no cell is that long, so shorten marks a length with it
)

// shorten reads a large row without the ends of its large cells. It keeps twice maxCell, as a binary cell
// arrives in hex, and only the start of each once the row is far past any reply's size.
func shorten(in *bufio.Reader, maxCell int) ([]byte, error) {
	const stub = 1 << 10
	row := make([]byte, 2)
	if _, err := io.ReadFull(in, row); err != nil {
		return nil, err
	}
	for range binary.BigEndian.Uint16(row) {
		var header [4]byte
		if _, err := io.ReadFull(in, header[:]); err != nil {
			return nil, err
		}
		length := binary.BigEndian.Uint32(header[:])
		if length == nullLength {
			row = append(row, header[:]...)
			continue
		}
		keep := int(length)
		if maxCell > 0 && len(row) > 16*maxCell+readBuffer {
			keep = min(keep, stub)
		} else if maxCell > 0 {
			keep = min(keep, 2*maxCell+len(`\x`))
		}
		skip := int(length) - keep
		if skip > 0 {
			length = uint32(keep) | cutFlag //nolint:gosec // less than the length was
		}
		row = slices.Grow(binary.BigEndian.AppendUint32(row, length), keep)
		if _, err := io.ReadFull(in, row[len(row):len(row)+keep]); err != nil {
			return nil, err
		}
		if _, err := in.Discard(skip); err != nil {
			return nil, err
		}
		row = row[:len(row)+keep]
	}
	return row, nil
}
