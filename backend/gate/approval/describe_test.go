package approval

import (
	"strings"
	"testing"
	"time"
	"unicode"

	"github.com/rivo/uniseg"

	"drawbridge/backend/fault"
)

func priceRise() *Request {
	return &Request{
		Client: "editor", Identity: "stdio", Connection: "shop", Tag: "production", Tool: "update-rows", Rows: 140,
		SQL: "UPDATE products\nSET price = :price", Parameters: map[string]string{"price": "9.5"},
		Sample: Sample{
			Columns: []string{"id", "name", "price"},
			Before:  [][]*string{{new("1"), new("緑茶"), new("4")}, {new("2"), new("NULL"), nil}},
			After:   [][]*string{{new("1"), new("緑茶"), new("9.5")}, {new("2"), new("NULL"), new("9.5")}},
		},
		Cascades: []Cascade{{Table: "main.offers", Effect: "set null", Rows: 1}},
		Reasons:  []fault.Text{fault.Textf("it has no where")},
		NoUndo:   []fault.Text{fault.Textf("%s has no key", "offers")},
		Expires:  time.Now().Add(Lapse),
	}
}

func TestDescribe(t *testing.T) {
	const want = `Statement
  │ UPDATE products
  │ SET price = :price
Values
  │ :price = 9.5
Sample: 2 of 140 rows
  │         id  name    price
  │ ──────  ──  ──────  ─────
  │ before  1   緑茶    4
  │  after  ·   ·       9.5
  │ before  2   "NULL"  NULL
  │  after  ·   ·       9.5

Client      "editor", as stdio
Connection  shop (production)
Action      update-rows, 140 rows
Cascade     main.offers: set null, 1 row
Reason      it has no where
Undo        CANNOT be undone: offers has no key
Time left   `
	if got := priceRise().Describe(80); !strings.HasPrefix(got, want) {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
}

func TestWideSampleIsShownRowByRow(t *testing.T) {
	request := priceRise()
	request.Sample.After[0][1] = new("a green tea with a name far too long for any table")
	const want = `  │ row 1
  │   id     1
  │   name   before: 緑茶
  │          after:  a green tea with a name far 
  │                  too long for any table
  │   price  before: 4
  │          after:  9.5
`
	if got := request.Describe(50); !strings.Contains(got, want) {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
}

func TestForeignTextCannotRedrawOrForgeALine(t *testing.T) {
	for _, text := range []string{
		"\x1b[2J\x1b]0;title\a", "\u009b2J", "a\rFORGED", "a\nFORGED", "\b\b\b\x7f\x00",
		"\u202eFORGED\u2066\u200f\u061c", "a\u2028FORGED\u0085", "\xff\x9b",
		strings.Repeat(" ", 76) + "FORGED", strings.Repeat("茶", 500), strings.Repeat("\t", 19) + "FORGED",
	} {
		request := &Request{
			Client: text, Identity: text, Connection: text, Tag: text, Tool: text, SQL: text,
			Parameters: map[string]string{text: text},
			Sample: Sample{
				Columns: []string{text, "ragged"}, Before: [][]*string{{&text}}, After: [][]*string{{nil}, {&text}},
			},
			Cascades: []Cascade{{Table: text, Effect: text}},
			Reasons:  []fault.Text{fault.Textf("%s", text)}, NoUndo: []fault.Text{fault.Textf("%s", text)},
		}
		for _, width := range []int{40, 80, 400} {
			for line := range strings.SplitSeq(request.Describe(width), "\n") {
				hidden := strings.ContainsFunc(line, func(r rune) bool { return !unicode.IsGraphic(r) }) ||
					strings.ToValidUTF8(line, "") != line
				if hidden || strings.HasPrefix(line, "FORGED") || uniseg.StringWidth(line) > width {
					t.Errorf("%q at width %d gives the line %q", text, width, line)
				}
			}
		}
	}
}

func TestLongStatementIsShownWhole(t *testing.T) {
	sql := "DELETE FROM t WHERE id IN (" + strings.Repeat("12345, ", 20_000) + "0) OR true"
	shown, _, _ := strings.Cut((&Request{SQL: sql}).Describe(80), "\n\n")
	if strings.ReplaceAll(shown, "\n"+gutter, "") != "Statement"+sql {
		t.Error("the statement was altered")
	}
}
