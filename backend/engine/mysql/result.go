package mysql

import (
	"bytes"
	"fmt"
	"math"
	"strconv"

	"drawbridge/backend/engine"
)

// The column types of the protocol that need more than their text.
const (
	typeTiny      = 1
	typeShort     = 2
	typeLong      = 3
	typeFloat     = 4
	typeDouble    = 5
	typeTimestamp = 7
	typeLongLong  = 8
	typeInt24     = 9
	typeDate      = 10
	typeTime      = 11
	typeDateTime  = 12
	typeYear      = 13
	typeVarChar   = 15
	typeBit       = 16
	typeVector    = 242
	typeJSON      = 245
	typeTinyBlob  = 249 // this and all above are strings

	unsignedFlag    = 32
	zeroFillFlag    = 64
	binaryFlag      = 128
	binaryCollation = 63
)

type resultColumn struct {
	name     string
	kind     engine.CellKind
	wireType byte
	flags    uint16
	decimals byte
}

// result is the answer to one statement.
type result struct {
	wire     *wire
	columns  []resultColumn // none unless it has rows
	binary   bool           // the rows are a prepared statement's
	done     bool
	affected int64
	insertID uint64

	cells []engine.Cell
	ends  []int
	data  []byte
}

// result starts to read the next answer. For a prepared statement, it takes the columns that PREPARE gave.
func (w *wire) result(prepared []resultColumn) (*result, error) {
	packet, err := w.begin()
	if err != nil {
		return nil, err
	}
	r := &result{wire: w, binary: prepared != nil}
	f := fields{bytes: packet}
	switch packet[0] {
	case okPacket:
		f.next(1)
		r.affected, r.insertID, r.done = int64(f.length()), f.length(), true
		return r, w.checkStatus(f.fixed(2))
	case nullValue: // the server asks for a local file
		return nil, w.check(errProtocol)
	}
	count := int(f.length())
	w.inRows = true
	if len(f.bytes) == 1 && f.bytes[0] == 0 { // MariaDB leaves out columns that have not changed
		r.columns = prepared
		return r, w.skipEOF()
	}
	r.columns, err = w.columns(count)
	return r, err
}

// checkStatus refuses a second result, which only a second statement or a procedure could give.
func (w *wire) checkStatus(status uint64) error {
	if status&moreResultsStatus != 0 {
		return w.check(errProtocol)
	}
	return nil
}

// prepared reads the answer to PREPARE, for a statement without parameters.
func (w *wire) prepared() (id string, columns []resultColumn, err error) {
	packet, err := w.begin()
	if err != nil {
		return "", nil, err
	}
	f := fields{bytes: packet[1:]}
	id, count := string(f.next(4)), int(f.fixed(2))
	if f.fixed(2) != 0 {
		return "", nil, w.check(errProtocol)
	}
	if count == 0 {
		return id, []resultColumn{}, nil
	}
	columns, err = w.columns(count)
	return id, columns, err
}

func (w *wire) columns(count int) ([]resultColumn, error) {
	columns := make([]resultColumn, 0, min(count, 4096))
	for range count {
		packet, err := w.packet()
		if err != nil {
			return nil, w.check(err)
		}
		columns = append(columns, readColumn(packet))
	}
	return columns, w.skipEOF()
}

func (w *wire) skipEOF() (err error) {
	if !w.deprecateEOF {
		_, err = w.packet()
	}
	return err
}

func readColumn(packet []byte) resultColumn {
	f := fields{bytes: packet}
	for range 4 { // catalogue, schema, alias and table
		f.text()
	}
	column := resultColumn{name: string(f.text()), kind: engine.TextCell}
	f.text()
	const fixedPart = 13
	isJSON := len(f.bytes) > fixedPart && bytes.Contains(f.text(), []byte("\x01\x04json")) // MariaDB's extended metadata
	f.next(1)
	collation := f.fixed(2)
	f.next(4)
	column.wireType, column.flags, column.decimals = byte(f.fixed(1)), uint16(f.fixed(2)), byte(f.fixed(1))
	switch t := column.wireType; {
	case t == typeJSON || isJSON:
		column.kind = engine.JSONCell
	case t == typeFloat || t == typeDouble:
		column.kind = engine.FloatCell
	case t == typeBit || integerWidth(t) > 0:
		column.kind = engine.IntegerCell
	case collation == binaryCollation && (t >= typeTinyBlob || t == typeVarChar || t == typeVector):
		column.kind = engine.BinaryCell
	}
	return column
}

func integerWidth(wireType byte) int {
	switch wireType {
	case typeTiny:
		return 1
	case typeShort, typeYear:
		return 2
	case typeLong, typeInt24:
		return 4
	case typeLongLong:
		return 8
	}
	return 0
}

func (r *result) names() []string {
	names := make([]string, len(r.columns))
	for i, column := range r.columns {
		names[i] = column.name
	}
	return names
}

// row returns the next row, which is valid until the one after; or nil at the end.
func (r *result) row(maxCell int) ([]engine.Cell, error) {
	if r.done {
		return nil, nil
	}
	w := r.wire
	first, err := w.header()
	if err != nil {
		return nil, err
	}
	if first == errorPacket || first == eofPacket && !w.more {
		r.done, w.inRows = true, false
		packet, err := w.rest()
		if err != nil {
			return nil, err
		}
		f := fields{bytes: packet[1:]}
		f.next(2) // two zero counts, or the warnings of an old server
		return nil, w.checkStatus(f.fixed(2))
	}
	if maxCell == 0 {
		maxCell = math.MaxInt
	}
	r.cells, r.ends, r.data = r.cells[:0], r.ends[:0], r.data[:0]
	nulls := 0
	if r.binary {
		nulls = 1 + (len(r.columns)+9)/8
		if r.data, err = w.take(r.data, nulls, nulls); err != nil {
			return nil, err
		}
	}
	for i := range r.columns {
		cell := engine.Cell{}
		if !r.binary || r.data[1+(i+2)/8]&(1<<((i+2)%8)) == 0 {
			if cell, err = r.readCell(&r.columns[i], maxCell); err != nil {
				return nil, err
			}
		}
		r.cells, r.ends = append(r.cells, cell), append(r.ends, len(r.data))
	}
	start := nulls
	for i, end := range r.ends {
		r.cells[i].Bytes, start = r.data[start:end:end], end
	}
	return r.cells, w.endPacket()
}

