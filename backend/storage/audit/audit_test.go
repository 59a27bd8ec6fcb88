package audit

import (
	"bytes"
	"encoding/csv"
	"math"
	"reflect"
	"slices"
	"strings"
	"testing"
)

func TestCSVKeepsFormulasAsText(t *testing.T) {
	for cell, want := range map[string]string{
		"=1+1": "'=1+1", "-- c\nSELECT \"a\", 1": "'-- c\nSELECT \"a\", 1", "  @SUM(A1)": "'  @SUM(A1)",
		"\t+1": "'\t+1", "＝1": "'＝1", "'x": "''x", "a=b": "a=b",
	} {
		var text bytes.Buffer
		exporter := NewExporter(&text, CSV)
		_ = exporter.Write(&Row{Record: Record{
			Client: cell, Identity: cell, Role: cell, Connection: cell, ConnectionID: cell, Tool: cell, SQL: cell,
			Detail: cell,
		}})
		_, _ = exporter.Finish()
		rows, err := csv.NewReader(&text).ReadAll()
		if err != nil || len(rows) != 2 {
			t.Fatalf("got %d rows, and %v", len(rows), err)
		}
		for _, name := range strings.Fields("client identity role connection connection_id tool sql detail") {
			if got := rows[1][slices.Index(rows[0], name)]; got != want {
				t.Errorf("%s %q became %q", name, cell, got)
			}
		}
	}
}

func TestHistory(t *testing.T) {
	rename := func(id int64, from, to string) Record {
		return Record{ID: id, Connection: from, Tool: EditTool, Outcome: OK, Detail: RenamedTo + to}
	}
	remove := func(id int64, name, connectionID string) Record {
		return Record{ID: id, Connection: name, ConnectionID: connectionID, Tool: RemoveTool, Outcome: OK}
	}
	failed, forged := rename(10, "a", "b"), remove(10, "a", "")
	failed.FollowedBy = 11
	forged.Outcome = "invalid" // a client can call a tool of any name
	for name, c := range map[string]struct {
		changes []Record
		want    []string // for the names a and b, at record 5 and then at record 15
	}{
		"a swap": {
			[]Record{rename(10, "a", "c"), rename(11, "b", "a"), rename(12, "c", "b")},
			[]string{"b", "a", "a", "b"},
		},
		"there and back": {
			[]Record{rename(10, "a", "c"), rename(20, "c", "a")},
			[]string{"a", "b", "a", "b"},
		},
		"renamed, and then removed": {
			[]Record{rename(10, "a", "c"), remove(20, "c", "3")},
			[]string{"c", "b", "a", "b"},
		},
		"removed twice": {
			[]Record{remove(10, "a", ""), remove(20, "a", "3")},
			[]string{"a:removed-10", "b", "a:removed-20", "b"},
		},
		"onto a removed name": {
			[]Record{remove(9, "b", ""), rename(10, "a", "b")},
			[]string{"b", "b:removed-9", "a", "b"},
		},
		"changes that failed": {
			[]Record{failed, forged},
			[]string{"a", "b", "a", "b"},
		},
		"crashes before the commit": {
			[]Record{rename(10, "a", "c"), remove(11, "b", "2")},
			[]string{"a", "b", "a", "b"},
		},
	} {
		h := NewHistory(map[string]string{"a": "1", "b": "2"}, c.changes)
		got := []string{h.Name(5, "a", ""), h.Name(5, "b", ""), h.Name(15, "a", ""), h.Name(15, "b", "")}
		if !slices.Equal(got, c.want) || h.Name(5, "b", "1") != "a" {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
	former := NewHistory(map[string]string{"b": "1"}, []Record{rename(10, "a", "b")}).Scope("a")
	if !reflect.DeepEqual(former, Scope{Periods: []Period{{"a", 0, math.MaxInt64}}}) {
		t.Errorf("a former name gives %+v", former)
	}
}
