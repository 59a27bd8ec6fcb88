package mssql

import (
	"context"
	"encoding/json"
	"slices"
	"strings"

	"drawbridge/backend/engine"
	"drawbridge/backend/engine/sqltext"
	"drawbridge/backend/policy"
)

type effectsDocument struct {
	Whole bool
	Keys  []struct {
		ID                                 int64
		Name                               string
		OnDelete, OnUpdate                 engine.Reaction // numbered as the catalogue numbers them
		Outgoing, Incoming                 bit
		ChildSchema, Child, ChildColumn    string
		ParentSchema, Parent, ParentColumn string
	}
	Triggers []struct {
		Name, Type, Definition       string
		OnInsert, OnUpdate, OnDelete bit
	}
}

func (s *session) Effects(ctx context.Context, relation *engine.Relation) (*engine.Effects, error) {
	q := question{effectsScript, engine.Qualified(s.db, relation.Object), ""}
	cached, err := ask(ctx, s, q, func(document string) (*engine.Effects, error) {
		return decodeEffects(document, relation.Object)
	})
	if err != nil {
		return nil, err
	}
	effects := *cached
	effects.Triggers = slices.Clone(cached.Triggers)
	for i := range effects.Triggers {
		if effects.Triggers[i].Definition, err = s.checkedDefinition(ctx, effects.Triggers[i].Definition); err != nil {
			return nil, err
		}
	}
	return &effects, nil
}

func decodeEffects(document string, of policy.Object) (*engine.Effects, error) {
	var doc effectsDocument
	if err := json.Unmarshal([]byte(document), &doc); err != nil {
		return nil, err
	}
	effects := &engine.Effects{Partial: !doc.Whole}
	var key engine.ForeignKey
	for i, part := range doc.Keys {
		key.ChildColumns = append(key.ChildColumns, part.ChildColumn)
		key.ParentColumns = append(key.ParentColumns, part.ParentColumn)
		if i+1 < len(doc.Keys) && doc.Keys[i+1].ID == part.ID {
			continue
		}
		key.Name, key.OnDelete, key.OnUpdate = part.Name, part.OnDelete, part.OnUpdate
		key.Child = newObject(policy.Table, part.ChildSchema, part.Child, of.Case, false)
		key.Parent = newObject(policy.Table, part.ParentSchema, part.Parent, of.Case, false)
		if part.Incoming {
			effects.Referrers = append(effects.Referrers, key)
		}
		if part.Outgoing && part.Parent != "" { // the account may not see the parent
			effects.References = append(effects.References, key)
		}
		key = engine.ForeignKey{}
	}
	for _, row := range doc.Triggers {
		var err error
		trigger := engine.Trigger{Object: newObject(policy.Trigger, of.Schema, row.Name, of.Case, false)}
		definition, module := readModule(trigger.Object, row.Type, row.Definition)
		events := map[policy.Action]bit{
			policy.Insert: row.OnInsert, policy.Update: row.OnUpdate, policy.Delete: row.OnDelete,
		}
		for event, fires := range events {
			if fires {
				trigger.Events |= event
			}
		}
		trigger.Definition = definition
		if module != nil {
			trigger.Events |= module.Events
			if trigger.Body, trigger.Instead, err = triggerBody(row.Definition); err != nil {
				return nil, err
			}
		} else if trigger.Events == 0 {
			trigger.Events = policy.Writes
		}
		effects.Triggers = append(effects.Triggers, trigger)
	}
	return effects, nil
}

// triggerBody gives a trigger's statements the form of engine.Trigger's Body. T-SQL marks the end of neither a
// statement nor a branch, so each IF is closed at once, and the statements behind it count as always run.
func triggerBody(source string) (body string, instead bool, err error) {
	tokens, err := syntax.ScanStored(source)
	isEvent := func(token sqltext.Token) bool { return token.IsAny("insert", "update", "delete") }
	header := slices.IndexFunc(tokens, isEvent)
	if err != nil || header < 0 {
		return "", false, err
	}
	instead = tokens.At(header-2).Is("instead") && tokens.At(header-1).Is("of")
	for header < len(tokens) && !tokens[header].Is("as") {
		header++
	}
	var text strings.Builder
	depth, ending := 0, ";"
	for i := header + 1; i < len(tokens); i++ {
		token := tokens[i]
		isControl := token.IsAny(";", "begin", "end", "else", "return", "if", "while", "try", "catch")
		isVerb := token.IsAny("insert", "delete", "merge", "declare", "exec", "execute", "print", "throw",
			"raiserror", "rollback") || token.Is("update") && !tokens.At(i+1).Is("(")
		switch {
		case token.IsAny("(", "case"):
			depth++
		case depth > 0 && token.IsAny(")", "end"):
			depth--
		case depth == 0 && (isControl || isVerb):
			text.WriteString(ending)
			ending = ";"
			if token.IsAny("if", "while") {
				text.WriteString("IF")
				ending = " THEN END IF;"
			}
			if isControl {
				continue
			}
		}
		text.WriteString(source[tokens[i-1].End:token.End]) // with the white space before it
	}
	return text.String() + ending, instead, nil
}
