package suite

import (
	"testing"

	"drawbridge/backend/testkit/testdb"
)

// TestTheRepeatedHour needs a server of its own, in a zone whose clocks go back.
func TestTheRepeatedHour(t *testing.T) {
	t.Parallel()
	db := testdb.MySQLWith(t)
	db.Exec(t, `USE mysql; INSERT INTO time_zone VALUES (1, 'N'); INSERT INTO time_zone_name VALUES ('Seasonal', 1);
		INSERT INTO time_zone_transition_type VALUES (1, 0, -18000, 0, 'WIN'), (1, 1, -14400, 1, 'SUM');
		INSERT INTO time_zone_transition VALUES (1, 1710054000, 1), (1, 1730613600, 0);
		SET GLOBAL time_zone = 'Seasonal'`)
	server := engineUnderTest{"mysql", func(t testing.TB) *testdb.Database {
		db.Exec(t, "DROP DATABASE "+db.Schema+"; CREATE DATABASE "+db.Schema)
		return db
	}}
	for _, s := range loadScenarios(t, "daylight") {
		t.Run(s.title, func(t *testing.T) { newRunner(newProduct(t, server)).run(s, engineNames(t, db)) })
	}
}
