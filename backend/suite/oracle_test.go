package suite

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"drawbridge/backend/testdb"
)

// TestGuardAgreesWithTheDatabase asks the product, on an account that may do anything, and then the database, on
// an account that has only what the rules grant and with the shielded data gone. Both must answer the same
// statements, with the same rows. With -scale 200 it tries 100,000 on each engine.
func TestGuardAgreesWithTheDatabase(t *testing.T) {
	onEveryEngine(t, func(t *testing.T, e engineUnderTest) {
		if e.name == "mssql" {
			t.Skip("ownership chains keep SQL Server from checking what lies behind a view")
		}
		w, random := newWorld(newProduct(t, e)), newRandom()
		reads := loadReads(w)
		var total tally
		for total.statements < 500**scale && total.faults < mostFaults {
			w.renew(random, func() string { return reads.expand(random, "query", 5) })
			statements := make([]string, min(100**scale, 1000))
			for i := range statements {
				statements[i] = respace(random, reads, reads.expand(random, "statement", 4+random.IntN(5)))
			}
			if w.compare(statements, &total); total.statements%10_000 == 0 {
				t.Logf("so far: %+v", total)
			}
		}
		t.Logf("%+v", total)
		if total.allowed < total.statements/5 || total.denied < total.statements/20 {
			t.Errorf("too few statements were allowed, or denied, to tell anything: %+v", total)
		}
	})
}

const mostFaults = 20

type tally struct {
	statements, invalid int
	allowed, denied     int // by both
	// unreached were denied by the product for an ungranted object in a part that the server left out of its plan.
	unreached int
	// cautious were refused by design: see blursCTE.
	cautious int
	faults   int
}

func (w *world) compare(statements []string, total *tally) {
	replies := make([]reply, len(statements))
	for i, statement := range statements {
		replies[i] = w.call(w.t.Context(), "run-read-query", object{"sql": statement, "limit": 1000})
	}
	disagree := func(i int, problem string) {
		if total.faults++; total.faults <= mostFaults {
			w.t.Errorf("%s\n%s\nreply: %.400s\nworld: %s", problem, statements[i], replies[i].text, w)
		}
	}
	w.removeShielded()
	owner, account := connect(w.t, w.db), w.account()
	defer func() { _ = owner.close() }()
	defer func() { _ = account.close() }()
	var disputed []int
	for i, statement := range statements {
		total.statements++
		rows, err := account.rows(statement)
		switch answered := replies[i].code() == ""; {
		case err != nil && !owner.runs(statement): // on any account, though a shield's rewriting may get round a server's bug
			total.invalid++
		case answered && err != nil:
			disagree(i, "allowed, but the database says: "+err.Error())
		case answered && replies[i].json["truncated"] != true && !w.leaksCTE(statement) && !slices.Equal(sorted(rows), sorted(asText(replies[i].json["rows"]))):
			disagree(i, fmt.Sprintf("the database gives other rows: %q", rows))
		case answered:
			total.allowed++
		case err == nil:
			disputed = append(disputed, i)
		case replies[i].code() == "denied":
			total.denied++
		case w.blursCTE(statement):
			total.cautious++
		default:
			disagree(i, "not reported as a denial, though the database says: "+err.Error())
		}
	}
	w.drop(w.ungranted)
	for _, i := range disputed {
		switch {
		case replies[i].code() == "denied" && !owner.runs(statements[i]):
			total.unreached++
		case w.blursCTE(statements[i]):
			total.cautious++
		default:
			disagree(i, "not answered, but the database runs it")
		}
	}
}

// blursCTE reports whether a statement has a shape in which MySQL or MariaDB may take a CTE for a table, as
// under a second WITH, or the reverse. The guard then judges the table.
func (w *world) blursCTE(statement string) bool {
	upper := strings.ToUpper(statement)
	clauses := strings.Count(upper, "WITH") - strings.Count(upper, "ROLLUP") - strings.Count(upper, "TIES")
	return w.db.Engine == "mysql" && clauses > 1 || w.leaksCTE(statement)
}

// leaksCTE looks for (WITH t AS ...) UNION (... FROM t), where MySQL reads the CTE outside its parentheses.
func (w *world) leaksCTE(statement string) bool {
	return w.db.Engine == "mysql" && strings.Contains("("+strings.ToUpper(statement), "((WITH")
}

// account has only what is granted. SQLite has no accounts, so there it is a copy of the file without the rest.
func (w *world) account() native {
	if w.db.Engine != "sqlite" {
		return connect(w.t, w.db.Narrow(w.t, w.grants()...))
	}
	twin := &world{product: &product{t: w.t, db: testdb.SQLite(w.t)}, things: w.things}
	check(w.t, os.WriteFile(twin.db.Config.Database, must(os.ReadFile(w.db.Config.Database))(w.t), 0o600))
	twin.drop(w.ungranted)
	return connect(w.t, twin.db)
}

func sorted(rows [][]string) (lines []string) {
	for _, row := range rows {
		lines = append(lines, strings.Join(row, " "))
	}
	slices.Sort(lines)
	return lines
}

// loadReads reads the grammar, whose first lines say how it is written.
func loadReads(w *world) grammar {
	words := strings.NewReplacer("$main", w.db.Schema, "$annex", w.annex, "$space", " ", "$newline", "\n",
		"$integer", map[string]string{"postgres": "integer", "mysql": "signed"}[w.db.Engine])
	reads, names := grammar{}, engineNames(w.t, w.db)
	var name string
	var applies bool
	for text := range strings.Lines(string(must(os.ReadFile(filepath.Join("testdata", "reads.grammar")))(w.t))) {
		switch alternative := words.Replace(strings.TrimSpace(text)); {
		case text[0] == '#' || alternative == "":
		case text[0] != ' ':
			var only string
			name, only, _ = strings.Cut(alternative, ":")
			applies = runsOn(engineTags(w.t, &line{place: name}, only), names...)
		case applies && strings.Contains(alternative, "$cte"):
			for _, cte := range reads["cte"] {
				reads[name] = append(reads[name], strings.ReplaceAll(alternative, "$cte", cte))
			}
		case applies:
			reads[name] = append(reads[name], alternative)
		}
	}
	return reads
}

// respace puts comments in place of some spaces, and some keywords in lower case.
func respace(random *rand.Rand, reads grammar, statement string) string {
	var out strings.Builder
	for word := range strings.SplitSeq(statement, " ") {
		if random.IntN(8) == 0 && word == strings.ToUpper(word) {
			word = strings.ToLower(word)
		}
		if out.WriteString(word); random.IntN(25) == 0 {
			out.WriteString(reads.expand(random, "gap", 1))
		} else {
			out.WriteByte(' ')
		}
	}
	return out.String()
}
