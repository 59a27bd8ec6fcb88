package engine

// Value is an argument: nil, bool, int64, Decimal, string, []byte or JSON.
type Value = any

// Decimal is a JSON number that is no int64, with every digit. It may have an exponent.
type Decimal string

// JSON is a client's object or array, as text.
type JSON string

// CellKind says how a cell's bytes appear in a reply.
type CellKind uint8

// The kinds of cell.
const (
	NullCell    CellKind = iota
	TextCell             // the engine's own text: decimals, dates and all else too
	IntegerCell          // decimal digits
	FloatCell            // the shortest digits that give the value back, or NaN, Infinity or -Infinity
	BoolCell             // starts with t or 1 when true
	BinaryCell           // the bytes themselves
	JSONCell
)

// Cell is one value of a row.
type Cell struct {
	Kind  CellKind
	Bytes []byte
	Cut   bool // Bytes is only the start, because of Query.MaxCell
}

// Sink takes a result.
type Sink interface {
	// Columns is called once, before any row, even when there are none.
	Columns(names []string)
	// Row may not keep the cells. Once it returns false, the engine reads no more and Query returns nil.
	Row(cells []Cell) (more bool)
}

// Strings is a Sink that keeps every row as text, with NULL as the empty string.
type Strings struct {
	Names []string
	Rows  [][]string
}

// Columns implements Sink.
func (s *Strings) Columns(names []string) { s.Names = names }

// Row implements Sink.
func (s *Strings) Row(cells []Cell) bool {
	row := make([]string, len(cells))
	for i, cell := range cells {
		row[i] = string(cell.Bytes)
	}
	s.Rows = append(s.Rows, row)
	return true
}

// EachRow is a Sink that calls itself for each row.
type EachRow func(cells []Cell) (more bool)

// Columns implements Sink.
func (EachRow) Columns([]string) {}

// Row implements Sink.
func (each EachRow) Row(cells []Cell) bool { return each(cells) }
