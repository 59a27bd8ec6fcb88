package suite

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// outcome is what became of one statement of TestGuardAgreesWithTheDatabase: its column in the table of
// docs/security.md, and why.
type outcome struct{ column, cause string }

const (
	invalid     = "Invalid"
	bothAllow   = "Both allow"
	bothDeny    = "Both deny"
	onlyWeDeny  = "Only we deny"
	onlyWeAllow = "Only we allow"
	unexplained = "Unexplained"
)

var tableColumns = []string{invalid, bothAllow, bothDeny, onlyWeDeny, onlyWeAllow, unexplained}

var (
	invalidForAll     = outcome{invalid, "it fails on any account"}
	invalidAsWritten  = outcome{invalid, "it fails on any account as written, and runs as the product sends it"}
	failsOnOurAccount = outcome{invalid, "the guard allows it, and the server fails it with error 1111"}

	sameRows       = outcome{bothAllow, "the same rows"}
	manyRows       = outcome{bothAllow, "more rows than one reply holds, so they were not compared"}
	leakedRows     = outcome{bothAllow, "other rows, where MySQL reads a CTE outside its parentheses"}
	notAboutRights = outcome{bothAllow, "it needs nothing ungranted, and fails on the narrow account with error 1111"}

	denied = outcome{bothDeny, "it needs something ungranted"}

	unplanned = outcome{
		onlyWeDeny, "it names something ungranted in a part that the server leaves out of its plan",
	}
	cteAsUngranted = outcome{onlyWeDeny, "a CTE under a second WITH is judged as the ungranted table of that name"}
	cteAsShielded  = outcome{onlyWeDeny, "a CTE under a second WITH is judged as the shielded table of that name"}
	crashShape     = outcome{onlyWeDeny, "its shape can crash MariaDB, so the server was not asked"}

	wronglyAllowed = outcome{onlyWeAllow, "allowed, but the database does not run it"}

	otherRows      = outcome{unexplained, "the database gives other rows"}
	notADenial     = outcome{unexplained, "it needs something ungranted, but the reply is not a denial"}
	wronglyRefused = outcome{unexplained, "not answered, but the database runs it"}
	serverLost     = outcome{unexplained, "the server went down"}
)

func (o outcome) isFault() bool { return o.column == onlyWeAllow || o.column == unexplained }

type tally struct {
	statements int
	counts     map[outcome]int
	shortest   map[outcome]string
}

func (t *tally) add(o outcome, statement string) {
	t.statements++
	t.counts[o]++
	if t.counts[o] == 1 || len(statement) < len(t.shortest[o]) {
		t.shortest[o] = statement
	}
}

func (t *tally) in(column string) (count int) {
	for o, n := range t.counts {
		if o.column == column {
			count += n
		}
	}
	return count
}

func (t *tally) row() string {
	row := fmt.Sprint("Statements ", t.statements)
	for _, column := range tableColumns {
		row += fmt.Sprint(" | ", column, " ", t.in(column))
	}
	return row
}

// report adds a line for each cause, with its shortest statement.
func (t *tally) report() string {
	lines := []string{t.row()}
	for _, o := range slices.SortedFunc(maps.Keys(t.counts), func(a, b outcome) int {
		return cmp.Or(slices.Index(tableColumns, a.column)-slices.Index(tableColumns, b.column),
			strings.Compare(a.cause, b.cause))
	}) {
		lines = append(lines, fmt.Sprintf("%7d %s: %s\n\t%q", t.counts[o], o.column, o.cause, t.shortest[o]))
	}
	return strings.Join(lines, "\n")
}
