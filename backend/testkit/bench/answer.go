package main

import (
	"cmp"
	"encoding/json"
	"fmt"
	"math"
	"strconv"
	"strings"
)

// query is a statement, with the rows that it must give.
type query struct {
	sql     string
	columns []string
	rows    [][]string
}

// text is what a model would read of a reply that must have succeeded.
func (r *run) text(answer reply) string {
	var response struct {
		Result struct {
			IsError bool
			Content []struct{ Text string }
		}
	}
	err := json.Unmarshal(answer.line, &response)
	if err != nil || response.Result.IsError || len(response.Result.Content) == 0 {
		r.Fatalf("a call failed: %.800s", answer.line)
	}
	blocks := make([]string, len(response.Result.Content))
	for i, block := range response.Result.Content {
		blocks[i] = block.Text
	}
	return strings.Join(blocks, "\n")
}

// expect makes sure that a reply holds a text.
func (r *run) expect(answer reply, wanted string) reply {
	if text := r.text(answer); !strings.Contains(text, wanted) {
		r.Fatalf("a reply lacks %s: %.800s", wanted, text)
	}
	return answer
}

// check compares every cell of a reply, in any of the three servers' layouts.
func (r *run) check(answer reply, q query) {
	var rows []object
	for decoder := json.NewDecoder(strings.NewReader(r.text(answer))); decoder.More(); {
		var block any
		r.must(decoder.Decode(&block))
		rows = append(rows, rowsIn(block, q.columns[0])...)
	}
	if len(rows) != len(q.rows) {
		r.Fatalf("%s gave %d rows, not %d: %.800s", q.sql, len(rows), len(q.rows), answer.line)
	}
	for i, row := range rows {
		for j, column := range q.columns {
			if !sameValue(row[column], q.rows[i][j]) {
				r.Fatalf("%s gave %v, not %s, as %s of row %d", q.sql, row[column], q.rows[i][j], column, i)
			}
		}
	}
}

// rowsIn finds the objects that have a column, and makes such objects of Drawbridge's arrays.
func rowsIn(value any, column string) (rows []object) {
	switch value := value.(type) {
	case []any:
		for _, item := range value {
			rows = append(rows, rowsIn(item, column)...)
		}
	case object:
		if _, isRow := value[column]; isRow {
			return []object{value}
		}
		names, _ := value["columns"].([]any)
		if names == nil {
			for _, member := range value {
				rows = append(rows, rowsIn(member, column)...)
			}
			break
		}
		for _, cells := range value["rows"].([]any) {
			row := object{}
			for i, cell := range cells.([]any) {
				row[names[i].(string)] = cell
			}
			rows = append(rows, row)
		}
	}
	return rows
}

// sameValue lets each server format numbers and timestamps in its own way.
func sameValue(got any, wanted string) bool {
	text, isText := got.(string)
	if !isText {
		text = fmt.Sprint(cmp.Or[any](got, "NULL"))
	}
	if text == wanted {
		return true
	}
	if number, err := strconv.ParseFloat(wanted, 64); err == nil {
		other, err := strconv.ParseFloat(text, 64)
		return err == nil && math.Abs(number-other) < 1e-6
	}
	return strings.Replace(strings.TrimSuffix(strings.TrimSuffix(text, "Z"), ".000"), "T", " ", 1) == wanted
}

// expectDenial makes sure that a reply is a denial that holds a text.
func (r *run) expectDenial(answer reply, wanted string) reply {
	if line := string(answer.line); !strings.Contains(line, "denied") || !strings.Contains(line, wanted) {
		r.Fatalf("this is no denial with %s: %.800s", wanted, line)
	}
	return answer
}
