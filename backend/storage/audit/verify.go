package audit

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"maps"
	"strconv"
	"strings"

	"drawbridge/backend/fault"
	"drawbridge/backend/storage"
)

// Head is a place in the chain. Its hash vouches for that record and for all before it.
type Head struct {
	ID   int64  `json:"id"`
	Hash string `json:"hash"`
}

func (h Head) String() string { return fmt.Sprintf("%d:%s", h.ID, h.Hash) }

// ParseHead reads what Head.String wrote.
func ParseHead(text string) (Head, error) {
	number, hash, _ := strings.Cut(strings.ToLower(strings.TrimSpace(text)), ":")
	id, err := strconv.ParseInt(number, 10, 64)
	if sum, hexErr := hex.DecodeString(hash); err != nil || hexErr != nil || id < 1 || len(sum) != sha256.Size {
		return Head{}, fault.New(fault.Invalid, "%q is not the head of an audit chain", text).
			WithHint("A head is a record's number, a colon and 64 hex digits, as verifying prints it.")
	}
	return Head{id, hash}, nil
}

// Verdict describes an intact chain.
type Verdict struct {
	Records int64 `json:"records"`
	Head    Head  `json:"head"`
	// Pruned is the last record that was pruned; zero when none was.
	Pruned Head `json:"pruned,omitzero"`
}

// Verify checks every record. kept, unless zero, is a head from an earlier check: only with one can a cut tail,
// or a chain that was written afresh, be found. Tampering gives the code fault.Changed.
func (l *Log) Verify(ctx context.Context, kept Head) (verdict Verdict, err error) {
	err = l.read(ctx, func(r *reader) error {
		verdict, err = r.verify(ctx, kept, func(*row) error { return nil })
		return err
	})
	return verdict, err
}

func tampered(problem *fault.Error) error {
	return problem.WithHint("Something other than Drawbridge changed the audit log. Keep a copy of the file, and compare it with a backup or an export.")
}

// verify hands each record that it has checked to visit. It reads the table itself, and trusts no summary.
func (r *reader) verify(ctx context.Context, kept Head, visit func(*row) error) (Verdict, error) {
	pruned, err := r.lastPruned(ctx)
	if err != nil {
		return Verdict{}, err
	}
	verdict := Verdict{Head: pruned, Pruned: pruned}
	if kept.ID > 0 && kept.ID < pruned.ID {
		return Verdict{}, fault.New(fault.Invalid, "record %d has been pruned, so that head cannot be checked here", kept.ID).
			WithHint("Look for its hash in the file that the prune wrote.")
	}
	keptHash := pruned.Hash
	counted := summaries{}
	var current row
	err = storage.EachRow(r.tx, "SELECT "+columns+" FROM records ORDER BY id", nil, current.targets(), func() error {
		switch expected := verdict.Head.ID + 1; {
		case current.ID > expected:
			return tampered(fault.New(fault.Changed, "audit records are missing: %d comes where %d should", current.ID, expected))
		case current.ID < expected || current.Hash != current.hashAfter(verdict.Head.Hash):
			return tampered(fault.New(fault.Changed, "audit record %d was edited or moved", current.ID))
		}
		verdict.Records, verdict.Head = verdict.Records+1, Head{current.ID, current.Hash}
		if current.ID == kept.ID {
			keptHash = current.Hash
		}
		if counted.add(&current); current.ID%blockSize == 0 {
			if err := cmp.Or(ctx.Err(), r.checkSummaries(blockOf(current.ID), counted)); err != nil {
				return err
			}
			clear(counted)
		}
		return visit(&current)
	})
	switch {
	case err != nil:
		return Verdict{}, err
	case kept.ID > verdict.Head.ID:
		return Verdict{}, tampered(fault.New(fault.Changed, "the audit log ends at record %d, but once reached %d", verdict.Head.ID, kept.ID))
	case kept.ID > 0 && kept.Hash != keptHash:
		return Verdict{}, tampered(fault.New(fault.Changed, "audit record %d does not have the hash that was kept", kept.ID))
	}
	return verdict, nil
}

type (
	summaryKey struct{ connection, tool, outcome string }
	summary    struct{ records, earliest, latest int64 }
	summaries  map[summaryKey]summary
)

func (s summaries) add(r *row) {
	key := summaryKey{r.Connection, r.Tool, r.Outcome}
	old, found := s[key]
	if !found {
		old.earliest, old.latest = r.micros, r.micros
	}
	s[key] = summary{old.records + 1, min(old.earliest, r.micros), max(old.latest, r.micros)}
}

// checkSummaries matters because listings skip blocks on their word: a false summary would hide records.
func (r *reader) checkSummaries(block int64, counted summaries) error {
	stored := summaries{}
	var key summaryKey
	var value summary
	err := storage.EachRow(r.tx, "SELECT connection, tool, outcome, records, earliest, latest FROM summaries WHERE block = ?", []any{block},
		[]any{&key.connection, &key.tool, &key.outcome, &value.records, &value.earliest, &value.latest}, func() error {
			stored[key] = value
			return nil
		})
	if err == nil && !maps.Equal(stored, counted) {
		return tampered(fault.New(fault.Changed, "the summary of audit records %d to %d was edited", block*blockSize+1, (block+1)*blockSize))
	}
	return err
}
