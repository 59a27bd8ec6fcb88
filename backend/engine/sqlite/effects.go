package sqlite

import (
	"context"
	"fmt"
	"strings"

	"github.com/ncruces/go-sqlite3"

	"drawbridge/backend/engine"
	"drawbridge/backend/policy"
)

func (s *session) Effects(ctx context.Context, relation *engine.Relation) (effects *engine.Effects, err error) {
	err = s.do(ctx, func() error {
		table, _, err := s.entryOf(relation)
		if err != nil {
			return err
		}
		if table.effects == nil {
			if table.effects, err = s.effectsOf(table); err != nil {
				return err
			}
		}
		effects = table.effects
		for _, key := range effects.Referrers {
			s.reach.add(s.schema, s.schema.find(key.Child.Name))
		}
		return nil
	})
	return effects, err
}

func (h *handle) effectsOf(table *entry) (effects *engine.Effects, err error) {
	effects = &engine.Effects{}
	if effects.References, err = h.foreignKeysFrom(table); err != nil {
		return nil, err
	}
	for i, key := range effects.References {
		effects.References[i].Orphaned = orphaned(key)
	}
	if effects.Referrers, err = h.foreignKeysTo(table); err != nil {
		return nil, err
	}
	for i, key := range effects.Referrers {
		effects.Referrers[i].ChildTerms = h.childTerms(key, table.layout)
	}
	if effects.Triggers, err = h.triggersOf(table, effects.Referrers); err != nil {
		return nil, err
	}
	if table.virtual != nil && (table.module() == "fts5" || table.isRTree()) {
		for _, column := range table.layout.relation.Columns {
			effects.FullText = append(effects.FullText, column.Name)
		}
	}
	return effects, nil
}

// orphaned compares as the key does: the unary plus leaves it to the parent's affinity.
func orphaned(key engine.ForeignKey) string {
	alias := quote(key.Child.Name + "'s parent")
	var given, equal []string
	for i, column := range key.ChildColumns {
		child := quote(key.Child.Name) + "." + quote(column)
		given = append(given, child+" IS NOT NULL")
		equal = append(equal, alias+"."+quote(key.ParentColumns[i])+" = +"+child)
	}
	return fmt.Sprintf("%s AND NOT EXISTS (SELECT 1 FROM %s AS %s WHERE %s)",
		strings.Join(given, " AND "), engine.Qualified(dialect{}, key.Parent), alias, strings.Join(equal, " AND "))
}

// childTerms compare as the key does: by the parent's collation, and for an INTEGER PRIMARY KEY, with the texts '1'
// and '01' as the number 1.
func (h *handle) childTerms(key engine.ForeignKey, parent *layout) []string {
	terms := engine.QuoteAll(dialect{}, key.ChildColumns)
	for i, child := range key.ChildColumns {
		declared, own, _, _, _, _ := h.conn.TableColumnMetadata(mainSchema, key.Child.Name, child)
		if containsName(parent.rowid, key.ParentColumns[i]) {
			if affinityOf(declared) < numericAffinity {
				number := "CAST(" + terms[i] + " AS NUMERIC)"
				terms[i] = "CASE WHEN " + terms[i] + " = " + number + " THEN " + number + " END"
			}
			continue
		}
		collation := h.collation(key.Parent.Name, key.ParentColumns[i])
		if collation != "" && collation != fold(own) {
			terms[i] += " COLLATE " + quote(collation)
		}
	}
	return terms
}

func (h *handle) foreignKeysTo(parent *entry) ([]engine.ForeignKey, error) {
	if h.schema.foreignKeys == nil {
		byParent := map[*entry][]engine.ForeignKey{}
		for _, child := range h.schema.entries {
			keys, err := h.foreignKeysFrom(child)
			if err != nil {
				return nil, err
			}
			for _, key := range keys {
				to := h.schema.find(key.Parent.Name)
				byParent[to] = append(byParent[to], key)
			}
		}
		h.schema.foreignKeys = byParent
	}
	return h.schema.foreignKeys[parent], nil
}

// foreignKeysFrom leaves out a key whose parent is missing or does not fit: SQLite fails any write that needs it.
func (h *handle) foreignKeysFrom(child *entry) ([]engine.ForeignKey, error) {
	if child.kind != policy.Table || !strings.Contains(fold(child.sql), "references") {
		return nil, nil
	}
	var declared, keys []engine.ForeignKey
	err := h.pragma("foreign_key_list", child.name, func(row *sqlite3.Stmt) {
		if row.ColumnInt(1) == 0 {
			declared = append(declared, engine.ForeignKey{
				Child: child.object(), Parent: policy.Object{Name: row.ColumnText(2)},
				OnUpdate: engine.ReactionNamed(row.ColumnText(5)), OnDelete: engine.ReactionNamed(row.ColumnText(6)),
			})
		}
		key := &declared[len(declared)-1]
		key.ChildColumns = append(key.ChildColumns, row.ColumnText(3))
		if row.ColumnType(4) != sqlite3.NULL {
			key.ParentColumns = append(key.ParentColumns, row.ColumnText(4))
		}
	})
	if err != nil {
		return nil, err
	}
	for i := len(declared) - 1; i >= 0; i-- { // SQLite lists the last one first
		key := declared[i]
		parent := h.schema.find(key.Parent.Name)
		if parent == nil {
			continue
		}
		columns, err := h.columnsOf(parent)
		if err != nil {
			return nil, err
		}
		key.Parent = parent.object()
		key.ParentColumns = parentColumns(key.ParentColumns, columns)
		if len(key.ParentColumns) == len(key.ChildColumns) {
			keys = append(keys, key)
		}
	}
	return keys, nil
}

// parentColumns gives the columns the parent's own names. None means its primary key.
func parentColumns(written []string, columns []column) (names []string) {
	if len(written) == 0 {
		return primaryKey(columns)
	}
	for _, name := range written {
		for _, column := range columns {
			if fold(column.Name) == fold(name) {
				names = append(names, column.Name)
			}
		}
	}
	return names
}
