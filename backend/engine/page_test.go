package engine_test

import (
	"encoding/json"
	"strings"
	"testing"
	"unicode/utf8"

	"drawbridge/backend/engine"
)

func cell(kind engine.CellKind, text string) engine.Cell {
	return engine.Cell{Kind: kind, Bytes: []byte(text)}
}

func TestCellsLoseNothing(t *testing.T) {
	for want, c := range map[string]engine.Cell{
		`null`:                       {},
		`9007199254740992`:           cell(engine.IntegerCell, "9007199254740992"),
		`"-9007199254740993"`:        cell(engine.IntegerCell, "-9007199254740993"),
		`42`:                         cell(engine.IntegerCell, "00042"),
		`1e+20`:                      cell(engine.FloatCell, "1e+20"),
		`"-Infinity"`:                cell(engine.FloatCell, "-Infinity"),
		`true`:                       cell(engine.BoolCell, "t"),
		`"0x00ff"`:                   cell(engine.BinaryCell, "\x00\xff"),
		`"0x61ff"`:                   cell(engine.TextCell, "a\xff"),
		`"<é>\"\\\n\u001b"`:          cell(engine.TextCell, "<é>\"\\\n\x1b"),
		`{"n":12345678901234567890}`: cell(engine.JSONCell, "{\n\"n\": 12345678901234567890}"),
		`"{]"`:                       cell(engine.JSONCell, "{]"),
	} {
		if got := string(c.AppendJSON([]byte("["))); got != "["+want {
			t.Errorf("got %s, want [%s", got, want)
		}
	}
}

type reply struct {
	Rows       [][]string
	Truncated  bool
	NextOffset int `json:"next_offset"`
	Cut        []string
}

func fill(t *testing.T, page *engine.Page, rows ...string) (got reply, size int) {
	t.Helper()
	page.Columns([]string{"id", "body"})
	for _, text := range rows {
		if !page.Row([]engine.Cell{cell(engine.TextCell, "k"), cell(engine.TextCell, text)}) {
			break
		}
	}
	out, err := page.Finish()
	if err == nil {
		err = json.Unmarshal(out, &got)
	}
	if err != nil {
		t.Fatal(err)
	}
	return got, len(out)
}

func TestPagesEndOnARow(t *testing.T) {
	got, _ := fill(t, &engine.Page{Offset: 1, Limit: 2, Budget: 1000}, "a", "b", "c")
	if got.Truncated || len(got.Rows) != 2 || got.Rows[0][1] != "b" {
		t.Errorf("the last page: %+v", got)
	}
	got, _ = fill(t, &engine.Page{Offset: 1, Limit: 1, Budget: 1000}, "a", "b", "c")
	if !got.Truncated || got.NextOffset != 2 {
		t.Errorf("a middle page: %+v", got)
	}
	wide := strings.Repeat("x", 400)
	got, _ = fill(t, &engine.Page{Limit: 10, Budget: 1000}, wide, wide, wide)
	if len(got.Rows) != 2 || got.NextOffset != 2 || got.Cut != nil {
		t.Errorf("the byte budget: %d rows, %+v", len(got.Rows), got.Cut)
	}
}

func TestOneLargeCellIsCutAndNamed(t *testing.T) {
	for _, unit := range []string{"x", "😀", "\x01"} {
		whole := strings.Repeat(unit, 5000)
		got, size := fill(t, &engine.Page{Limit: 10, Budget: 1001}, whole, "next")
		body := got.Rows[0][1]
		if !strings.HasPrefix(whole, body) || body == "" || size > 1100 || got.NextOffset != 1 ||
			strings.Join(got.Cut, ",") != "body" {
			t.Errorf("%q: %d bytes, cut %v, next %d", unit, size, got.Cut, got.NextOffset)
		}
	}
}

func FuzzTextCell(f *testing.F) {
	f.Add("a\"\\\n\x00é")
	f.Fuzz(func(t *testing.T, text string) {
		var back string
		if err := json.Unmarshal(cell(engine.TextCell, text).AppendJSON(nil), &back); err != nil ||
			utf8.ValidString(text) && back != text {
			t.Errorf("%q came back as %q: %v", text, back, err)
		}
	})
}

func TestAReplyFitsItsBudget(t *testing.T) {
	const budget = 4096
	for size := 1; size < 2*budget; size += 7 {
		page := &engine.Page{Limit: budget, Budget: budget}
		page.Columns([]string{"body"})
		for page.Row([]engine.Cell{{Kind: engine.TextCell, Bytes: []byte(strings.Repeat("x", size))}}) {
			continue
		}
		reply, err := page.Finish(engine.Field{Name: "sql", Value: "SELECT body FROM notes"})
		if err != nil || len(reply) > budget {
			t.Fatalf("cells of %d bytes gave %d bytes, %v", size, len(reply), err)
		}
	}
}
