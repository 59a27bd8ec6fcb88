package audit

import (
	"bufio"
	"encoding/csv"
	"encoding/json"
	"io"
	"strconv"
	"strings"
	"time"
	"unicode"

	"drawbridge/backend/fault"
)

// Format is a kind of export.
type Format string

// The formats.
const (
	CSV       Format = "csv"
	JSONLines Format = "jsonl"
)

// Check refuses an unknown format.
func (f Format) Check() error {
	if f != CSV && f != JSONLines {
		return fault.New(fault.Invalid, "%q is not an export format", string(f)).WithHint("Use csv or jsonl.")
	}
	return nil
}

// Exporter writes rows in one format.
type Exporter struct {
	buffer *bufio.Writer
	write  func(*Row) error
	count  int64
}

// NewExporter starts an export in a format that has passed Check.
func NewExporter(to io.Writer, format Format) *Exporter {
	buffer := bufio.NewWriterSize(to, 64<<10)
	if format == CSV {
		return &Exporter{buffer: buffer, write: csvLines(buffer)}
	}
	return &Exporter{buffer: buffer, write: jsonLines(buffer)}
}

// Write adds a row.
func (e *Exporter) Write(r *Row) error {
	e.count++
	return cannotExport(e.write(r))
}

// Finish flushes the export, and returns the number of rows.
func (e *Exporter) Finish() (int64, error) { return e.count, cannotExport(e.buffer.Flush()) }

func cannotExport(err error) error {
	if err == nil {
		return nil
	}
	return fault.New(fault.Unavailable, "cannot write the export: %s", err.Error()).WithCause(err)
}

func jsonLines(to io.Writer) func(*Row) error {
	encoder := json.NewEncoder(to)
	encoder.SetEscapeHTML(false)
	var line struct {
		Record
		Objects json.RawMessage `json:"objects"`
	}
	return func(r *Row) error {
		line.Record = r.Record
		line.Objects = append(line.Objects[:0], r.ObjectsJSON...)
		line.Time = r.time()
		return encoder.Encode(&line)
	}
}

// csvLines writes straight into the buffer, whose Flush reports any error from the header.
func csvLines(to *bufio.Writer) func(*Row) error {
	table := csv.NewWriter(to)
	_ = table.Write([]string{
		"id", "time", "client", "identity", "role", "connection", "tool", "sql", "objects", "outcome", "rows",
		"duration_ms", "detail", "follows", "undo", "hash", "connection_id",
	})
	number := func(n int64) string { return strconv.FormatInt(n, 10) }
	return func(r *Row) error {
		return table.Write([]string{
			number(r.ID), r.time().Format(time.RFC3339Nano), asText(r.Client), asText(r.Identity), asText(r.Role),
			asText(r.Connection), asText(r.Tool), asText(r.SQL), asText(r.ObjectsJSON), asText(r.Outcome),
			number(r.Rows), strconv.FormatFloat(r.DurationMS, 'f', -1, 64), asText(r.Detail), number(r.Follows),
			number(r.Undo), asText(r.Hash), asText(r.ConnectionID),
		})
	}
}

// asText puts an apostrophe before a cell that a spreadsheet would run as a formula, and before one that starts
// with an apostrophe already, so that taking one off always gives the text back.
func asText(cell string) string {
	for _, first := range cell {
		if strings.ContainsRune("=+-@＝＋－＠'\t\r\n", first) {
			return "'" + cell
		} else if !unicode.IsSpace(first) && unicode.IsGraphic(first) {
			break
		}
	}
	return cell
}
