// Package tools is the catalogue of 38 tools: their schemas, their validation, and a few lines each over gate.
package tools

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"drawbridge/backend/engine"
	"drawbridge/backend/fault"
	"drawbridge/backend/gate"
	"drawbridge/backend/guard"
	"drawbridge/backend/policy"
	"drawbridge/backend/storage"
)

// Tool is a tool as one caller sees it in tools/list.
type Tool struct {
	Name        string          `json:"name"`
	Description string          `json:"description,omitempty"`
	InputSchema json.RawMessage `json:"inputSchema"`
	Annotations Annotations     `json:"annotations"`
}

// Annotations leave out what cannot matter, to save tokens: a read-only tool has no destructiveHint.
type Annotations struct {
	ReadOnly    bool  `json:"readOnlyHint,omitempty"`
	Destructive *bool `json:"destructiveHint,omitempty"`
}

// Names lists every tool.
func Names() []string {
	var names []string
	for _, t := range catalogue() {
		names = append(names, t.name)
	}
	return names
}

// Exists reports whether a tool has this name.
func Exists(name string) bool { return find(name) != nil }

func find(name string) *tool {
	all := catalogue()
	for i := range all {
		if all[i].name == name {
			return &all[i]
		}
	}
	return nil
}

// Call answers one use of a tool, whether or not the caller's list has it.
func Call(ctx context.Context, g *gate.Gate, caller gate.Caller, name string, raw json.RawMessage) gate.Reply {
	call := gate.Call{Caller: caller, Tool: name}
	t := find(name)
	if t == nil {
		call.Tool = "unknown-tool" // or a client could pass its call off as an approval or an undo
		return g.Do(ctx, call, func(context.Context, *gate.Request) ([]byte, error) {
			return nil, fault.New(fault.Invalid, "there is no tool named %.100q", name)
		})
	}
	a, invalid := readArguments(t, raw)
	call.Connection = a.connection
	return g.Do(ctx, call, func(ctx context.Context, r *gate.Request) (answer []byte, err error) {
		if t.effect == refused {
			return t.work(ctx, r, a)
		}
		if err = invalid; err == nil {
			answer, err = t.work(ctx, r, a)
		}
		if err != nil {
			r.Attribute(ctx, a.object)
		}
		return answer, err
	})
}

// List returns the caller's tools under the rules as they are now.
func List(ctx context.Context, g *gate.Gate, caller gate.Caller, lean bool) ([]Tool, error) {
	snapshot, err := g.Snapshot(ctx)
	if err != nil {
		return nil, err
	}
	return ListFor(snapshot, caller.Roles, lean), nil
}

// ListFor returns the tools for a caller's roles: all of them, or the three lean ones and the writes that some rule
// could allow. A caller with an unknown role is shown no connection.
func ListFor(snapshot *storage.Snapshot, roles policy.Roles, lean bool) []Tool {
	names := []string{}
	rules := []*policy.Set{policy.Compile(nil, nil, nil)} // so that the lean reads are listed with no connection too
	if len(snapshot.UnknownRoles(roles)) == 0 {
		for _, connection := range snapshot.Connections {
			names = append(names, connection.Name)
			if lean {
				rules = append(rules, snapshot.Policy(connection.Name, roles))
			}
		}
	}
	enum, _ := engine.Marshal(names) // strings always encode
	var listed []Tool
	for _, t := range catalogue() {
		if lean && (t.inLean == nil || !slices.ContainsFunc(rules, t.inLean)) {
			continue
		}
		annotations := Annotations{ReadOnly: t.effect == reads}
		if !annotations.ReadOnly {
			annotations.Destructive = new(t.effect >= destroys)
		}
		listed = append(listed, Tool{t.name, t.about, t.schema(string(enum)), annotations})
	}
	return listed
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
		if !a.hidden {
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

const introduction = "Drawbridge gives rule-gated access to databases. Start with read-catalogue, and write SQL in " +
	"the connection's dialect. Pass values as :name parameters. A truncated reply has next_offset. An error's hint " +
	"says what to try; do not work round a denial."

// Instructions tell a model what it is connected to, and how to start.
func Instructions(ctx context.Context, g *gate.Gate, caller gate.Caller) string {
	snapshot, err := g.Snapshot(ctx)
	if err != nil {
		return introduction // each call will report it
	}
	if unknown := snapshot.UnknownRoles(caller.Roles); len(unknown) > 0 {
		denial := fault.From(guard.NoRules(policy.ForUnknownRole(unknown[0])))
		return fmt.Sprintf("%s\nEvery call is denied: %v. %v", introduction, denial, denial.Hint)
	}
	lines := []string{introduction}
	if len(snapshot.Connections) == 0 {
		lines = append(lines,
			"There is no connection yet: the operator adds one in the window, or with `drawbridge connection add`.")
	}
	for _, connection := range snapshot.Connections {
		line := "- " + connection.Name + ": " + gate.EngineTitle(connection.Engine)
		if connection.Description != "" {
			line += ". " + connection.Description
		}
		lines = append(lines, line)
	}
	return strings.Join(lines, "\n")
}
