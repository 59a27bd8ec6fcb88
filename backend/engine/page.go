package engine

import (
	"bytes"
	"encoding/hex"
	"encoding/json"
	"strconv"
	"unicode/utf8"
)

// Page is a Sink that writes one page of a result as the JSON of a reply.
type Page struct {
	Offset, Limit int
	Budget        int // bytes
	// Scrub, if set, rewrites text before it is encoded.
	Scrub func([]byte) []byte

	Count     int
	Truncated bool

	out     []byte
	names   []string
	skipped int
	cut     []string
}

// Columns implements Sink.
func (p *Page) Columns(names []string) {
	p.names = names
	p.out = append(make([]byte, 0, 1024), `{"columns":`...)
	p.out = append(appendStrings(p.out, names), `,"rows":[`...)
}

// Row implements Sink.
func (p *Page) Row(cells []Cell) bool {
	if p.skipped < p.Offset {
		p.skipped++
		return true
	}
	if p.Count == p.Limit || p.cut != nil {
		p.Truncated = true
		return false
	}
	start, room := len(p.out), p.Budget-min(p.Budget/8, trailerRoom)
	if p.Count > 0 {
		p.out = append(p.out, ',')
	}
	p.appendRow(cells, p.Budget)
	if p.Count > 0 && (len(p.out) > room || p.cut != nil) {
		p.out, p.cut, p.Truncated = p.out[:start], nil, true
		return false
	}
	// A first row must be given, or paging would never get past it.
	for width := p.Budget; len(p.out) > room && width > narrowestCell; {
		width = max(min(width*15/16, int(int64(width)*int64(room)/int64(len(p.out)))), narrowestCell)
		p.out, p.cut = p.out[:start], nil
		p.appendRow(cells, width)
	}
	p.Count++
	if p.Count == 8 {
		p.out = append(make([]byte, 0, min(len(p.out)/8*p.Limit*9/8, p.Budget)+256), p.out...)
	}
	return true
}

// trailerRoom is the part of the budget that is left for what follows the rows.
const trailerRoom = 1 << 10

// narrowestCell is wider than any number or timestamp, which cutting would falsify.
const narrowestCell = 64

func (p *Page) appendRow(cells []Cell, width int) {
	p.out = append(p.out, '[')
	for i, cell := range cells {
		if i > 0 {
			p.out = append(p.out, ',')
		}
		if p.Scrub != nil && (cell.Kind == TextCell || cell.Kind == JSONCell) {
			cell.Bytes = p.Scrub(cell.Bytes)
		}
		if cell.Cut || len(cell.Bytes) > width {
			cell, p.cut = cell.Shortened(width), append(p.cut, p.names[i])
		}
		p.out = cell.AppendJSON(p.out)
	}
	p.out = append(p.out, ']')
}

// Field is a member that a reply has beside its rows.
type Field struct {
	Name  string
	Value any
}

// Finish returns the reply.
func (p *Page) Finish(fields ...Field) ([]byte, error) {
	if p.out == nil {
		p.Columns(nil)
	}
	out := strconv.AppendInt(append(p.out, `],"row_count":`...), int64(p.Count), 10)
	out = strconv.AppendBool(append(out, `,"truncated":`...), p.Truncated)
	if p.Truncated {
		out = strconv.AppendInt(append(out, `,"next_offset":`...), int64(p.Offset+p.Count), 10)
	}
	if p.cut != nil {
		out = appendStrings(append(out, `,"cut":`...), p.cut)
	}
	for _, field := range fields {
		value, err := Marshal(field.Value)
		if err != nil {
			return nil, err
		}
		out = append(append(appendString(append(out, ','), []byte(field.Name)), ':'), value...)
	}
	return append(out, '}'), nil
}

// Marshal writes compact JSON that leaves <, > and & as they are, since escapes cost a model tokens.
func Marshal(value any) ([]byte, error) {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(value)
	return bytes.TrimSuffix(out.Bytes(), []byte("\n")), err
}

// Shortened returns the start of the cell: at most width bytes, and whole characters.
func (c Cell) Shortened(width int) Cell {
	c.Bytes = c.Bytes[:min(width, len(c.Bytes))]
	if c.Kind == BinaryCell {
		return c
	}
	for range utf8.UTFMax - 1 {
		if last, size := utf8.DecodeLastRune(c.Bytes); last == utf8.RuneError && size == 1 {
			c.Bytes = c.Bytes[:len(c.Bytes)-1]
		}
	}
	c.Kind = TextCell
	return c
}

// Text renders the cell for a person; nil is NULL.
func (c Cell) Text() *string {
	if c.Kind == NullCell {
		return nil
	}
	text := string(c.Bytes)
	if c.Kind == BinaryCell || c.Kind == BoolCell || !utf8.Valid(c.Bytes) {
		text = string(bytes.Trim(c.AppendJSON(nil), `"`))
	}
	return &text
}

// AppendJSON renders the cell so that no reader of JSON loses anything.
func (c Cell) AppendJSON(out []byte) []byte {
	switch text := c.Bytes; c.Kind {
	case NullCell:
		return append(out, "null"...)
	case BoolCell:
		return strconv.AppendBool(out, len(text) > 0 && (text[0] == 't' || text[0] == '1'))
	case BinaryCell:
		return appendHex(out, text)
	case IntegerCell:
		if len(text) > 0 && len(text) < 16 && text[0] != '0' {
			return append(out, text...)
		}
		if n, err := strconv.ParseInt(string(text), 10, 64); err == nil && -1<<53 <= n && n <= 1<<53 {
			return strconv.AppendInt(out, n, 10)
		}
	case FloatCell:
		if json.Valid(text) {
			return append(out, text...)
		}
	case JSONCell:
		if compact := bytes.NewBuffer(out); utf8.Valid(text) && json.Compact(compact, text) == nil {
			return compact.Bytes()
		}
	case TextCell:
	}
	return appendString(out, c.Bytes)
}

func appendHex(out, data []byte) []byte {
	return append(hex.AppendEncode(append(out, `"0x`...), data), '"')
}

func appendStrings(out []byte, texts []string) []byte {
	out = append(out, '[')
	for i, text := range texts {
		if i > 0 {
			out = append(out, ',')
		}
		out = appendString(out, []byte(text))
	}
	return append(out, ']')
}

// appendString is on every cell's path. Bytes that are not UTF-8 go as binary, which loses none of them.
func appendString(out, text []byte) []byte {
	mark, plain, high := len(out), 0, byte(0)
	out = append(out, '"')
	for i, c := range text {
		high |= c
		if c >= ' ' && c != '"' && c != '\\' {
			continue
		}
		out, plain = append(out, text[plain:i]...), i+1
		switch c {
		case '"', '\\':
			out = append(out, '\\', c)
		case '\n':
			out = append(out, `\n`...)
		case '\r':
			out = append(out, `\r`...)
		case '\t':
			out = append(out, `\t`...)
		default:
			out = hex.AppendEncode(append(out, `\u00`...), text[i:i+1])
		}
	}
	if high >= utf8.RuneSelf && !utf8.Valid(text) {
		return appendHex(out[:mark], text)
	}
	return append(append(out, text[plain:]...), '"')
}
