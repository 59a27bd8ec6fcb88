package audit

import (
	"context"
	"database/sql"
	"errors"
	"math"
	"slices"
	"strings"
	"time"

	"drawbridge/backend/fault"
	"drawbridge/backend/storage"
)

// Filter chooses records. Its zero value takes them all.
type Filter struct {
	Connection string `json:"connection,omitempty"`
	// System takes only the records that concern no connection.
	System   bool      `json:"system,omitempty"`
	Tool     string    `json:"tool,omitempty"`
	Outcomes []string  `json:"outcomes,omitempty"`
	Client   string    `json:"client,omitempty"`
	Identity string    `json:"identity,omitempty"`
	Since    time.Time `json:"since,omitzero"` // inclusive
	Until    time.Time `json:"until,omitzero"` // exclusive
	// Text is sought in the SQL, the objects and the detail, in any ASCII case.
	Text string `json:"text,omitempty"`
	// Before and After, unless zero, bound the IDs, and are not included. They page through the log.
	Before int64 `json:"before,omitempty"`
	After  int64 `json:"after,omitempty"`
}

// condition is a WHERE clause that is being built.
type condition struct {
	sql  string
	args []any
}

func (c *condition) and(applies bool, sql string, args ...any) {
	if applies {
		c.sql, c.args = c.sql+" AND "+sql, append(c.args, args...)
	}
}

// onSummaries holds for each summary row that may stand for a matching record.
func (f *Filter) onSummaries() condition { return f.on("earliest", "latest") }

func (f *Filter) on(earliest, latest string) condition {
	c := condition{sql: "true"}
	c.and(f.Connection != "" || f.System, "connection = ?", f.Connection)
	c.and(f.Tool != "", "tool = ?", f.Tool)
	c.and(!f.Since.IsZero(), latest+" >= ?", f.Since.UnixMicro())
	c.and(!f.Until.IsZero(), earliest+" < ?", f.Until.UnixMicro())
	if len(f.Outcomes) > 0 {
		c.sql += " AND outcome IN (?" + strings.Repeat(", ?", len(f.Outcomes)-1) + ")"
		for _, outcome := range f.Outcomes {
			c.args = append(c.args, outcome)
		}
	}
	return c
}

func (f *Filter) onRecords(ids span) condition {
	c := f.on("time", "time")
	c.and(f.Client != "", "client = ?", f.Client)
	c.and(f.Identity != "", "identity = ?", f.Identity)
	if f.Text != "" {
		pattern := "%" + strings.NewReplacer(`\`, `\\`, "%", `\%`, "_", `\_`).Replace(f.Text) + "%"
		c.and(true, `(sql LIKE ? ESCAPE '\' OR objects LIKE ? ESCAPE '\' OR detail LIKE ? ESCAPE '\')`, pattern, pattern, pattern)
	}
	c.and(true, "id > ? AND id <= ?", ids.after, ids.through)
	return c
}

// span is a run of IDs.
type span struct{ after, through int64 }

// longestSpan keeps each query short, so that a search notices soon that it was cancelled.
const longestSpan = 32 * blockSize

// reader sees the log at one moment.
type reader struct {
	db   *sql.DB
	tx   *sql.Tx
	head Head
}

func (l *Log) read(ctx context.Context, use func(*reader) error) error {
	if err := l.file.Check(); err != nil {
		return err
	}
	tx, err := l.file.DB.BeginTx(context.WithoutCancel(ctx), &sql.TxOptions{ReadOnly: true})
	if err != nil {
		return l.file.Explain(err)
	}
	defer tx.Rollback()
	r := &reader{db: l.file.DB, tx: tx}
	if err = tx.QueryRow(headQuery).Scan(&r.head.ID, &r.head.Hash); err == nil || errors.Is(err, sql.ErrNoRows) {
		err = use(r)
	}
	return l.file.Explain(err)
}

// openBlock is the block that has no summary yet.
func (r *reader) openBlock() int64 { return r.head.ID / blockSize }

// spans returns, oldest first, the runs of IDs that may hold matching records.
func (r *reader) spans(f *Filter) ([]span, error) {
	var blocks []int64
	var block int64
	where := f.onSummaries()
	where.and(true, "block >= ? AND block < ?", f.After/blockSize, r.openBlock())
	err := storage.EachRow(r.tx, "SELECT DISTINCT block FROM summaries WHERE "+where.sql+" ORDER BY block", where.args, []any{&block}, func() error {
		blocks = append(blocks, block)
		return nil
	})
	return f.spansOf(append(blocks, r.openBlock())), err
}

func (f *Filter) spansOf(blocks []int64) []span {
	last := int64(math.MaxInt64)
	if f.Before > 0 {
		last = f.Before - 1
	}
	var spans []span
	for _, block := range blocks {
		next := span{max(block*blockSize, f.After), min((block+1)*blockSize, last)}
		if n := len(spans) - 1; n >= 0 && spans[n].through == next.after && next.through-spans[n].after <= longestSpan {
			spans[n].through = next.through
		} else if next.after < next.through {
			spans = append(spans, next)
		}
	}
	return spans
}

var errEnough = errors.New("no more rows are wanted")

// each visits the matching rows until visit fails. It reuses the row.
func (r *reader) each(ctx context.Context, f *Filter, newestFirst bool, visit func(*row) error) error {
	spans, err := r.spans(f)
	if err != nil {
		return err
	}
	order := " ORDER BY id"
	if newestFirst {
		slices.Reverse(spans)
		order += " DESC"
	}
	var current row
	for ids := range r.worthReading(ctx, f, spans) {
		if err = ctx.Err(); err == nil {
			where := f.onRecords(ids)
			err = storage.EachRow(r.tx, "SELECT "+columns+" FROM records WHERE "+where.sql+order, where.args, current.targets(),
				func() error { return visit(&current) })
		}
		if err != nil {
			break
		}
	}
	if errors.Is(err, errEnough) {
		return nil
	}
	return err
}

// List returns up to limit matching records, newest first. For the next page, set Before to the last one's ID.
func (l *Log) List(ctx context.Context, filter Filter, limit int) ([]Record, error) {
	records := []Record{}
	if limit <= 0 {
		return records, nil
	}
	err := l.read(ctx, func(r *reader) error {
		return r.each(ctx, &filter, true, func(found *row) error {
			record, err := found.record()
			if records = append(records, record); err == nil && len(records) == limit {
				return errEnough
			}
			return err
		})
	})
	if err != nil {
		return nil, err
	}
	return records, nil
}

// Get returns one record.
func (l *Log) Get(ctx context.Context, id int64) (*Record, error) {
	var found row
	err := l.file.DB.QueryRow("SELECT "+columns+" FROM records WHERE id = ?", id).Scan(found.targets()...)
	if errors.Is(err, sql.ErrNoRows) {
		return nil, fault.New(fault.Invalid, "there is no audit record %d", id)
	} else if err != nil {
		return nil, l.file.Explain(err)
	}
	record, err := found.record()
	if err != nil {
		return nil, l.file.Explain(err)
	}
	return &record, nil
}

// Head returns the newest record's place in the chain, without checking the chain. It is cheap enough to poll.
func (l *Log) Head(ctx context.Context) (head Head, err error) {
	err = l.read(context.Background(), func(r *reader) error {
		head = r.head
		return nil
	})
	return head, err
}
