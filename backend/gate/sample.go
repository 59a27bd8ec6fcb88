package gate

import (
	"context"
	"encoding/json"
	"slices"

	"drawbridge/backend/engine"
	"drawbridge/backend/gate/approval"
	"drawbridge/backend/policy/pii"
)

// A sample is this many rows, with this many bytes of each cell.
const (
	sampleRows  = 5
	sampleWidth = 500
)

// sample is the first rows of a write.
type sample struct {
	columns       []string
	before, after [][]engine.Cell
	scrub         bool
}

// firstRows runs a query for a sample.
func (a *attempt) firstRows(ctx context.Context, query engine.Query) (rows [][]engine.Cell, err error) {
	query.MaxRows, query.MaxCell = sampleRows, sampleWidth+1
	err = a.session.Query(ctx, query, engine.EachRow(func(cells []engine.Cell) bool {
		rows = append(rows, sampled(cells))
		return len(rows) < sampleRows
	}))
	return rows, err
}

// sampled copies a row, and shortens its long cells.
func sampled(cells []engine.Cell) []engine.Cell {
	row := slices.Clone(cells)
	for i, cell := range row {
		if row[i].Bytes = slices.Clone(cell.Bytes[:min(len(cell.Bytes), sampleWidth)]); len(cell.Bytes) > sampleWidth {
			row[i] = engine.Cell{Kind: engine.TextCell, Bytes: []byte(*row[i].Shortened(sampleWidth).Text() + "…")}
		}
	}
	return row
}

func (s *sample) forPerson() approval.Sample {
	return approval.Sample{Columns: s.columns, Before: mapCells(s.before, engine.Cell.Text), After: mapCells(s.after, engine.Cell.Text)}
}

// MarshalJSON spells the sample's values as any reply does.
func (s *sample) MarshalJSON() ([]byte, error) {
	encode := func(cell engine.Cell) json.RawMessage {
		if s.scrub && (cell.Kind == engine.TextCell || cell.Kind == engine.JSONCell) {
			cell.Bytes = pii.Scrub(cell.Bytes)
		}
		return cell.AppendJSON(nil)
	}
	return engine.Marshal(struct {
		Columns []string            `json:"columns"`
		Before  [][]json.RawMessage `json:"before,omitempty"`
		After   [][]json.RawMessage `json:"after,omitempty"`
	}{s.columns, mapCells(s.before, encode), mapCells(s.after, encode)})
}

func mapCells[T any](rows [][]engine.Cell, spell func(engine.Cell) T) (spelled [][]T) {
	for _, row := range rows {
		cells := make([]T, len(row))
		for i, cell := range row {
			cells[i] = spell(cell)
		}
		spelled = append(spelled, cells)
	}
	return spelled
}
