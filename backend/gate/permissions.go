package gate

import (
	"context"

	"drawbridge/backend/engine"
	"drawbridge/backend/guard"
	"drawbridge/backend/policy"
)

// Connections answers with every connection's name, engine and description. It contacts no database.
func (r *Request) Connections(ctx context.Context) ([]byte, error) {
	snapshot, err := r.gate.Snapshot(ctx)
	if err != nil {
		return nil, err
	}
	if err := r.checkRoles(snapshot); err != nil {
		return nil, err
	}
	type listed struct {
		Name        string `json:"name"`
		Engine      string `json:"engine"`
		Description string `json:"description,omitempty"`
		Tag         string `json:"tag,omitempty"`
	}
	connections := make([]listed, len(snapshot.Connections))
	for i, c := range snapshot.Connections {
		connections[i] = listed{c.Name, c.Engine, c.Description, c.Tag}
	}
	r.record.Rows = int64(len(connections))
	return engine.Marshal(map[string][]listed{"connections": connections})
}

// Permissions answers with the caller's identity, limits, rules and shields. It contacts no database.
func (r *Request) Permissions(ctx context.Context, paging Paging) ([]byte, error) {
	if err := r.LoadRules(ctx); err != nil {
		return nil, err
	}
	if r.rules.UnknownRole() != "" {
		return nil, guard.NoRules(r.rules)
	}
	var rows [][]string
	for _, rule := range r.rules.Rules() {
		rows = append(rows, []string{string(rule.Effect), string(rule.Kind), rule.Target(), rule.Actions.String()})
	}
	for _, shield := range r.rules.Shields() {
		if shield.Held { // the client must not learn that the column is there
			continue
		}
		detail := shield.Column + shield.Predicate
		if shield.Treatment == policy.Mask {
			detail += " (" + string(shield.Style) + ")"
		}
		table := shield.Schema + "." + shield.Table
		rows = append(rows, []string{string(shield.Treatment), string(policy.Table), table, detail})
	}
	return r.table(paging, []string{"effect", "type", "objects", "applies_to"}, rows,
		engine.Field{Name: "identity", Value: r.call.Identity},
		engine.Field{Name: "role", Value: r.call.Roles.String()},
		engine.Field{Name: "limits", Value: r.limits})
}
