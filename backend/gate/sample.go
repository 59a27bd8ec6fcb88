package gate

import (
	"context"
	"encoding/json"
	"slices"

	"drawbridge/backend/engine"
	"drawbridge/backend/gate/approval"
	"drawbridge/backend/guard"
	"drawbridge/backend/policy/pii"
)

// A sample is this many rows, with this many bytes of each cell.
const (
	sampleRows  = 5
	sampleWidth = 500
	// sampleMargin is read beyond the width, so that scrubbing recognises a value that the cut would split.
	sampleMargin = 300
)

// sample is the first rows of a write.
type sample struct {
	columns       []string
	before, after [][]engine.Cell
}

// firstRows runs a query for a sample.
func (a *attempt) firstRows(ctx context.Context, query guard.Statement) (rows [][]engine.Cell, err error) {
	limits := guard.Limits{MaxRows: sampleRows, MaxCell: sampleWidth + sampleMargin}
	err = a.executor().Query(ctx, query, limits, engine.EachRow(func(cells []engine.Cell) bool {
		rows = append(rows, sampled(cells))
		return len(rows) < sampleRows
	}))
	return rows, err
}

// sampled copies as much of a row as a sample needs.
func sampled(cells []engine.Cell) []engine.Cell {
	row := slices.Clone(cells)
	for i, cell := range row {
		row[i].Bytes = slices.Clone(cell.Bytes[:min(len(cell.Bytes), sampleWidth+sampleMargin)])
	}
	return row
}

// shown returns the sample with its long cells shortened, and its text scrubbed if need be.
func (s *sample) shown(scrub bool) *sample {
	show := func(cell engine.Cell) engine.Cell {
		cut := len(cell.Bytes) == sampleWidth+sampleMargin
		if scrub && (cell.Kind == engine.TextCell || cell.Kind == engine.JSONCell) {
			cell.Bytes = pii.Scrub(cell.Bytes)
		}
		width := sampleWidth
		if cut {
			width = min(width, max(len(cell.Bytes)-sampleMargin, 0))
		}
		if len(cell.Bytes) <= width {
			return cell
		}
		cell.Bytes = cell.Bytes[:width]
		return engine.Cell{Kind: engine.TextCell, Bytes: []byte(*cell.Shortened(width).Text() + "…")}
	}
	return &sample{s.columns, mapCells(s.before, show), mapCells(s.after, show)}
}

func (s *sample) forPerson() approval.Sample {
	return approval.Sample{
		Columns: s.columns, Before: mapCells(s.before, engine.Cell.Text), After: mapCells(s.after, engine.Cell.Text),
	}
}

// MarshalJSON encodes the sample's values as any reply does.
func (s *sample) MarshalJSON() ([]byte, error) {
	encode := func(cell engine.Cell) json.RawMessage { return cell.AppendJSON(nil) }
	return engine.Marshal(struct {
		Columns []string            `json:"columns"`
		Before  [][]json.RawMessage `json:"before,omitempty"`
		After   [][]json.RawMessage `json:"after,omitempty"`
	}{s.columns, mapCells(s.before, encode), mapCells(s.after, encode)})
}

func mapCells[T any](rows [][]engine.Cell, convert func(engine.Cell) T) (converted [][]T) {
	for _, row := range rows {
		cells := make([]T, len(row))
		for i, cell := range row {
			cells[i] = convert(cell)
		}
		converted = append(converted, cells)
	}
	return converted
}
