package trigger

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"drawbridge/backend/engine"
	"drawbridge/backend/engine/sqltext"
	"drawbridge/backend/guard"
	"drawbridge/backend/policy"
)

var syntax = &sqltext.Syntax{NameQuotes: `"`, StringQuotes: "'", LineEnds: "\n"}

// dialect has the two methods that a prediction uses.
type dialect struct{ engine.Dialect }

func (dialect) Syntax() *sqltext.Syntax  { return syntax }
func (dialect) Quote(name string) string { return `"` + name + `"` }

func newTable(name, columns string) *engine.Relation {
	table := &engine.Relation{Object: policy.Object{Kind: policy.Table, Name: name}, Key: []string{"id"}}
	for column := range strings.FieldsSeq(columns) {
		table.Columns = append(table.Columns, engine.Column{Name: column, Nullable: column != "id"})
	}
	return table
}

var notes = newTable("notes", "id body slug hits version updated_at changelog shipped_at")

// predict sums up what a row trigger on every event means for an action, which as an update sets body.
func predict(t *testing.T, action policy.Action, body string, writes ...guard.TriggerWrite) string {
	fired := engine.Trigger{Events: policy.Writes, Before: true, Body: body}
	effects := &engine.Effects{Triggers: []engine.Trigger{fired}}
	runs := func(context.Context, *engine.Relation, policy.Action, []string) ([]*guard.TriggerRun, error) {
		return []*guard.TriggerRun{{Trigger: fired, On: notes, Effects: effects, Writes: writes}}, nil
	}
	prediction, err := Predictor{dialect{}, notes, effects, runs}.Predict(t.Context(), action, []string{"body"})
	switch {
	case err != nil:
		t.Fatal(err)
	case prediction.Intervenes:
		return "intervenes"
	case prediction.Inexact:
		return "inexact"
	case prediction.Formulas != nil:
		return prediction.Formulas[0].Column + " = " + prediction.Formulas[0].SQL
	case prediction.Rejections != nil:
		return "unless " + prediction.Rejections[0]
	}
	return "exact"
}

func TestWhatATriggerDoesToItsRow(t *testing.T) {
	for body, want := range map[string]string{
		"NEW.updated_at := now();":                                                "exact",
		"IF NEW.hits > 1 THEN NEW.updated_at := now(); END IF;":                   "exact",
		"SET NEW.version = coalesce(OLD.version, 0) + 1, NEW.shipped_at = now();": "exact",
		"IF NEW.hits > 1 THEN NEW.shipped_at := now(); END IF;":                   `unless ("hits" > 1)`,
		"NEW.shipped_at := now() + interval '1 day';":                             "inexact",
		"NEW.changelog := OLD.changelog || now();":                                "inexact",
		"NEW.hits := OLD.hits + 1;":                                               "inexact",
		"NEW.body := crypt(NEW.body, gen_salt('bf'));":                            "inexact",
		"NEW.body[1] := 'a';":                                                     "inexact",
		"SELECT 'a', 'b' INTO NEW.slug, NEW.other FROM elsewhere;":                "inexact",
		"NEW.slug := lower(title);":                                               "inexact",
		"NEW.slug := lower(NEW.body) || '-';":                                     `slug = (lower("body") || '-')`,
		"NEW.body := OLD.body;":                                                   "inexact",
		"NEW.slug := OLD.slug;":                                                   "exact",
		"IF NEW.slug <> OLD.slug THEN NEW.slug := uuid(); END IF;":                "exact",
		"IF NEW.slug <> OLD.slug OR NEW.hits > 1 THEN NEW.slug := uuid(); END IF;": `unless ("slug" <> "slug" ` +
			`OR "hits" > 1)`,
		"IF TG_OP NOT IN ('UPDATE') THEN NEW.slug := uuid(); END IF;":     "exact",
		"IF TG_OP = 'INSERT' THEN NULL; ELSE NEW.slug := uuid(); END IF;": "inexact",

		// A change of slug lets the second branch run.
		"IF NEW.slug <> OLD.slug THEN NEW.hits := rand(); END IF; NEW.slug := lower(NEW.body);": "inexact",

		"BEGIN IF OLD.hits > 1 THEN RETURN OLD; END IF; RETURN NEW; END":                  "intervenes",
		"BEGIN IF TG_OP = 'UPDATE' THEN RETURN NEW; END IF; RETURN NULL; END":             "exact",
		"BEGIN RETURN NEW; EXCEPTION WHEN others THEN RETURN NULL; END":                   "intervenes",
		"BEGIN <<b>> BEGIN EXIT b WHEN true; RETURN NEW; END; RETURN NULL; END":           "intervenes",
		"#variable_conflict error BEGIN RETURN NULL; END":                                 "intervenes",
		"BEGIN FOR i IN 1..2 LOOP RETURN NEW; END LOOP; RETURN NULL; END":                 "intervenes",
		"BEGIN RAISE NOTICE '%', OLD.body; RETURN CASE WHEN a THEN NEW ELSE NEW END; END": "exact",
		"IF OLD.body IS NOT NULL THEN RAISE 'once'; END IF;":                              "inexact",
		"IF OLD.hits > 1 THEN RAISE 'locked'; END IF;":                                    `unless ("hits" > 1)`,
		"IF NEW.body = '' THEN SIGNAL SQLSTATE '45000'; END IF;":                          `unless ("body" = '')`,
	} {
		if got := predict(t, policy.Update, body); got != want {
			t.Errorf("%s\ngot %s, want %s", body, got, want)
		}
	}
}