// readCell appends a cell's bytes to the row's.
func (r *result) readCell(column *resultColumn, maxCell int) (cell engine.Cell, err error) {
	length := 0
	if r.binary {
		length = column.binaryWidth()
	}
	if length == 0 {
		if length, err = r.wire.takeLength(); err != nil || length < 0 {
			return cell, err
		}
	}
	keep, start := max(maxCell, 128), len(r.data) // no number or date is ever cut
	if r.data, err = r.wire.take(r.data, length, keep); err != nil {
		return cell, err
	}
	switch raw := r.data[start:]; {
	case column.wireType == typeBit && column.flags&binaryFlag == 0 && len(raw) <= 8: // with the flag, MariaDB has sent digits
		var bits uint64
		for _, b := range raw {
			bits = bits<<8 | uint64(b)
		}
		r.data = strconv.AppendUint(r.data[:start], bits, 10)
	case r.binary:
		r.data = column.appendText(r.data[:start], raw)
	case column.flags&zeroFillFlag != 0 && column.kind != engine.TextCell:
		for len(raw) > 1 && raw[0] == '0' && isDigit(raw[1]) {
			raw = raw[1:]
		}
		r.data = append(r.data[:start], raw...)
	}
	return engine.Cell{Kind: column.kind, Cut: length > keep}, nil
}

// binaryWidth is zero where a length comes first.
func (c *resultColumn) binaryWidth() int {
	switch c.wireType {
	case typeFloat:
		return 4
	case typeDouble:
		return 8
	}
	return integerWidth(c.wireType)
}

// appendText spells a value of the binary protocol as the text protocol would. The two slices may overlap.
func (c *resultColumn) appendText(to, raw []byte) []byte {
	f := fields{bytes: raw}
	switch t := c.wireType; {
	case t == typeFloat:
		return strconv.AppendFloat(to, float64(math.Float32frombits(uint32(f.fixed(4)))), 'g', -1, 32)
	case t == typeDouble:
		return strconv.AppendFloat(to, math.Float64frombits(f.fixed(8)), 'g', -1, 64)
	case integerWidth(t) > 0 && c.flags&unsignedFlag != 0:
		return strconv.AppendUint(to, f.fixed(len(raw)), 10)
	case integerWidth(t) > 0:
		spare := 64 - 8*len(raw)
		return strconv.AppendInt(to, int64(f.fixed(len(raw))<<spare)>>spare, 10)
	case t == typeDate:
		return fmt.Appendf(to, "%04d-%02d-%02d", f.fixed(2), f.fixed(1), f.fixed(1))
	case t == typeDateTime || t == typeTimestamp:
		return c.appendClock(to, fmt.Sprintf("%04d-%02d-%02d %02d", f.fixed(2), f.fixed(1), f.fixed(1), f.fixed(1)), &f)
	case t == typeTime:
		sign := "-"[:f.fixed(1)&1]
		return c.appendClock(to, fmt.Sprintf("%s%02d", sign, 24*f.fixed(4)+f.fixed(1)), &f)
	}
	return append(to, raw...)
}

func (c *resultColumn) appendClock(to []byte, upToHours string, f *fields) []byte {
	text := fmt.Sprintf("%s:%02d:%02d.%06d", upToHours, f.fixed(1), f.fixed(1), f.fixed(4))
	if c.decimals == 0 {
		return append(to, text[:len(text)-7]...)
	}
	return append(to, text[:len(text)-6+int(min(c.decimals, 6))]...)
}

// answer is a whole small result, or the server's refusal.
type answer struct {
	rows     [][]string // NULL is the empty string
	affected int64
	insertID uint64
	failure  *serverError
}

// answer reads the next one. Its error is the link's.
func (w *wire) answer() (a answer, err error) {
	r, err := w.result(nil)
	var rows engine.Strings
	for err == nil && !r.done {
		var cells []engine.Cell
		if cells, err = r.row(0); cells != nil {
			rows.Row(cells)
		}
	}
	if failure := asServerError(err); failure != nil && !w.broken {
		return answer{failure: failure}, nil
	} else if err != nil {
		return a, err
	}
	return answer{rows: rows.Rows, affected: r.affected, insertID: r.insertID}, nil
}

// ask runs statements in one round trip.
func (w *wire) ask(statements ...string) ([]answer, error) {
	for _, sql := range statements {
		w.queue(comQuery, sql)
	}
	return w.answers(len(statements))
}

func (w *wire) answers(count int) (answers []answer, err error) {
	answers = make([]answer, count)
	for i := range answers {
		if answers[i], err = w.answer(); err != nil {
			return nil, err
		}
	}
	return answers, nil
}

// cell returns the empty string for one that is not there.
func (a answer) cell(row, column int) string {
	if row >= len(a.rows) || column >= len(a.rows[row]) {
		return ""
	}
	return a.rows[row][column]
}

// firstFailure returns the first refusal among the answers, as a fault.
func firstFailure(answers ...answer) error {
	for _, a := range answers {
		if a.failure != nil {
			return a.failure.fault()
		}
	}
	return nil
}
