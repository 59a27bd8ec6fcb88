package audit

import (
	"bufio"
	"context"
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

// Export streams the matching records, oldest first, and returns their number.
func (l *Log) Export(ctx context.Context, to io.Writer, format Format, filter Filter) (exported int64, err error) {
	if err := format.Check(); err != nil {
		return 0, err
	}
	buffer := bufio.NewWriterSize(to, 64<<10)
	write := jsonLines(buffer)
	if format == CSV {
		write = csvLines(buffer)
	}
	err = l.read(ctx, func(r *reader) error {
		return r.each(ctx, &filter, false, func(next *row) error {
			exported++
			return cannotExport(write(next))
		})
	})
	if err != nil {
		return 0, err
	}
	return exported, cannotExport(buffer.Flush())
}

func cannotExport(err error) error {
	if err == nil {
		return nil
	}
	return fault.New(fault.Unavailable, "cannot write the export: %s", err.Error()).WithCause(err)
}

func jsonLines(to io.Writer) func(*row) error {
	encoder := json.NewEncoder(to)
	encoder.SetEscapeHTML(false)
	var line struct {
		Record
		Objects json.RawMessage `json:"objects"`
	}
	return func(r *row) error {
		line.Record, line.Objects = r.Record, append(line.Objects[:0], r.objects...)
		line.Time = r.time()
		return encoder.Encode(&line)
	}
}

// csvLines writes straight into the buffer, whose Flush reports any error from the header.
func csvLines(to *bufio.Writer) func(*row) error {
	table := csv.NewWriter(to)
	_ = table.Write([]string{
		"id", "time", "client", "identity", "role", "connection", "tool", "sql", "objects", "outcome", "rows", "duration_ms", "detail", "follows", "undo", "hash",
	})
	number := func(n int64) string { return strconv.FormatInt(n, 10) }
	return func(r *row) error {
		return table.Write([]string{
			number(r.ID), r.time().Format(time.RFC3339Nano), asText(r.Client), asText(r.Identity), asText(r.Role), asText(r.Connection),
			asText(r.Tool), asText(r.SQL), asText(r.objects), asText(r.Outcome), number(r.Rows), strconv.FormatFloat(r.DurationMS, 'f', -1, 64),
			asText(r.Detail), number(r.Follows), number(r.Undo), asText(r.Hash),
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
