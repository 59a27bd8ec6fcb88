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
)

// The most that a record keeps of what a client chose. Each limit is more than a valid call can use.
const (
	MaxName = 256
	MaxText = 1 << 20
)

// Row is a record as it is stored and hashed. Micros and ObjectsJSON replace the Record's Time and Objects.
type Row struct {
	Record
	Micros      int64
	ObjectsJSON string
}

// NewRow makes the row that follows head in the chain. A record without a Time gets the present one.
func NewRow(record *Record, head Head) (*Row, error) {
	if record.Time.IsZero() {
		record.Time = time.Now()
	}
	r := &Row{Record: *record, Micros: record.Time.UnixMicro(), ObjectsJSON: "[]"}
	for _, name := range []*string{&r.Connection, &r.Tool, &r.Outcome, &r.Client, &r.Identity, &r.Role} {
		*name = clip(*name, MaxName)
	}
	r.SQL = clip(r.SQL, MaxText)
	r.Detail = clip(r.Detail, MaxText)
	if !(r.DurationMS > 0 && r.DurationMS <= math.MaxFloat64) {
		r.DurationMS = 0 // SQLite gives back neither NaN nor a negative zero, and JSON has no infinity
	}
	if len(record.Objects) > 0 {
		objects, err := json.Marshal(record.Objects)
		if err != nil {
			return nil, err
		}
		r.ObjectsJSON = string(objects)
	}
	r.ID = head.ID + 1
	r.Hash = r.hashAfter(head.Hash)
	return r, nil
}

// clip also replaces invalid UTF-8, so that an export holds exactly what was hashed.
func clip(text string, limit int) string {
	if len(text) > limit {
		sum := sha256.Sum256([]byte(text))
		text = fmt.Sprintf("%s… (cut from %d bytes with SHA-256 %x)", text[:limit], len(text), sum)
	}
	return strings.ToValidUTF8(text, "\uFFFD")
}

// Decode returns the record that the row stores.
func (r *Row) Decode() (Record, error) {
	record := r.Record
	record.Time = r.time()
	if err := json.Unmarshal([]byte(r.ObjectsJSON), &record.Objects); err != nil {
		return Record{}, fmt.Errorf("record %d: %w", r.ID, err)
	}
	return record, nil
}

// Head returns the row's place in the chain.
func (r *Row) Head() Head { return Head{r.ID, r.Hash} }

func (r *Row) time() time.Time { return time.UnixMicro(r.Micros).UTC() }

// hashAfter covers every stored field but the hash itself. Each text has its length before it, so that no byte can
// move from one field to the next.
func (r *Row) hashAfter(previous string) string {
	duration := int64(math.Float64bits(r.DurationMS))
	texts := []string{
		previous, r.Connection, r.Tool, r.Outcome, r.Client, r.Identity, r.Role, r.ObjectsJSON, r.Detail, r.SQL,
		r.ConnectionID,
	}
	if r.ConnectionID == "" {
		texts = texts[:len(texts)-1] // a record of format 1 keeps its hash
	}
	data := make([]byte, 0, 2048)
	for _, number := range []int64{r.ID, r.Micros, r.Rows, duration, r.Follows, r.Undo} {
		data = binary.BigEndian.AppendUint64(data, uint64(number))
	}
	for _, text := range texts {
		data = binary.BigEndian.AppendUint64(data, uint64(len(text)))
		data = append(data, text...)
	}
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:])
}
