package postgres

import (
	"context"
	"strings"
	"sync/atomic"

	"drawbridge/backend/engine"
	"drawbridge/backend/engine/postgres/grammar"
	"drawbridge/backend/policy"
)

type foreignKeyRow struct {
	Name, OnDelete, OnUpdate                string
	Child, Parent                           relationName
	ChildColumns, ParentColumns, DeleteSets []string
	ChildTerms, ParentTypes                 []string
}

func foreignKeysOf(rows []foreignKeyRow) (keys []engine.ForeignKey) {
	reactions := map[string]engine.Reaction{"c": engine.Cascade, "n": engine.SetNull, "d": engine.SetDefault}
	for _, row := range rows {
		keys = append(keys, engine.ForeignKey{
			Name: row.Name, Child: row.Child.object(), Parent: row.Parent.object(),
			ChildColumns: row.ChildColumns, ParentColumns: row.ParentColumns,
			OnDelete: reactions[row.OnDelete], OnUpdate: reactions[row.OnUpdate], DeleteSets: row.DeleteSets,
			ChildTerms: row.ChildTerms, ParentTypes: row.ParentTypes,
		})
	}
	return keys
}

type effectsRow struct {
	Owner                 string
	PartitionKey          []string
	Referrers, References []foreignKeyRow
	Triggers              []triggerRow

	built atomic.Pointer[engine.Effects]
}

func (s *session) Effects(ctx context.Context, relation *engine.Relation) (*engine.Effects, error) {
	table, err := s.rowOf(ctx, relation)
	if err != nil {
		return nil, err
	}
	row, err := use[effectsRow](ctx, s, keyOf(effectsFact, table.OID))
	if err != nil {
		return nil, err
	}
	if built := row.built.Load(); built != nil {
		return built, nil
	}
	effects := &engine.Effects{
		Referrers: foreignKeysOf(row.Referrers), References: foreignKeysOf(row.References),
		PartitionKey: row.PartitionKey,
		// A cascade runs as the table's owner, though its AFTER triggers may wait for the statement's end.
		CascadeShift: func(outer engine.Scope) engine.Scope { return withRole(outer, row.Owner) },
	}
	for i, key := range effects.Referrers {
		// From version 15, a key to the partitioned table itself takes a move for an update.
		effects.Referrers[i].SeesMoves = key.Parent != relation.Object || s.conn.major() < 15
	}
	for _, column := range table.Columns {
		if column.Type == "tsvector" {
			effects.FullText = append(effects.FullText, column.Name)
		}
	}
	seen := map[string]bool{}
	for _, trigger := range row.Triggers {
		// Each partition has a copy of its parent's triggers.
		before, after, _ := strings.Cut(trigger.Text, " ON ")
		_, after, found := strings.Cut(after, " FOR EACH ")
		if shape := before + after; !found || table.Kind != "p" || !seen[shape] {
			seen[shape] = true
			effects.Triggers = append(effects.Triggers, trigger.read(table)...)
		}
	}
	row.built.CompareAndSwap(nil, effects)
	return row.built.Load(), nil
}

type triggerRow struct {
	grammar.Trigger
	On   relationName
	Name string
}

// read returns the trigger once for each scope that it may run in.
func (t *triggerRow) read(table *relationRow) []engine.Trigger {
	trigger, deferred := t.Read(engine.Name{Schema: t.On.Schema, Object: t.On.Name}, table.columnNames())
	trigger.Object = objectIn(policy.Trigger, t.On.Schema, t.Name)
	if t.Function == nil || t.Function.Code == nil {
		return []engine.Trigger{trigger}
	}
	shift := shiftOf(t.Function.Code)
	trigger.Definition.Shift = shift
	if !deferred {
		return []engine.Trigger{trigger}
	}
	// At the commit the search path is the session's again. So is the role, until version 18.
	asFired := trigger
	asFired.Definition = new(*trigger.Definition)
	asFired.Definition.Shift = func(outer engine.Scope) engine.Scope { return shift(engine.Scope{roleOf(outer)}) }
	trigger.Definition.Shift = func(engine.Scope) engine.Scope { return shift(nil) }
	return []engine.Trigger{trigger, asFired}
}
