package storage

import (
	"time"

	"drawbridge/backend/fault"
)

const (
	// UndoRetention is how long the journal keeps a write.
	UndoRetention = 7 * 24 * time.Hour
	// UpdateWindow is how long the rows of an unapproved update count toward the approval threshold.
	UpdateWindow = 10 * time.Minute
)

// WriteState says what has become of a write in the journal.
type WriteState uint8

// The states.
const (
	WriteStands WriteState = iota
	// WriteSetAside is a write whose rows were found as they were before it. It keeps its images.
	WriteSetAside
	WriteUndone
)

// Write is one entry of the undo journal.
type Write struct {
	ID           int64
	Time         time.Time
	ConnectionID string
	Connection   string // its name at the time
	Identity     string // empty in entries from format 1
	// Place stands for the server and database that the connection led to.
	Place     string
	Tool, SQL string
	Rows      int64
	// Obstacle says why the write cannot be undone. It is empty when it can.
	Obstacle string
	State    WriteState
	// Images are the rows before and after, in the encoding of package undo.
	Images []byte
}

// JournalUsage is how much of its limits the journal has used.
type JournalUsage struct {
	// UnapprovedRows is how many rows one identity has updated on one connection within UpdateWindow, and since its
	// last approved write.
	UnapprovedRows int64
	Bytes          int64 // of the whole journal
}

// WriteCharge says how a write counts toward the journal's limits.
type WriteCharge struct {
	// Approved starts the identity's count of rows again.
	Approved bool
	// Rows is added to that count otherwise. The write is refused if that takes the count past MaxRows.
	Rows, MaxRows int64
	// MaxBytes refuses a write with images once the journal is that large.
	MaxBytes int64
}

// ErrJournalLimit says that other writes have used up what a write was counting on.
var ErrJournalLimit = fault.New(fault.Changed, "other writes came first, so nothing was written").
	WithHint("Repeat the call.")
