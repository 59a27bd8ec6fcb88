package engine

import "drawbridge/backend/policy"

// Effects is what a write to a relation sets off, on its descendants too.
type Effects struct {
	Referrers []ForeignKey // to this table
	// References are the foreign keys from this table.
	References []ForeignKey
	Triggers   []Trigger // enabled ones, and rewrite rules
	// Partial says that the account may not see every foreign key or trigger.
	Partial bool
	// CascadeShift, if set, gives a second scope in which a cascade to this table may run code.
	CascadeShift Shift
	// PartitionKey is the columns whose change can move a row, which is then deleted and inserted. An
	// expression has an empty name.
	PartitionKey []string
}

// Reaction is what a foreign key does to the rows that refer to a changed one.
type Reaction uint8

// The reactions.
const (
	Restrict Reaction = iota // or NO ACTION
	Cascade
	SetNull
	SetDefault
)

// ForeignKey leads from a child's columns to its parent's.
type ForeignKey struct {
	Name                        string
	Child, Parent               policy.Object
	ChildColumns, ParentColumns []string
	OnDelete, OnUpdate          Reaction
	// DeleteSets, unless empty, are the only ones of ChildColumns that OnDelete sets.
	DeleteSets []string
	// SeesMoves says that OnDelete also applies to a row that moves to another partition.
	SeesMoves bool
	// ChildTerms, unless nil, stand for the child's columns where the key converts them before it compares.
	ChildTerms []string
	// Orphaned holds for a row of the child without a parent. It is set in References where other programs often leave the key unenforced.
	Orphaned string
	// ParentTypes, where not empty, is the type in which a parent's value meets a child's of another type.
	ParentTypes []string
}

// Trigger is code that a write runs.
type Trigger struct {
	Object     policy.Object
	Events     policy.Action
	Of         []string // UPDATE OF these columns only; nil for any
	Sets       []string // the columns that it may change in the row that is being written
	Definition *Definition
}
