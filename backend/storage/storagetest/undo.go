package storagetest

import (
	"bytes"
	"context"
	"errors"
	"reflect"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"drawbridge/backend/fault"
	"drawbridge/backend/storage"
)

// Journal is the undo journal under test.
type Journal interface {
	Usage(ctx context.Context, connectionID, identity string) (storage.JournalUsage, error)
	Save(ctx context.Context, write *storage.Write, charge storage.WriteCharge) error
	Load(ctx context.Context, id int64) (*storage.Write, error)
	List(ctx context.Context, connectionID string) ([]*storage.Write, error)
	MarkUndone(ctx context.Context, id int64) error
	Discard(ctx context.Context, id int64) error
	SetAside(ctx context.Context, id int64) (bool, error)
}

// Undo tests a journal. create makes an empty one, and returns a function that opens it as one more process would.
func Undo(t *testing.T, create func(*testing.T) (open func() Journal)) {
	for name, test := range map[string]func(*testing.T, func() Journal){
		"a write comes back whole":             journalKeepsWrites,
		"a write changes state":                journalChangesStates,
		"a write expires":                      journalExpires,
		"unapproved rows add up":               journalCountsRows,
		"processes cannot share one allowance": journalCountsAtomically,
		"a full journal takes no images":       journalFills,
	} {
		t.Run(name, func(t *testing.T) { test(t, create(t)) })
	}
}

// NewWrite returns a write that was made some time ago.
func NewWrite(connectionID string, age time.Duration) *storage.Write {
	return &storage.Write{
		Time: time.UnixMilli(time.Now().Add(-age).UnixMilli()), ConnectionID: connectionID, Connection: "shop",
		Identity: "stdio", Place: "there", Tool: "update-rows", SQL: "UPDATE notes", Rows: 3,
		Images: []byte("\xff\x00"),
	}
}

// Charge counts some rows against a threshold of 100, in a journal of a gigabyte.
func Charge(rows int64) storage.WriteCharge {
	return storage.WriteCharge{Rows: rows, MaxRows: 100, MaxBytes: 1 << 30}
}

func saveWrite(t *testing.T, j Journal, write *storage.Write, charge storage.WriteCharge) *storage.Write {
	t.Helper()
	Must(t, j.Save(t.Context(), write, charge))
	return write
}

func wantStates(t *testing.T, j Journal, connectionID string, want ...storage.WriteState) {
	t.Helper()
	writes, err := j.List(t.Context(), connectionID)
	Must(t, err)
	var got []storage.WriteState
	for _, write := range writes {
		got = append(got, write.State)
	}
	if !reflect.DeepEqual(got, want) {
		t.Fatalf("the states are %v, want %v", got, want)
	}
}

func journalKeepsWrites(t *testing.T, open func() Journal) {
	first := saveWrite(t, open(), NewWrite("c1", 0), Charge(0))
	second := NewWrite("c2", 0)
	second.Obstacle, second.Images = "It has no key.", nil
	saveWrite(t, open(), second, Charge(0))
	loaded, err := open().Load(t.Context(), first.ID)
	if err != nil || !reflect.DeepEqual(loaded, first) {
		t.Fatalf("got %+v, %v", loaded, err)
	}
	first.Images = nil
	for connectionID, want := range map[string][]*storage.Write{"": {second, first}, "c1": {first}, "c3": nil} {
		if listed, err := open().List(t.Context(), connectionID); err != nil || !reflect.DeepEqual(listed, want) {
			t.Errorf("%q lists %+v, %v", connectionID, listed, err)
		}
	}
}

