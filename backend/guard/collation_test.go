package guard

import (
	"testing"

	"drawbridge/backend/engine"
	"drawbridge/backend/engine/sqltext"
	"drawbridge/backend/policy"
)

func TestOtherSpellingsOfAShieldedColumnCountAsReadingIt(t *testing.T) {
	syntax := sqltext.Syntax{NameQuotes: `["`, StringQuotes: "'", Variables: "@"}
	shields := &ShieldSet{columns: map[string]*policy.Shield{"pass": nil, "ssn#": nil, "カナ": nil}}
	for sql, want := range map[string]bool{
		"[pass  ]": true, "[ｐａｓｓ]": true, "páss": true, "paß": true, "[pa\u200dss]": true,
		"[pa\x01ss]": true, "SSN#": true, "かな": true,
		"$IDENTITY": true, "t.ROWGUIDCOL": true, `doc.value(N'sql:column("pass")', 'int')`: true,
		"passé": false, "[pa ss]": false, "名前": false, "bypass": false,
		"'a column'": false, "doc.value('/a', 'int')": false,
	} {
		tokens, err := syntax.Scan(sql, sqltext.ClientLimits)
		if got := readsColumns(tokens, &engine.Relation{}, shields); err != nil || got != want {
			t.Errorf("%q: got %v, %v", sql, got, err)
		}
	}
}
