package grammar

import (
	"fmt"
	"testing"

	"drawbridge/backend/fault"
)

func TestACachedVerdictStillChecksTheReader(t *testing.T) {
	for _, overlooked := range []bool{false, true} {
		r, err := Server{MariaDB: true}.newReader("SELECT 1 FROM a, b", "")
		if err != nil {
			t.Fatal(err)
		}
		r.walk(0, len(r.Tokens), cteScope{}, inExpression)
		r.At(5).table = !overlooked
		r.crossCheck("", 0, len(r.Tokens))
		if fault.Is(r.err, fault.Refused) != overlooked {
			t.Errorf("overlooked is %v, and got %v", overlooked, r.err)
		}
	}
}

func TestCachedVerdictsAreBounded(t *testing.T) {
	for n := range 600 {
		if !parseWithMarino(fmt.Sprintf("SELECT %1000d", n)).accepts {
			t.Fatal("marino refuses a number")
		}
	}
	if kept := len(verdicts.byText); kept > 300 {
		t.Errorf("%d are kept", kept)
	}
}

// A statement's shape is new when it differs from earlier ones in more than its literals, tables and aliases.
func BenchmarkParse(b *testing.B) {
	const sql = `WITH spent AS (SELECT customer_id, status, count(*) AS placed, sum(total%d) AS amount FROM live_orders
		WHERE customer_id = %d GROUP BY customer_id, status)
		SELECT c.name, s.status, s.placed, s.amount
		FROM spent s JOIN customers c ON c.id = s.customer_id ORDER BY s.status`
	for step, shape := range []string{"known", "new"} {
		b.Run(shape, func(b *testing.B) {
			d := Server{MariaDB: true}
			b.ReportAllocs()
			for n := 0; b.Loop(); n++ {
				if _, err := d.Parse(fmt.Sprintf(sql, n*step, n)); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
