package sqlite

import (
	"slices"

	"drawbridge/backend/engine"
	"drawbridge/backend/policy"
)

// widenWrites adds the deletes that a trigger's text does not show: a table can declare ON CONFLICT REPLACE,
// and a statement's OR REPLACE passes on to the statements of the triggers that it fires.
func (h *handle) widenWrites(refs []engine.RelationRef) ([]engine.RelationRef, error) {
	for i := 0; i < len(refs); i++ {
		target := h.schema.lookup(refs[i].Name)
		if target == nil || refs[i].Actions&policy.Delete == 0 {
			continue
		}
		for _, more := range h.replacedBy(target, refs[i].Actions&(policy.Insert|policy.Update)) {
			isSame := func(ref engine.RelationRef) bool { return ref.Name == more.Name && ref.Actions == more.Actions }
			if !slices.ContainsFunc(refs, isSame) {
				refs = append(refs, more)
			}
		}
	}
	for i, ref := range refs {
		target := h.schema.lookup(ref.Name)
		if target == nil || ref.Actions&(policy.Insert|policy.Update) == 0 {
			continue
		}
		layout, err := h.layoutOf(target)
		if err != nil {
			return nil, err
		}
		refs[i].Set = layout.canonicalNames(ref.Set)
		if layout.replaces {
			refs[i].Actions |= policy.Delete
		}
	}
	return refs, nil
}

func (h *handle) replacedBy(table *entry, events policy.Action) (refs []engine.RelationRef) {
	for _, e := range h.schema.triggers[fold(table.name)] {
		t := readTrigger(e)
		for _, ref := range t.Definition.Relations {
			if t.Events&events != 0 && ref.Actions&(policy.Insert|policy.Update) != 0 {
				refs = append(refs, engine.RelationRef{
					Name: ref.Name, Actions: ref.Actions | policy.Delete, Set: ref.Set,
				})
			}
		}
	}
	return refs
}
