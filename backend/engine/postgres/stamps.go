package postgres

import (
	"fmt"
	"strconv"
	"strings"
	"sync"
)

// stampTemplate gives the snapshot and a stamp for each key. It gives nothing if the snapshot is $5, and fails
// if a stamp is not the one in $4: plain SQL has no way to raise an error but a bad cast. A standby's snapshot
// does not list the transactions in progress, so it proves nothing. The arrays are in subqueries to hide their
// sizes from the planner, which then settles on one plan.
const stampTemplate = `SELECT snapshot, stamp,
  (CASE WHEN stamp <> expected THEN 'the catalogue has changed, and Drawbridge will read it again' END)::@int4
FROM (
  SELECT (SELECT ` + snapshotText + `) AS snapshot, k.expected, coalesce(CASE %s END, '') AS stamp
  FROM ROWS FROM (@unnest((SELECT $1::@text[])), @unnest((SELECT $2::@text[])), @unnest((SELECT $3::@text[])),
    @unnest((SELECT $4::@text[]))) AS k (kind, schema, name, expected)
  WHERE (SELECT coalesce(` + snapshotText + ` <> $5::@text, true))
  OFFSET 0) AS stamps`

const snapshotText = `CASE WHEN NOT @pg_is_in_recovery()
  THEN @concat(@txid_current_snapshot(), @pg_postmaster_start_time(), @current_schemas(true)) END`

// qualify adds the schema to each @name and comparison in SQL of ours that runs under the session's search path.
var qualify = strings.NewReplacer("@", "pg_catalog.", " = ", " OPERATOR(pg_catalog.=) ",
	" <> ", " OPERATOR(pg_catalog.<>) ", " >= ", " OPERATOR(pg_catalog.>=) ").Replace

var stampStatements sync.Map // by the set of kinds

// stampQuestion gathers the keys whose stamps one statement takes.
type stampQuestion struct {
	set                   uint // of the kinds
	kinds, schemas, names arrayText
}

func newStampQuestion(keys int) stampQuestion {
	return stampQuestion{
		kinds: make(arrayText, 0, 5*keys+2), schemas: make(arrayText, 0, 12*keys), names: make(arrayText, 0, 12*keys),
	}
}

func (q *stampQuestion) add(key factKey) {
	q.set |= 1 << key.kind
	q.kinds = q.kinds.add(strconv.Itoa(int(key.kind)))
	q.schemas = q.schemas.add(key.schema)
	q.names = q.names.add(key.name)
}

func (q *stampQuestion) arguments(expected, snapshot []byte) [][]byte {
	return [][]byte{q.kinds.end(), q.schemas.end(), q.names.end(), expected, snapshot}
}

// statement has a branch for just these kinds, as each costs time to start even when it is not taken.
func (q *stampQuestion) statement() statement {
	if known, ok := stampStatements.Load(q.set); ok {
		return known.(statement)
	}
	var branches strings.Builder
	for kind := range factKinds {
		if q.set&(1<<kind) != 0 {
			fmt.Fprintf(&branches, "WHEN k.kind = '%d' THEN (%s)::@text\n", kind, kind.queries().stamp)
		}
	}
	sql := qualify(fmt.Sprintf(stampTemplate, branches.String()))
	made := statement{fmt.Sprint("drawbridge_stamp_", q.set), sql}
	stampStatements.Store(q.set, made)
	return made
}
