package mysql

import (
	"context"
	"slices"
	"strings"

	"drawbridge/backend/engine"
	"drawbridge/backend/policy"
)

// foreignKeyQuestions asks for the columns and the rules apart, as MariaDB would join the two by opening every
// table again. Each condition names columns that its own table of information_schema has.
func foreignKeyQuestions(ofColumns, ofRules string) []string {
	const order = " ORDER BY BINARY CONSTRAINT_SCHEMA, BINARY TABLE_NAME, BINARY CONSTRAINT_NAME"
	return []string{
		`SELECT CONSTRAINT_SCHEMA, TABLE_NAME, CONSTRAINT_NAME, COLUMN_NAME,
			REFERENCED_TABLE_SCHEMA, REFERENCED_TABLE_NAME, REFERENCED_COLUMN_NAME
			FROM information_schema.KEY_COLUMN_USAGE` + ofColumns +
			" AND REFERENCED_TABLE_NAME IS NOT NULL" + order + ", ORDINAL_POSITION",
		`SELECT CONSTRAINT_SCHEMA, TABLE_NAME, CONSTRAINT_NAME, DELETE_RULE, UPDATE_RULE
			FROM information_schema.REFERENTIAL_CONSTRAINTS` + ofRules + order,
	}
}

func referencesQuestions(table policy.Object) []string {
	return foreignKeyQuestions(inTable(table.Schema, table.Name),
		" WHERE CONSTRAINT_SCHEMA = "+quoteString(table.Schema)+" AND TABLE_NAME = "+quoteString(table.Name))
}

func referrersQuestions(table policy.Object) []string {
	const ordinary = " NOT IN ('information_schema', 'performance_schema')"
	schema, name := quoteString(table.Schema), " AND REFERENCED_TABLE_NAME = "+quoteString(table.Name)
	return foreignKeyQuestions(" WHERE TABLE_SCHEMA"+ordinary+" AND REFERENCED_TABLE_SCHEMA = "+schema+name,
		" WHERE CONSTRAINT_SCHEMA"+ordinary+" AND UNIQUE_CONSTRAINT_SCHEMA = "+schema+name)
}

// foreignKeys also reports whether the account could see the rules of each.
func (s *server) foreignKeys(columns, rules answer) (keys []engine.ForeignKey, whole bool) {
	whole = true
	for _, parts := range groupBy(columns.rows, 3) {
		first := parts[0]
		key := engine.ForeignKey{
			Name:   first[2],
			Child:  s.object(policy.Table, first[0], first[1]),
			Parent: s.object(policy.Table, first[4], first[5]),
		}
		for _, part := range parts {
			key.ChildColumns, key.ParentColumns = append(key.ChildColumns, part[3]), append(key.ParentColumns, part[6])
		}
		i := slices.IndexFunc(rules.rows, func(rule []string) bool { return slices.Equal(rule[:3], first[:3]) })
		if i >= 0 {
			key.OnDelete, key.OnUpdate = engine.ReactionNamed(rules.cell(i, 3)), engine.ReactionNamed(rules.cell(i, 4))
		} else {
			whole, key.RulesUnseen = false, true
		}
		keys = append(keys, key)
	}
	return keys, whole
}

func showTrigger(trigger policy.Object) string {
	return "SHOW CREATE TRIGGER " + quote(trigger.Schema) + "." + quote(trigger.Name)
}

