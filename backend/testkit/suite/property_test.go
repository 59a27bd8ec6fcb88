package suite

import (
	"maps"
	"reflect"
	"slices"
	"strings"
	"testing"

	"drawbridge/backend/policy"
)

var probes = grammar{
	"query": {
		"SELECT {text}, m.id FROM {members} WHERE {test} ORDER BY m.id",
		"SELECT count(*), min({text}), count(DISTINCT {text}) FROM {members} WHERE {test}",
		"SELECT m.* FROM {members} ORDER BY {text}, m.id",
		"SELECT l.id, {text} FROM loans l LEFT JOIN {members} ON m.id = l.member_id AND {test} ORDER BY l.id",
		"SELECT l.id FROM loans l WHERE EXISTS (SELECT 1 FROM {members} WHERE m.id = l.member_id AND {test}) " +
			"ORDER BY l.id",
		"WITH c AS (SELECT m.id, {text} AS t FROM {members}) SELECT t, count(*) FROM c GROUP BY t ORDER BY t",
		"SELECT {text} FROM {members} WHERE {test} UNION SELECT address FROM mailing ORDER BY 1",
		"SELECT m.id, rank() OVER (ORDER BY {text}) FROM {members} WHERE {test} ORDER BY m.id",
		"SELECT member FROM mailing WHERE member = {number} AND address {compare} {guess} ORDER BY 1",
	},
	"members": {"members m", "members m", "members AS m", "(SELECT * FROM members) m"},
	"text": {
		"{column}", "{column}", "lower({text})", "coalesce({text}, {guess})", "substring({text}, 1, 8)",
		"CASE WHEN {test} THEN {text} END",
	},
	"column": {
		"m.name", "m.name", "m.name", "m.email", "m.email", "email", "m.card", "card", "m.name", "m.email", "m.card",
		"m.pin",
	},
	"guess":   {"'CANARY-11'", "'CANARY%'", "'c'", "'***'", "'other'", "'north one'", "'%1%'"},
	"number":  {"1", "2", "3", "4", "7"},
	"compare": {"=", "<>", "<", ">", "LIKE"},
	"test": {
		"m.id = {number}", "m.branch = {number}", "{text} {compare} {guess}", "{text} IS NULL", "{test} AND {test}",
		"({test} OR {test})", "NOT ({test})",
		"m.id > 2 AND {trap}", "m.name NOT LIKE 'north%' AND {trap}", "{trap}",
		"m.id IN (SELECT member FROM mailing WHERE address {compare} {guess})",
	},
}

// traps raise an error, or not, according to a row's values.
var traps = map[string][]string{
	"sqlite":   {"json_extract('[]', {text}) IS NULL", "abs(-9223372036854775806 - m.branch) > 0"},
	"postgres": {"CAST({text} AS integer) = 1", "1 / (m.branch - 2) = 1"},
	"mysql": {
		"exp(m.branch * 500) > 0", "9223372036854775806 + m.branch > 0",
		"(SELECT id FROM loans WHERE id <= m.branch) = 1",
	},
	"mssql": {"CAST({text} AS integer) = 1", "1 / (m.branch - 2) = 1"},
}

func TestShieldedDataChangesNoReply(t *testing.T) {
	onEveryEngine(t, func(t *testing.T, e engineUnderTest) {
		p, g := newLibrary(t, e), maps.Clone(probes)
		g["trap"] = traps[e.name]
		p.db.Exec(t, "CREATE INDEX by_name ON members (name); CREATE INDEX by_email ON members (email)")
		p.rule(policy.Allow, "table", "members,loans", "select,update,delete")
		p.rule(policy.Allow, "view", "mailing", "select")
		p.shield(policy.Shield{Treatment: policy.Hide, Table: "members", Column: "pin"},
			policy.Shield{Treatment: policy.Mask, Table: "members", Column: "email"},
			policy.Shield{Treatment: policy.Mask, Table: "members", Column: "card"},
			// A costly filter, which a planner would rather test last.
			policy.Shield{
				Treatment: policy.Filter, Table: "members",
				Predicate: "lower(upper(CAST(branch AS char(1)))) IN (SELECT CAST(min(id) AS char(1)) FROM vault)",
			})

		replies := func() (statements, texts []string, answered int) {
			random := newRandom()
			for range 250 * *scale {
				sql := g.expand(random, "query", 4)
				answer := p.read(sql)
				if random.IntN(5) == 0 {
					sql = "id IN (SELECT m.id FROM members m WHERE " + g.expand(random, "test", 3) + ")"
					answer = p.call(t.Context(), "delete-rows",
						object{"table": "members", "where": sql, "preview": true})
				}
				statements = append(statements, sql)
				texts = append(texts, answer.text)
				if answer.code() == "" {
					answered++
				}
			}
			return statements, texts, answered
		}
		statements, first, answered := replies()
		// The rows are written again in their order: an UPDATE would move them, and change which raises an error first.
		p.db.Exec(t, `DELETE FROM members;
			INSERT INTO members VALUES (1, 'north one', '1', '7', 'other', 1), (2, 'north two', NULL, NULL, '1', 1),
				(4, '1', 'c', 'c', NULL, 0), (7, NULL, NULL, '', '', NULL)`)
		_, second, _ := replies()
		for i, sql := range statements {
			if first[i] != second[i] || containsFolded(first[i], "canary") && !containsFolded(sql, "canary") {
				t.Fatalf("%s\n first: %s\nsecond: %s", sql, first[i], second[i])
			}
		}
		if answered < len(statements)/2 {
			t.Errorf("only %d of %d statements were answered", answered, len(statements))
		}
	})
}

