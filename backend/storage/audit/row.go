package audit

import (
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"math"
	"strings"
	"time"
	"unicode/utf8"

	"drawbridge/backend/storage"
)

// The most that a record keeps of what a client chose. Each limit is past what a call may use.
const (
	maxName = 256
	maxText = 1 << 20
)

// row is a record as it is stored and hashed. The Record's own Time and Objects are not used.
type row struct {
	Record
	micros  int64
	objects string
}

const columns = "id, time, connection, tool, outcome, client, identity, role, row_count, duration_ms, follows, undo, hash, objects, detail, sql"

func (r *row) values() []any {
	return []any{r.ID, r.micros, r.Connection, r.Tool, r.Outcome, r.Client, r.Identity, r.Role, r.Rows, r.DurationMS, r.Follows, r.Undo, r.Hash, r.objects, r.Detail, r.SQL}
}

func (r *row) targets() []any {
	return []any{&r.ID, &r.micros, &r.Connection, &r.Tool, &r.Outcome, &r.Client, &r.Identity, &r.Role, &r.Rows, &r.DurationMS, &r.Follows, &r.Undo, &r.Hash, &r.objects, &r.Detail, &r.SQL}
}

func rowOf(record *Record) (*row, error) {
	r := &row{Record: *record, micros: record.Time.UnixMicro(), objects: "[]"}
	for _, name := range []*string{&r.Connection, &r.Tool, &r.Outcome, &r.Client, &r.Identity, &r.Role} {
		*name = clip(*name, maxName)
	}
	r.SQL, r.Detail = clip(r.SQL, maxText), clip(r.Detail, maxText)
	if !(r.DurationMS > 0 && r.DurationMS <= math.MaxFloat64) {
		r.DurationMS = 0 // SQLite gives back neither NaN nor a negative zero, and JSON has no infinity
	}
	if len(record.Objects) > 0 {
		objects, err := json.Marshal(record.Objects)
		if err != nil {
			return nil, err
		}
		r.objects = string(objects)
	}
	return r, nil
}

// clip also mends invalid UTF-8, so that an export holds exactly what was hashed.
func clip(text string, limit int) string {
	if len(text) > limit {
		text = fmt.Sprintf("%s… (cut from %d bytes with SHA-256 %x)", text[:limit], len(text), sha256.Sum256([]byte(text)))
	}
	if utf8.ValidString(text) {
		return text
	}
	return strings.ToValidUTF8(text, "\uFFFD")
}

func (r *row) record() (Record, error) {
	record := r.Record
	record.Time = r.time()
	if err := json.Unmarshal([]byte(r.objects), &record.Objects); err != nil {
		return Record{}, storage.Damaged(fmt.Errorf("record %d: %w", r.ID, err))
	}
	return record, nil
}

func (r *row) time() time.Time { return time.UnixMicro(r.micros).UTC() }

// hashAfter covers every field but the hash itself. Each text has its length before it, so that no byte can
// move from one field to the next.
func (r *row) hashAfter(previous string) string {
	data := make([]byte, 0, 2048)
	for _, number := range []int64{r.ID, r.micros, r.Rows, int64(math.Float64bits(r.DurationMS)), r.Follows, r.Undo} {
		data = binary.BigEndian.AppendUint64(data, uint64(number))
	}
	for _, text := range []string{previous, r.Connection, r.Tool, r.Outcome, r.Client, r.Identity, r.Role, r.objects, r.Detail, r.SQL} {
		data = append(binary.BigEndian.AppendUint64(data, uint64(len(text))), text...)
	}
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:])
}