// Effects implements engine.Catalog. It is never cached: nothing short of asking again would show a new foreign
// key in another table.
func (s *session) Effects(ctx context.Context, relation *engine.Relation) (*engine.Effects, error) {
	table := relation.Object
	if table.Kind == policy.View {
		return &engine.Effects{}, nil
	}
	if known := s.knownEffects[table]; known != nil {
		return known, nil
	}
	questions := slices.Concat(referencesQuestions(table), referrersQuestions(table), []string{
		"SELECT TRIGGER_SCHEMA, TRIGGER_NAME, EVENT_MANIPULATION, ACTION_TIMING FROM information_schema.TRIGGERS" +
			" WHERE EVENT_OBJECT_SCHEMA = " + quoteString(table.Schema) +
			" AND EVENT_OBJECT_TABLE = " + quoteString(table.Name) +
			" ORDER BY ACTION_TIMING DESC, ACTION_ORDER, TRIGGER_NAME",
		"SHOW GRANTS",
		"SELECT COLUMN_NAME FROM information_schema.STATISTICS" + inTable(table.Schema, table.Name) +
			" AND INDEX_TYPE = 'FULLTEXT' ORDER BY BINARY COLUMN_NAME",
	})
	answers, err := s.must(ctx, questions...)
	if err != nil {
		return nil, err
	}
	effects := &engine.Effects{}
	effects.References, _ = s.server.foreignKeys(answers[0], answers[1])
	referrers, whole := s.server.foreignKeys(answers[2], answers[3])
	effects.Referrers = slices.DeleteFunc(referrers, func(key engine.ForeignKey) bool { // MariaDB matched in any case
		return table.Case.Fold(key.Parent.String()) != table.Case.Fold(table.String())
	})
	effects.Partial = !whole || !readGrants(answers[5]).seeAllEffects()
	for _, row := range answers[6].rows {
		effects.FullText = append(effects.FullText, row[0])
	}

	first := len(questions)
	for _, row := range answers[4].rows {
		trigger := engine.Trigger{Object: s.server.object(policy.Trigger, row[0], row[1]), Before: row[3] == "BEFORE"}
		if trigger.Events.UnmarshalText([]byte(strings.ToLower(row[2]))) != nil {
			trigger.Events = policy.Writes
		}
		effects.Triggers, questions = append(effects.Triggers, trigger), append(questions, showTrigger(trigger.Object))
	}
	shown, err := s.ask(ctx, questions[first:]...)
	if err != nil {
		return nil, err
	}
	for i := range effects.Triggers {
		trigger := &effects.Triggers[i]
		trigger.Definition = s.server.readCode(trigger.Object, shown[i])
		trigger.Body = trigger.Definition.Text
	}
	for i, a := range append(answers, shown...) {
		s.effects = append(s.effects, newFact(questions[i], a))
	}
	if s.knownEffects == nil {
		s.knownEffects = map[policy.Object]*engine.Effects{}
	}
	s.knownEffects[table] = effects
	return effects, nil
}

// grants are the account's privileges, with those of its active roles, by what they are ON.
type grants struct {
	on      map[string][]string
	revoked bool // some of the global ones do not hold in every database
}

func readGrants(shown answer) grants {
	g := grants{on: map[string][]string{}}
	for _, row := range shown.rows {
		g.revoked = g.revoked || strings.HasPrefix(row[0], "REVOKE ")
		rest, isGrant := strings.CutPrefix(row[0], "GRANT ")
		privileges, rest, _ := strings.Cut(rest, " ON ")
		level, _, found := strings.Cut(rest, " TO ")
		if isGrant && found && !strings.Contains(privileges, "`") {
			level = strings.ReplaceAll(level, `\_`, "_")
			g.on[level] = append(g.on[level], strings.Split(privileges, ", ")...)
		}
	}
	return g
}

func (g grants) have(privilege string, levels ...string) bool {
	return slices.ContainsFunc(append(levels, "*.*"), func(level string) bool {
		return slices.Contains(g.on[level], privilege) || slices.Contains(g.on[level], "ALL PRIVILEGES")
	})
}

// seeAllEffects needs global privileges, since a table in any database can refer to this one.
func (g grants) seeAllEffects() bool { return !g.revoked && g.have("TRIGGER") && g.have("REFERENCES") }

// MissingGrants implements engine.Inspector.
func (s *session) MissingGrants(ctx context.Context) ([]string, error) {
	answers, err := s.must(ctx, "SHOW GRANTS")
	if err != nil {
		return nil, err
	}
	g, home := readGrants(answers[0]), "*.*"
	if s.server.database != "" {
		home = quote(s.server.database) + ".*"
	}
	var missing []string
	need := func(has bool, what string) {
		if !has {
			missing = append(missing, "GRANT "+what+" TO "+splitAccount(s.server.account).sql())
		}
	}
	need(g.have("SHOW VIEW", home), "SHOW VIEW ON "+home)
	if s.server.mariaDB {
		need(g.have("SELECT", "`mysql`.*", "`mysql`.`proc`"), "SELECT ON mysql.proc")
	} else {
		showsRoutines := func(list string) bool { return strings.Contains(list, "SHOW_ROUTINE") }
		need(g.have("SELECT") || slices.ContainsFunc(g.on["*.*"], showsRoutines), "SHOW_ROUTINE ON *.*")
	}
	need(g.seeAllEffects(), "TRIGGER, REFERENCES ON *.*")
	return missing, nil
}
