package mssql

import (
	"encoding/json"
	"slices"
	"strconv"
	"strings"

	"drawbridge/backend/engine"
	"drawbridge/backend/policy"
)

// bit reads a flag that the catalogue gives as a bit or as a number.
type bit bool

func (b *bit) UnmarshalJSON(text []byte) error {
	*b = bit(!slices.Contains([]string{"0", "false", "null"}, string(text)))
	return nil
}

type objectDocument struct {
	Folds, Unseen bool
	Object        []struct {
		ID                 int
		Schema, Name, Type string
		Shipped            bit
	}
	Module []struct {
		Definition             string
		AnsiNulls, QuotedNames bit
	}
	Synonym []struct{ Target string }
	Columns []struct {
		Name, Base, Expression                                          string
		ID, Bytes, Digits, Scale                                        int
		Nullable, Identity, Computed, Always, Sparse, ColumnSet, Hidden bit
	}
	Keys []struct {
		Index int
		Name  string
	}
	HistoryOf, History []struct{ Schema, Name string }
	Screened           bool
}

// entity is what a name means. With no object, it means nothing that the account can see.
type entity struct {
	exists     bool
	object     policy.Object // without a Kind for a synonym, sequence or constraint
	relation   *engine.Relation
	definition *engine.Definition
	source     string // the whole CREATE statement
	synonymFor string
	history    *policy.Object // of a temporal table; without a name if the account cannot see it
	// unseen says that there may be such an object, hidden from the account.
	unseen bool
}

func decodeEntity(document string) (*entity, error) {
	var doc objectDocument
	if err := json.Unmarshal([]byte(document), &doc); err != nil {
		return nil, err
	}
	found := &entity{unseen: doc.Unseen, object: policy.Object{Case: caseRule(doc.Folds)}}
	if len(doc.Object) == 0 {
		return found, nil
	}
	head := doc.Object[0]
	found.exists = true
	found.object = newObject(kindOf(head.Type), head.Schema, head.Name, found.object.Case, bool(head.Shipped))
	if len(doc.Module) > 0 {
		found.source = doc.Module[0].Definition
	}
	switch found.object.Kind {
	case policy.Table:
		found.relation = doc.relation(found.object)
		found.relation.Screened = doc.Screened
		for _, history := range doc.History {
			found.history = new(newObject(policy.Table, history.Schema, history.Name, found.object.Case, false))
		}
	case policy.View:
		found.definition = &engine.Definition{} // a rule on the system's schema is all that its views need
		if !isSystemSchema(head.Schema) {
			found.definition, _ = readModule(found.object, head.Type, found.source)
		}
		// Under other settings than ours, the same text means something else.
		if found.definition.Inlinable {
			module := doc.Module[0]
			found.definition.Inlinable = bool(module.AnsiNulls) &&
				(bool(module.QuotedNames) || !strings.Contains(found.source, `"`))
		}
		found.relation = doc.relation(found.object)
		found.relation.Definition, found.relation.Key = found.definition, nil
	case policy.Function, policy.Procedure, policy.Trigger:
		found.definition, _ = readModule(found.object, head.Type, found.source)
	default:
		if len(doc.Synonym) > 0 {
			found.synonymFor = doc.Synonym[0].Target
		}
	}
	return found, nil
}

func caseRule(folds bool) policy.Case {
	if folds {
		return policy.CaseUnicode
	}
	return policy.CaseExact
}

// objectTypes lists, for SQL, the types in sys.objects that make up a kind.
func objectTypes(kind policy.Kind) string {
	switch kind {
	case policy.Table:
		return "'U', 'S', 'IT', 'ET'"
	case policy.View:
		return "'V'"
	case policy.Function:
		return "'FN', 'IF', 'TF', 'FS', 'FT', 'AF'"
	case policy.Procedure:
		return "'P', 'PC', 'X', 'RF'"
	case policy.Trigger:
		return "'TR', 'TA'"
	default:
		return ""
	}
}

func kindOf(objectType string) policy.Kind {
	for _, kind := range policy.Kinds {
		if strings.Contains(objectTypes(kind), "'"+objectType+"'") {
			return kind
		}
	}
	return ""
}

func (doc *objectDocument) relation(object policy.Object) *engine.Relation {
	relation := &engine.Relation{Object: object, ID: strconv.Itoa(doc.Object[0].ID)}
	hasColumnSet := false
	for _, c := range doc.Columns {
		hasColumnSet = hasColumnSet || bool(c.ColumnSet)
	}
	for _, c := range doc.Columns {
		maintained := bool(c.Always) || c.Base == "timestamp" || c.Base == "rowversion"
		relation.Columns = append(relation.Columns, engine.Column{
			Name: c.Name, ID: c.ID, Type: formatType(c.Base, c.Bytes, c.Digits, c.Scale), Class: classOf(c.Base),
			Nullable: bool(c.Nullable), Identity: bool(c.Identity), Maintained: maintained,
			// A column set shows the sparse columns in their place.
			Generated: maintained || bool(c.Computed || c.ColumnSet), Expression: c.Expression,
			Invisible: bool(c.Hidden) || hasColumnSet && bool(c.Sparse),
		})
	}
	nullable := func(name string) bool {
		column := relation.Column(name)
		return column == nil || column.Nullable
	}
	var key []string
	for i, part := range doc.Keys {
		key = append(key, part.Name)
		if i+1 < len(doc.Keys) && doc.Keys[i+1].Index == part.Index {
			continue
		}
		if !slices.ContainsFunc(key, nullable) {
			relation.Key = key
			break
		}
		key = nil
	}
	// A history table holds its temporal table's rows, so that table's denies and shields bind it too.
	for _, current := range doc.HistoryOf {
		relation.Ancestors = append(relation.Ancestors,
			newObject(policy.Table, current.Schema, current.Name, object.Case, false))
	}
	return relation
}
