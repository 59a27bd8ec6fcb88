// Package tools is the catalogue of 38 tools: their schemas, their validation, and a few lines each over gate.
package tools

import (
	"context"
	"encoding/json"
	"slices"
	"strings"

	"drawbridge/backend/engine"
	"drawbridge/backend/fault"
	"drawbridge/backend/gate"
	"drawbridge/backend/policy"
	"drawbridge/backend/storage"
)

// Tool is a tool as one caller sees it.
type Tool struct {
	Name        string
	Description string
	InputSchema json.RawMessage
	ReadOnly    bool
	Destructive bool
}

// Call answers one use of a tool, whether or not the caller's list has it.
func Call(ctx context.Context, g *gate.Gate, caller gate.Caller, name string, raw json.RawMessage) gate.Reply {
	call := gate.Call{Caller: caller, Tool: name}
	i := slices.IndexFunc(catalogue(), func(t tool) bool { return t.name == name })
	if i < 0 {
		call.Tool = "unknown-tool" // or a client could pass its call off as an approval or an undo
		return g.Do(ctx, call, func(context.Context, *gate.Request) ([]byte, error) {
			return nil, fault.New(fault.Invalid, "there is no tool named %.100q", name)
		})
	}
	t := &catalogue()[i]
	a, invalid := readArguments(t, raw)
	call.Connection = a.connection
	return g.Do(ctx, call, func(ctx context.Context, r *gate.Request) ([]byte, error) {
		if t.nature == refused {
			return t.work(ctx, r, a)
		}
		answer, err := []byte(nil), invalid
		if err == nil {
			answer, err = t.work(ctx, r, a)
		}
		if err != nil {
			r.Attribute(ctx, a.object)
		}
		return answer, err
	})
}

// List returns the tools for a caller: all of them, or the lean three and the writes that some rule could allow.
func List(ctx context.Context, g *gate.Gate, caller gate.Caller, lean bool) ([]Tool, error) {
	snapshot, err := g.Snapshot(ctx)
	if err != nil {
		return nil, err
	}
	names, rules := []string{}, []*policy.Set{policy.Compile(nil, nil, nil)}
	for _, connection := range snapshot.Connections {
		names = append(names, connection.Name)
		if lean {
			rules = append(rules, snapshot.Policy(connection.Name, caller.Roles))
		}
	}
	enum, err := engine.Marshal(names)
	if err != nil {
		return nil, err
	}
	var listed []Tool
	for _, t := range catalogue() {
		if !lean || t.inLean != nil && slices.ContainsFunc(rules, t.inLean) {
			listed = append(listed, Tool{t.name, t.about, t.schema(string(enum)), t.nature == reads, t.nature >= destroys})
		}
	}
	return listed, nil
}

func (t *tool) schema(connections string) json.RawMessage {
	var properties, required []string
	for _, a := range t.arguments {
		schema := a.schema
		if a.name == "connection" && connections != "[]" { // an empty enum is no valid schema
			schema += `,"enum":` + connections
		}
		if a.about != "" {
			schema += `,"description":"` + a.about + `"`
		}
		if !a.silent {
			properties = append(properties, `"`+a.name+`":{`+schema+`}`)
		}
		if a.required {
			required = append(required, `"`+a.name+`"`)
		}
	}
	schema := `{"type":"object","properties":{` + strings.Join(properties, ",") + `}`
	if len(required) > 0 {
		schema += `,"required":[` + strings.Join(required, ",") + `]`
	}
	return json.RawMessage(schema + "}")
}

// Instructions tell a model what it is connected to, and how to start.
func Instructions(ctx context.Context, g *gate.Gate, _ gate.Caller) string {
	var text strings.Builder
	text.WriteString("Drawbridge gives rule-gated access to databases. Start with read-catalogue, and write SQL in the connection's dialect. " +
		"Pass values as :name parameters. A truncated reply has next_offset. An error's hint says what to try; do not work round a denial.")
	snapshot, err := g.Snapshot(ctx)
	if err != nil {
		return text.String() // each call will report it
	}
	if len(snapshot.Connections) == 0 {
		text.WriteString("\nThere is no connection yet: the operator adds one in the window, or with `drawbridge connection add`.")
	}
	for _, connection := range snapshot.Connections {
		text.WriteString("\n- " + connection.Name + ": " + dialectName(&connection))
		if connection.Description != "" {
			text.WriteString(". " + connection.Description)
		}
	}
	return text.String()
}

func dialectName(connection *storage.Connection) string {
	if name, known := map[string]string{"postgres": "PostgreSQL", "mysql": "MySQL or MariaDB", "mssql": "SQL Server", "sqlite": "SQLite"}[connection.Engine]; known {
		return name
	}
	return connection.Engine
}
