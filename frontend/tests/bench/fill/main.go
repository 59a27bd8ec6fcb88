// Fill makes the data for the window's benchmark: a SQLite file, and the audit records of its connection.
package main

import (
	"database/sql"
	"errors"
	"flag"
	"fmt"
	"log"
	"strings"

	"drawbridge/backend/admin"
	"drawbridge/backend/storage"
)

func main() {
	file := flag.String("file", "", "the SQLite file to make")
	stores := flag.String("stores", "", "the folder of the stores, whose log must be empty")
	tables := flag.Int("tables", 1, "how many tables")
	rows := flag.Int("rows", 1, "how many rows in the table stock")
	records := flag.Int("records", 1, "how many audit records")
	flag.Parse()
	err := errors.Join(fillDatabase(*file, *tables, *rows), fillLog(storage.In(*stores), *records))
	if err != nil {
		log.Fatal(err)
	}
}

func series(count int) string {
	return fmt.Sprintf("WITH RECURSIVE series(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM series LIMIT %d)", count)
}

func run(file, script string) error {
	database, err := sql.Open("sqlite", file) // the stores' driver
	if err != nil {
		return err
	}
	_, err = database.Exec("BEGIN;" + script + "; COMMIT")
	return errors.Join(err, database.Close())
}

// fillDatabase takes the tables out of the schema as it goes, and puts them back at the end, because each CREATE
// scans the whole schema.
func fillDatabase(file string, tables, rows int) error {
	var script strings.Builder
	script.WriteString(`CREATE TABLE stock (id integer PRIMARY KEY, item text, amount integer);` +
		series(rows) + `INSERT INTO stock SELECT n, 'Item ' || n, 1 FROM series;
		PRAGMA writable_schema = ON; CREATE TEMP TABLE aside AS SELECT * FROM main.sqlite_schema LIMIT 0;`)
	for table := 1; table < tables; table++ {
		fmt.Fprintf(&script, "CREATE TABLE ledger_%05d (id integer PRIMARY KEY", table)
		for column := 1; column < 20; column++ {
			fmt.Fprintf(&script, ", field_%d integer", column)
		}
		script.WriteString(");")
		if table%100 == 0 {
			script.WriteString("INSERT INTO aside SELECT * FROM main.sqlite_schema; DELETE FROM main.sqlite_schema;")
		}
	}
	return run(file, script.String()+"INSERT INTO main.sqlite_schema SELECT * FROM aside")
}

// fillLog spreads the records over 30 days. Only the oldest is a denial, so finding it means passing all the others.
// Appending a million takes over a minute, so they are inserted at once, with hashes that form no chain.
func fillLog(paths storage.Paths, records int) error {
	empty, err := admin.Open(paths, admin.Options{})
	if err != nil {
		return err
	}
	return errors.Join(empty.Close(), run(paths.Audit, series(records)+fmt.Sprintf(`
		INSERT INTO records (id, time, connection, tool, outcome, client, identity, role,
			row_count, duration_ms, follows, undo, hash, objects, detail, sql)
		SELECT n, (unixepoch() - (%[1]d - n) * 30 * 86400 / %[1]d) * 1000000, 'shop',
			iif(n %% 10 = 5, 'select-rows', 'run-read-query'),
			iif(n = 1, 'denied', 'ok'), 'bench', 'stdio', '', 1, 0.2, 0, 0, hex(zeroblob(32)),
			'[{"type":"table","schema":"main","name":"stock","action":"select","allowed":true,' ||
			'"rule_id":1,"rule":"allow table main.stock select"}]',
			'', iif(n = 1, 'SELECT * FROM salaries', 'SELECT item FROM stock WHERE id = ' || n) FROM series;
		INSERT INTO summaries SELECT (id - 1) / 512, connection, '', tool, outcome, count(*), min(time), max(time)
		FROM records WHERE id <= %[1]d / 512 * 512 GROUP BY 1, 2, 4, 5`, records)))
}