func journalChangesStates(t *testing.T, open func() Journal) {
	j, ctx := open(), t.Context()
	older, newer := saveWrite(t, j, NewWrite("c1", 0), Charge(0)), saveWrite(t, j, NewWrite("c1", 0), Charge(0))
	other := saveWrite(t, j, NewWrite("c2", 0), Charge(0))
	if marked, err := j.SetAside(ctx, older.ID); marked || err != nil {
		t.Fatalf("a write behind another was set aside (%v)", err)
	}
	Must(t, j.MarkUndone(ctx, newer.ID))
	if marked, err := j.SetAside(ctx, older.ID); !marked || err != nil {
		t.Fatalf("its connection's newest write was not set aside (%v)", err)
	}
	wantStates(t, j, "", storage.WriteStands, storage.WriteUndone, storage.WriteSetAside)
	for id, want := range map[int64][]byte{older.ID: older.Images, newer.ID: nil} {
		if loaded, err := j.Load(ctx, id); err != nil || !bytes.Equal(loaded.Images, want) {
			t.Errorf("got %+v, %v", loaded, err)
		}
	}
	Must(t, j.Discard(ctx, other.ID))
	wantStates(t, j, "c2")
	if next := saveWrite(t, j, NewWrite("c2", 0), Charge(0)); next.ID <= other.ID {
		t.Errorf("the number %d is used again", next.ID)
	}
}

func journalExpires(t *testing.T, open func() Journal) {
	j := open()
	old := saveWrite(t, j, NewWrite("c1", storage.UndoRetention+time.Minute), Charge(0))
	saveWrite(t, j, NewWrite("c1", storage.UndoRetention-time.Hour), Charge(0))
	_, err := j.Load(t.Context(), old.ID)
	WantFault(t, err, fault.Invalid, "there is no write")
	wantStates(t, j, "c1", storage.WriteStands)
}

func journalCountsRows(t *testing.T, open func() Journal) {
	j := open()
	wantCount := func(connectionID, identity string, want int64) {
		t.Helper()
		if usage, err := open().Usage(t.Context(), connectionID, identity); err != nil || usage.UnapprovedRows != want {
			t.Fatalf("got %+v and %v, want %d rows", usage, err, want)
		}
	}
	saveWrite(t, j, NewWrite("c1", storage.UpdateWindow+time.Minute), Charge(90))
	undone := saveWrite(t, j, NewWrite("c1", storage.UpdateWindow/2), Charge(60))
	failed := saveWrite(t, j, NewWrite("c1", 0), Charge(40))
	saveWrite(t, j, NewWrite("c2", 0), Charge(7))
	if err := j.Save(t.Context(), NewWrite("c1", 0), Charge(1)); !errors.Is(err, storage.ErrJournalLimit) {
		t.Fatalf("the row past the threshold gave %v", err)
	}
	saveWrite(t, j, NewWrite("c1", 0), Charge(0))
	wantCount("c1", "a token", 0)
	Must(t, j.MarkUndone(t.Context(), undone.ID))
	Must(t, j.Discard(t.Context(), failed.ID))
	wantCount("c1", "stdio", 60)

	approved := Charge(500)
	approved.Approved = true
	saveWrite(t, j, NewWrite("c1", 0), approved)
	wantCount("c1", "stdio", 0)
	wantCount("c2", "stdio", 7)
}

func journalCountsAtomically(t *testing.T, open func() Journal) {
	var saved atomic.Int64
	var processes sync.WaitGroup
	for range 8 {
		j := open()
		processes.Go(func() {
			err := j.Save(t.Context(), NewWrite("c1", 0), Charge(30))
			if err == nil {
				saved.Add(1)
			} else if !errors.Is(err, storage.ErrJournalLimit) {
				t.Error(err)
			}
		})
	}
	processes.Wait()
	if saved.Load() != 3 {
		t.Errorf("%d writes of 30 rows passed a threshold of 100", saved.Load())
	}
}

func journalFills(t *testing.T, open func() Journal) {
	j, large, charge := open(), NewWrite("c1", 0), storage.WriteCharge{MaxBytes: 1 << 20}
	large.Images = make([]byte, charge.MaxBytes)
	saveWrite(t, j, large, charge)
	if usage, err := j.Usage(t.Context(), "c1", "stdio"); err != nil || usage.Bytes < charge.MaxBytes {
		t.Fatalf("got %+v, %v", usage, err)
	}
	next := NewWrite("c1", 0)
	if err := j.Save(t.Context(), next, charge); !errors.Is(err, storage.ErrJournalLimit) {
		t.Fatalf("got %v", err)
	}
	next.Images = nil
	saveWrite(t, j, next, charge)
	Must(t, j.MarkUndone(t.Context(), large.ID))
	saveWrite(t, j, NewWrite("c1", 0), charge)
}
