package admin

import (
	"context"
	"encoding/json"

	"drawbridge/backend/engine"
	"drawbridge/backend/gate"
	"drawbridge/backend/policy"
)

// Rows are a table's first rows as a client would get them. A nil cell is NULL.
type Rows struct {
	Columns   []string    `json:"columns"`
	Rows      [][]*string `json:"rows"`
	Masked    []string    `json:"masked"`
	Truncated bool        `json:"truncated"`
}

const previewRows = 20

// Preview reads a table or view through the gate, as a client of the role would. The read is audited.
func (a *Admin) Preview(ctx context.Context, connection, role, schema, table string) (Rows, error) {
	caller := a.operator()
	caller.Roles = policy.ParseRoles(role)
	call := gate.Call{Caller: caller, Tool: "preview", Connection: connection}
	reply := a.gate.Do(ctx, call, func(ctx context.Context, r *gate.Request) ([]byte, error) {
		name := engine.Name{Schema: schema, Object: table}
		return r.Select(ctx, gate.Selection{Name: name, Paging: gate.Paging{Limit: previewRows}})
	})
	var page struct {
		Rows
		Cells [][]json.RawMessage `json:"rows"`
	}
	if reply.Failed {
		return Rows{}, reply.Err
	}
	if err := json.Unmarshal(reply.JSON, &page); err != nil {
		return Rows{}, err
	}
	page.Rows.Rows = make([][]*string, len(page.Cells))
	for i, cells := range page.Cells {
		for _, raw := range cells {
			var text *string
			if json.Unmarshal(raw, &text) != nil {
				text = new(string(raw)) // a number, boolean or document, with every digit
			}
			page.Rows.Rows[i] = append(page.Rows.Rows[i], text)
		}
	}
	return page.Rows, nil
}

// operator is who the audit names for what the operator does through the gate.
func (a *Admin) operator() gate.Caller {
	record := a.operatorRecord("", "")
	return gate.Caller{Client: record.Client, Identity: record.Identity}
}