func TestWhatAnUndoWouldFire(t *testing.T) {
	const onInsert, onDelete = "IF TG_OP = 'INSERT' THEN %s END IF;", "IF TG_OP = 'DELETE' THEN %s END IF;"
	for _, c := range []struct {
		action     policy.Action
		body, want string
	}{
		{policy.Delete, fmt.Sprintf(onInsert, "NEW.hits := nextval('s');"), "exact"},
		{policy.Delete, fmt.Sprintf(onInsert, "NEW.id := nextval('s');"), "inexact"},
		{policy.Delete, fmt.Sprintf(onInsert, "NEW.id := coalesce(NEW.id, nextval('s'));"), "exact"},
		{policy.Delete, "NEW.hits := nextval('s');", "inexact"},
		{policy.Delete, "RETURN NEW;", "intervenes"},
		{policy.Insert, fmt.Sprintf(onDelete, "RETURN NULL;"), "inexact"},
		{policy.Insert, fmt.Sprintf(onDelete, "RAISE 'never';"), "inexact"},
		{policy.Insert, fmt.Sprintf(onInsert, "NEW.id := nextval('s');"), "exact"},
	} {
		if got := predict(t, c.action, c.body); got != c.want {
			t.Errorf("%s: %s\ngot %s, want %s", c.action, c.body, got, c.want)
		}
	}
}

func TestWhatATriggerDoesToOtherRows(t *testing.T) {
	plain, indexed := &engine.Effects{}, &engine.Effects{FullText: []string{"body"}}
	other, wide := newTable("other", "id body"), newTable("other", "id body price")
	for _, c := range []struct {
		table      *engine.Relation
		effects    *engine.Effects
		action     policy.Action
		body, want string
	}{
		{other, plain, policy.Insert, "INSERT INTO other (body) VALUES (OLD.id);", "exact"},
		{other, plain, policy.Insert, "INSERT INTO other VALUES (OLD.id, OLD.body);", "inexact"},
		{other, plain, policy.Update, "UPDATE other SET body = NEW.body WHERE id = OLD.id;", "intervenes"},
		{other, indexed, policy.Update, "UPDATE other SET body = NEW.body WHERE id = OLD.id;", "exact"},
		{wide, indexed, policy.Update, "UPDATE other SET body = NEW.body WHERE id = OLD.id;", "intervenes"},
		{other, indexed, policy.Update, "UPDATE other SET body = '' WHERE id = OLD.id OR true;", "intervenes"},
		{other, indexed, policy.Update, "CALL sweep();", "intervenes"},
		{other, indexed, policy.Delete, "DELETE FROM other WHERE id = OLD.id;", "intervenes"},
		{other, indexed, policy.Delete, "REPLACE INTO other VALUES (NEW.id, NEW.body);", "exact"},
		{notes, plain, policy.Update, "UPDATE notes SET updated_at = now() WHERE id = NEW.id;", "exact"},
		{notes, plain, policy.Update, "UPDATE notes SET updated_at = now() WHERE hits = NEW.id;", "intervenes"},
		{notes, plain, policy.Update, "UPDATE notes SET id = 0 WHERE id = NEW.id;", "intervenes"},
		{notes, plain, policy.Update, "UPDATE n SET version = version + 1 FROM notes n, inserted i WHERE i.id = n.id;",
			"exact"},
		{notes, plain, policy.Update, "UPDATE notes SET version = newid() WHERE id IN (SELECT id FROM inserted);",
			"exact"},
	} {
		write := guard.TriggerWrite{Relation: c.table, Effects: c.effects, Action: c.action}
		if got := predict(t, policy.Update, c.body, write); got != c.want {
			t.Errorf("%s\ngot %s, want %s", c.body, got, c.want)
		}
	}
}

func FuzzAnyBodyIsRead(f *testing.F) {
	f.Add("BEGIN IF (NEW.a) THEN SET NEW.body = coalesce(; ELSE CASE x WHEN 1 THEN RAISE; END CASE; END IF; END")
	f.Add("END ELSE WHEN ) UPDATE notes SET ; SELECT CASE RAISE; INSERT INTO notes ( ; IF NEW.")
	f.Fuzz(func(t *testing.T, body string) {
		for _, action := range policy.Writes.Each() {
			predict(t, action, body, guard.TriggerWrite{Relation: notes, Effects: &engine.Effects{}, Action: action})
		}
	})
}
