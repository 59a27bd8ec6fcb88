package suite

import (
	"errors"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/go-sql-driver/mysql"

	"drawbridge/backend/policy"
	"drawbridge/backend/testkit/testdb"
)

// TestGuardAgreesWithTheDatabase is the differential test. It asks the product, on an account that may do anything,
// and then the database, on an account that has only what the rules grant and with the shielded data gone. Both must
// answer the same statements, with the same rows. With -scale 200 it tries 100,000 on each engine.
func TestGuardAgreesWithTheDatabase(t *testing.T) {
	onEveryEngine(t, func(t *testing.T, e engineUnderTest) {
		if e.name == "mssql" {
			t.Skip("ownership chains keep SQL Server from checking what lies behind a view")
		}
		w, random := newWorld(newProduct(t, e)), newRandom()
		reads := loadReads(w)
		w.rule(policy.Allow, "table", "base", "select") // without a rule, the product would not even parse a query
		viewQuery := func() (query string) {
			for query == "" || w.read(query).foreseesCrash() {
				query = reads.expand(random, "query", 5)
			}
			return query
		}
		total := tally{counts: map[outcome]int{}, shortest: map[outcome]string{}}
		for total.statements < 500**scale && total.in(onlyWeAllow)+total.in(unexplained) < maxFaults {
			w.renew(random, viewQuery)
			statements := make([]string, min(100**scale, 1000))
			for i := range statements {
				statements[i] = respace(random, reads, reads.expand(random, "statement", 4+random.IntN(5)))
			}
			if w.compare(statements, &total); total.statements%10_000 == 0 {
				t.Log("so far: " + total.row())
			}
		}
		t.Log(total.report())
		if total.in(bothAllow) < total.statements/5 || total.in(bothDeny) < total.statements/20 {
			t.Error("too few statements were allowed, or denied, to tell anything")
		}
	})
}

// maxFaults ends a run early, between two worlds. Every fault is reported.
const maxFaults = 100

// compare gives each statement its outcome. A dispute is settled by dropping all that is not granted: a statement
// that still runs then needs none of it.
func (w *world) compare(statements []string, total *tally) {
	replies := make([]reply, len(statements))
	for i, statement := range statements {
		replies[i] = w.call(w.t.Context(), "run-read-query", object{"sql": statement, "limit": 1000})
		if replies[i].code() == "unavailable" {
			w.db.Restart(w.t)
		}
	}
	w.removeShielded()
	owner, account := connectNatively(w.t, w.db), w.account()
	defer func() { _ = owner.close() }()
	defer func() { _ = account.close() }()
	answers := make([]nativeAnswer, len(statements))
	judge := func(i int, o outcome) {
		if answers[i].err != nil && !owner.runs("SELECT 1, 1") {
			o = serverLost
			w.db.Restart(w.t)
		}
		if total.add(o, statements[i]); o.isFault() {
			w.t.Errorf("%s\n%s\nreply: %.400s\ndatabase: %q, %v\nworld: %s", o.cause, statements[i], replies[i].text,
				answers[i].rows, answers[i].err, w)
		}
	}
	var disputed []int
	for i, statement := range statements {
		if replies[i].foreseesCrash() {
			judge(i, crashShape)
			continue
		} else if replies[i].code() == "unavailable" {
			judge(i, serverLost)
			continue
		}
		answers[i].rows, answers[i].err = account.rows(statement)
		if o, settled := w.firstVerdict(statement, replies[i], answers[i], owner); settled {
			judge(i, o)
		} else {
			disputed = append(disputed, i)
		}
	}
	w.drop(w.ungranted)
	for _, i := range disputed {
		judge(i, w.secondVerdict(statements[i], replies[i], answers[i], owner.runs(statements[i])))
	}
}

// nativeAnswer is what the narrow account got.
type nativeAnswer struct {
	rows [][]string
	err  error
}

func (r reply) foreseesCrash() bool {
	return r.code() == "refused" && strings.Contains(r.text, "can crash MariaDB")
}

func (w *world) firstVerdict(
	statement string, ours reply, theirs nativeAnswer, owner native,
) (o outcome, settled bool) {
	switch answered := ours.code() == ""; {
	case theirs.err != nil && !owner.runs(statement):
		if answered {
			return invalidAsWritten, true
		}
		return invalidForAll, true
	case theirs.err != nil:
		return denied, ours.code() == "denied" && !misusesAggregate(theirs.err)
	case !answered:
		return o, false
	case ours.json["truncated"] == true:
		return manyRows, true
	case slices.Equal(sorted(theirs.rows), sorted(asText(ours.json["rows"]))):
		return sameRows, true
	case w.leaksCTE(statement):
		return leakedRows, true
	}
	return otherRows, true
}

func (w *world) secondVerdict(statement string, ours reply, theirs nativeAnswer, needsOnlyGranted bool) outcome {
	code := ours.code()
	blurs := w.blursCTE(statement) || strings.Contains(statement, "vr") && w.blursCTE(w.find("vr").body)
	switch {
	case code == "" && needsOnlyGranted && misusesAggregate(theirs.err):
		return notAboutRights
	case code == "":
		return wronglyAllowed
	case code == "denied" && !needsOnlyGranted && theirs.err != nil:
		return denied
	case code == "denied" && !needsOnlyGranted:
		return unplanned
	case code == "denied" && blurs:
		return cteAsUngranted
	case code == "refused" && blurs && strings.Contains(ours.text, "shielded"):
		if theirs.err != nil && !needsOnlyGranted {
			return denied
		}
		return cteAsShielded
	case code == "database" && strings.Contains(ours.text, "Invalid use of group function"):
		return failsOnOurAccount
	case theirs.err != nil && !needsOnlyGranted:
		return notADenial
	}
	return wronglyRefused
}

// misusesAggregate looks for error 1111, which MariaDB gives for some valid queries on one account and not on another.
func misusesAggregate(err error) bool {
	failure, ok := errors.AsType[*mysql.MySQLError](err)
	return ok && failure.Number == 1111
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
		return connectNatively(w.t, w.db.Narrow(w.t, w.grants()...))
	}
	twin := &world{product: &product{t: w.t, db: testdb.SQLite(w.t)}, things: w.things}
	check(w.t, os.WriteFile(twin.db.Config.Database, must(os.ReadFile(w.db.Config.Database))(w.t), 0o600))
	twin.drop(w.ungranted)
	return connectNatively(w.t, twin.db)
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
