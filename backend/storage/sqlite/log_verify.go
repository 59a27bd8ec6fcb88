package sqlite

import (
	"cmp"
	"context"
	"maps"

	"drawbridge/backend/fault"
	"drawbridge/backend/storage/audit"
)

// Verify checks every record. kept, unless zero, is a head from an earlier check, which the chain must still hold.
func (l *Log) Verify(ctx context.Context, kept audit.Head) (verdict audit.Verdict, err error) {
	err = l.read(ctx, func(r *logReader) error {
		verdict, err = r.verify(ctx, kept, func(*audit.Row) error { return nil })
		return err
	})
	return verdict, err
}

// verify hands each record that it has checked to visit. It reads the table itself, and trusts no summary.
func (r *logReader) verify(ctx context.Context, kept audit.Head, visit func(*audit.Row) error) (audit.Verdict, error) {
	pruned, err := r.lastPruned(ctx)
	if err != nil {
		return audit.Verdict{}, err
	}
	verifier, err := audit.NewVerifier(pruned, kept)
	if err != nil {
		return audit.Verdict{}, err
	}
	counted := blockSummary{}
	var row audit.Row
	err = eachRow(r.tx, "SELECT "+recordColumns+" FROM records ORDER BY id", nil, recordTargets(&row), func() error {
		if err := verifier.Check(&row); err != nil {
			return err
		}
		counted.add(&row)
		if row.ID%blockSize == 0 {
			if err := cmp.Or(ctx.Err(), r.checkSummary(blockOf(row.ID), counted)); err != nil {
				return err
			}
			clear(counted)
		}
		return visit(&row)
	})
	if err != nil {
		return audit.Verdict{}, err
	}
	return verifier.Finish()
}

func (r *logReader) lastPruned(ctx context.Context) (last audit.Head, err error) {
	prunes := &audit.Filter{System: true, Tool: audit.PruneTool, Outcomes: []string{audit.OK}}
	err = r.newestFirst(ctx, prunes, func(row *audit.Row) error {
		last = audit.PrunedThrough(&row.Record)
		return errEnough
	})
	return last, err
}

type blockSummary map[summaryKey]summary

func (s blockSummary) add(r *audit.Row) {
	key := summaryKey{r.Connection, r.ConnectionID, r.Tool, r.Outcome}
	old, found := s[key]
	if !found {
		old.earliest, old.latest = r.Micros, r.Micros
	}
	s[key] = summary{old.records + 1, min(old.earliest, r.Micros), max(old.latest, r.Micros)}
}

// checkSummary matters because listings skip blocks by their summaries: a false one would hide records.
func (r *logReader) checkSummary(block int64, counted blockSummary) error {
	const query = "SELECT " + summaryColumns + " FROM summaries WHERE block = ?"
	stored := blockSummary{}
	var key summaryKey
	var value summary
	targets := key.targets(&value.records, &value.earliest, &value.latest)
	err := eachRow(r.tx, query, []any{block}, targets, func() error {
		stored[key] = value
		return nil
	})
	if err == nil && !maps.Equal(stored, counted) {
		first, last := block*blockSize+1, (block+1)*blockSize
		return audit.Tampered(fault.New(fault.Changed, "the summary of audit records %d to %d was edited", first, last).
			WithID("audit.summaryEdited"))
	}
	return err
}