var randomWrites = grammar{
	"write": {
		`insert-rows <"table": "authors", "rows": [<"id": {id}, "name": {words}>]>`,
		`insert-rows <"table": "books", "rows": [<"id": {id}, "author_id": {few}, "title": {text}, ` +
			`"published": "2001-02-03">]>`,
		`insert-rows <"table": "loans", "rows": [<"id": {id}, "book_id": {few}>]>`,
		`insert-rows <"table": "tags", "rows": [<"book_id": {few}, "word": {words}>]>`,
		`insert-rows <"table": "tickets", "rows": [<"price": {id}>, <>]>`,
		`insert-rows <"table": "memos", ` +
			`"query": "SELECT id + 10 * {id} AS id, title AS body FROM books WHERE {where}">`,
		`update-rows <"table": "authors", "expressions": <"id": "id + {id}">, ` +
			`"values": <"born": null>, "where": "{where}">`,
		`update-rows <"table": "books", "values": <"title": {text}, "author_id": {few}>, "where": "{where}">`,
		`update-rows <"table": "books", "expressions": <"id": "id + 20", "pages": "(SELECT count(*) FROM loans)">, ` +
			`"where": "{where}">`,
		`update-rows <"table": "tags", "values": <"word": {words}>, "where": "book_id = {few}">`,
		`update-rows <"table": "tickets", "expressions": <"price": "price + 1">, "where": "{where}">`,
		`update-rows <"table": "memos", "values": <"body": {text}>>`,
		`delete-rows <"table": "{table}", "where": "{where}">`,
		`delete-rows <"table": "{table}", "where": "{where}">`,
	},
	"table": {"authors", "books", "books", "loans", "tickets", "memos"},
	"where": {"id = {few}", "id % 2 = 0", "id % 3 = 1", "id IN ({few}, {id})", "id IN (SELECT book_id FROM loans)"},
	"few":   {"1", "2", "3", "4"},
	"id":    {"5", "6", "7", "8", "9", "10", "11"},
	"words": {`"it's"`, `"NULL"`, `"a\\b"`, `"é😀"`, `"0x00"`, `":name"`, `"?"`, `"a\nb"`, `"1"`},
	"text":  {"{words}", "{words}", "null", `""`},
}

func TestUndoTakesBackRandomWrites(t *testing.T) {
	onEveryEngine(t, func(t *testing.T, e engineUnderTest) {
		p, random := newLibrary(t, e), newRandom()
		p.db.Exec(t,
			`CREATE TABLE tags (book_id integer NOT NULL, word varchar(9) NOT NULL, PRIMARY KEY (book_id, word),
				FOREIGN KEY (book_id) REFERENCES books (id) ON DELETE CASCADE ON UPDATE CASCADE);
			INSERT INTO tags VALUES (1, 'a'), (2, 'a'), (2, 'b'), (4, 'c')`)
		p.rule(policy.Allow, "table", "*", "all")
		p.operator.answer = "approves"
		dump := func() (tables [][][]string) {
			for _, table := range []string{"authors", "books", "loans", "tags", "tickets", "memos"} {
				tables = append(tables, p.db.Rows(t, "SELECT * FROM "+table+" ORDER BY 1, 2"))
			}
			return tables
		}
		undone, rounds := 0, 8**scale
		for range rounds {
			var writes []reply
			before := dump()
			for range 8 {
				tool, arguments := parseWrite(t, randomWrites.expand(random, "write", 3))
				if arguments["query"] != nil && e.name == "mysql" && !p.promisesUndo(tool, arguments) {
					continue // MySQL has no RETURNING
				}
				if answer := p.call(t.Context(), tool, arguments); answer.code() != "" && answer.code() != "database" {
					t.Fatalf("%s %v: %s", tool, arguments, answer.text)
				} else if answer.wrote() {
					writes = append(writes, answer)
				}
			}
			for _, write := range slices.Backward(writes) {
				if err := p.undo(write); err != nil {
					t.Fatalf("undo %s: %v\nof %v", write.text, err, writes)
				}
			}
			if after := dump(); !reflect.DeepEqual(after, before) {
				t.Fatalf("after undoing %v\n got %q\nwant %q", writes, after, before)
			}
			undone += len(writes)
		}
		if undone < 3*rounds {
			t.Errorf("only %d writes took effect", undone)
		}
	})
}

func (p *product) promisesUndo(tool string, arguments object) bool {
	preview := maps.Clone(arguments)
	preview["preview"] = true
	return p.call(p.t.Context(), tool, preview).json["undoable"] != false
}

// parseWrite reads JSON that has angle brackets for braces, which the grammar keeps for itself.
func parseWrite(t *testing.T, text string) (tool string, arguments object) {
	tool, text, _ = strings.Cut(strings.NewReplacer("<", "{", ">", "}").Replace(text), " ")
	decode(t, text, &arguments)
	return tool, arguments
}
