// Migrate runs a script on a SQLite file, as an application would behind Drawbridge's back.
package main

import (
	"database/sql"
	"log"
	"os"

	_ "modernc.org/sqlite" // the driver named "sqlite"
)

func main() {
	database, err := sql.Open("sqlite", os.Args[1]+"?_pragma=busy_timeout(10000)")
	if err == nil {
		_, err = database.Exec(os.Args[2])
	}
	if err != nil {
		log.Fatal(err)
	}
}
