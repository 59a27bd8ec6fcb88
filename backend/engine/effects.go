package engine

import (
	"slices"
	"strings"

	"drawbridge/backend/policy"
)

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
	// FullText lists the columns that are in a full-text index, or that hold search vectors.
	FullText []string
}

// Links reports whether rows are found by the column: it is part of the table's key, or a foreign key refers to it.
func (e *Effects) Links(table *Relation, column string) bool {
	linking := slices.Concat(table.Key, table.NullableKey)
	for _, key := range e.Referrers {
		linking = append(linking, key.ParentColumns...)
	}
	return slices.ContainsFunc(linking, func(name string) bool { return strings.EqualFold(name, column) })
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
	// RulesUnseen says that the account cannot see OnDelete and OnUpdate.
	RulesUnseen bool
	// DeleteSets, unless empty, are the only ones of ChildColumns that OnDelete sets.
	DeleteSets []string
	// SeesMoves says that OnDelete also applies to a row that moves to another partition.
	SeesMoves bool
	// ChildTerms, unless nil, stand for the child's columns where the key converts them before it compares.
	ChildTerms []string
	// Orphaned is a predicate for a child row without a parent. It is set in References where other programs often
	// leave the key unenforced.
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

	// Before says that it runs ahead of each row's write, and so can assign to NEW or return another row.
	Before bool
	// Instead says that it takes the place of the write.
	Instead bool
	// Condition is its WHEN clause, and Body its statements in the form that PL/pgSQL and SQL/PSM share: each ends
	// with a semicolon, and IF has THEN and END IF.
	Condition, Body string
}
