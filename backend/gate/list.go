package gate

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"drawbridge/backend/engine"
	"drawbridge/backend/guard"
	"drawbridge/backend/policy"
)

// SystemSchemas are the schemas that an allow names without a wildcard, as it must to reach a system catalogue.
func SystemSchemas(rules *policy.Set) []string {
	var schemas []string
	for _, rule := range rules.Rules() {
		if rule.Effect == policy.Allow && rule.Kind.InSchema() && !policy.HasWildcard(rule.Schema) {
			schemas = append(schemas, rule.Schema)
		}
	}
	slices.Sort(schemas)
	return slices.Compact(schemas)
}

// visible lists the objects of a kind that the caller may know of, in a stable order.
func (a *attempt) visible(ctx context.Context, kind policy.Kind) ([]engine.Entry, error) {
	entries, err := a.session.Objects(ctx, kind, SystemSchemas(a.rules))
	entries = slices.DeleteFunc(slices.Clone(entries), func(e engine.Entry) bool {
		return !a.rules.DecideChild(e.Object, e.Ancestors, policy.Describe).Allowed
	})
	slices.SortFunc(entries, func(a, b engine.Entry) int {
		return cmp.Or(strings.Compare(a.Object.Schema, b.Object.Schema), strings.Compare(a.Object.Name, b.Object.Name))
	})
	return entries, err
}

// visibleOfKinds lists the visible objects of several kinds. A kind that the engine lacks has none.
func (a *attempt) visibleOfKinds(ctx context.Context, kinds ...policy.Kind) (all []engine.Entry, err error) {
	for _, kind := range kinds {
		if !a.rules.CouldAllow(kind, kind.Actions()) {
			continue
		}
		entries, err := a.visible(ctx, kind)
		if err != nil && !lacksKind(err) {
			return nil, err
		}
		all = append(all, entries...)
	}
	return all, nil
}

var schemaKinds = []policy.Kind{policy.Table, policy.View, policy.Function, policy.Procedure}

// Listing chooses objects of one kind.
type Listing struct {
	Kind            policy.Kind
	Schema, Pattern string
	Paging
}

// List answers with the granted objects of a kind.
func (r *Request) List(ctx context.Context, listing Listing) ([]byte, error) {
	return r.inspect(ctx, func(ctx context.Context, a *attempt) ([]byte, error) {
		entries, err := a.visible(ctx, listing.Kind)
		if err != nil {
			return nil, err
		}
		pattern := namePattern(listing.Pattern)
		entries = slices.DeleteFunc(entries, func(e engine.Entry) bool {
			inSchema := listing.Schema == "" || strings.EqualFold(listing.Schema, e.Object.Schema)
			return listing.Kind.InSchema() && (!inSchema || !policy.Match(pattern, strings.ToLower(e.Object.Name)))
		})
		first, shown := a.onPage(listing.Paging, entries)
		if err := engine.AddComments(ctx, a.session, shown); err != nil {
			return nil, err
		}
		columns := []string{"schema", "name", "actions", "comment"}
		if listing.Kind == policy.Function || listing.Kind == policy.Procedure {
			columns = append(columns, "signature")
		}
		rows := make([][]string, len(entries))
		for i, entry := range shown {
			object := entry.Object
			if listing.Kind.InSchema() {
				row := []string{object.Schema, object.Name, a.actions(entry), entry.Comment, entry.Signature}
				rows[first+i] = row[:len(columns)]
			} else {
				rows[first+i] = []string{object.Name, a.actions(entry), a.members(ctx, entry)}
			}
		}
		if !listing.Kind.InSchema() {
			columns = []string{"name", "actions", "members"}
		}
		return a.table(listing.Paging, columns, rows)
	})
}

// onPage returns the entries that a reply can hold, and the index of the first. Only those need their details.
func (a *attempt) onPage(paging Paging, entries []engine.Entry) (first int, shown []engine.Entry) {
	first = min(paging.Offset, len(entries))
	return first, entries[first:min(first+a.page(paging).Limit, len(entries))]
}

// namePattern takes * or % for any run of characters. Without either, it is a fragment of the name.
func namePattern(written string) string {
	pattern := strings.ReplaceAll(strings.ToLower(written), "%", "*")
	if !policy.HasWildcard(pattern) {
		return "*" + pattern + "*"
	}
	return pattern
}

func (a *attempt) actions(entry engine.Entry) string {
	var allowed policy.Action
	for _, action := range (entry.Object.Kind.Actions() &^ (policy.Trust | policy.Describe)).Each() {
		if a.rules.DecideChild(entry.Object, entry.Ancestors, action).Allowed {
			allowed |= action
		}
	}
	return cmp.Or(allowed, policy.Describe).String()
}

var principalKinds = []policy.Kind{policy.User, policy.Role, policy.Group}

// members lists the members that the caller may see. We cannot tell whether a member is a user, role or group, so
// some kind must be allowed and none may be denied.
func (a *attempt) members(ctx context.Context, entry engine.Entry) string {
	return strings.Join(slices.DeleteFunc(slices.Clone(entry.Members), func(name string) bool {
		allowed := false
		for _, kind := range principalKinds {
			member, err := engine.NewObject(ctx, a.session, kind, engine.Name{Object: name})
			if err != nil { // no new one could have this name
				member = policy.Object{Kind: kind, Name: name, Case: entry.Object.Case}
			}
			decision := a.rules.Decide(member, policy.Describe)
			if decision.Forbidden() {
				return true
			}
			allowed = allowed || decision.Allowed
		}
		return !allowed
	}), ", ")
}

// Schemas answers with the schemas that hold something granted.
func (r *Request) Schemas(ctx context.Context, paging Paging) ([]byte, error) {
	return r.inspect(ctx, func(ctx context.Context, a *attempt) ([]byte, error) {
		entries, err := a.visibleOfKinds(ctx, schemaKinds...)
		if err != nil {
			return nil, err
		}
		rows := make([][]string, len(entries))
		for i, entry := range entries {
			rows[i] = []string{entry.Object.Schema}
		}
		slices.SortFunc(rows, slices.Compare)
		return a.table(paging, []string{"schema"}, slices.CompactFunc(rows, slices.Equal))
	})
}

// Catalogue answers with a compact map of what is granted, or with what matches a fragment of a name.
func (r *Request) Catalogue(ctx context.Context, search string, paging Paging) ([]byte, error) {
	return r.inspect(ctx, func(ctx context.Context, a *attempt) ([]byte, error) {
		entries, err := a.visibleOfKinds(ctx, schemaKinds...)
		if err != nil {
			return nil, err
		}
		var fields []engine.Field
		search = strings.TrimSpace(search)
		if search != "" {
			entries, err = a.search(ctx, entries, search)
		} else if paging.Offset == 0 {
			fields, err = a.server(ctx)
		}
		if err != nil {
			return nil, err
		}
		first, shown := a.onPage(paging, entries)
		columns, err := a.columnsOf(ctx, shown)
		if err != nil {
			return nil, err
		}
		rows := make([][]string, len(entries))
		for i, entry := range shown {
			detail := entry.Signature + strings.Join(columns[entry.Object.String()], ", ")
			rows[first+i] = []string{string(entry.Object.Kind), entry.Object.String(), detail}
		}
		return a.table(paging, []string{"type", "name", "columns"}, rows, fields...)
	})
}

func (a *attempt) server(ctx context.Context) ([]engine.Field, error) {
	server, err := a.session.Server(ctx)
	if err != nil {
		return nil, err
	}
	others, err := a.visibleOfKinds(ctx, policy.Database)
	databases := []string{server.Database}
	for _, other := range others {
		if other.Object.Name != server.Database {
			databases = append(databases, other.Object.Name)
		}
	}
	return []engine.Field{
		{Name: "engine", Value: server.Product},
		{Name: "version", Value: server.Version},
		{Name: "database", Value: server.Database},
		{Name: "databases", Value: databases},
		{Name: "default_schema", Value: server.Schema},
	}, err
}

// search keeps the entries whose name holds the fragment, then those with a visible column that does.
func (a *attempt) search(ctx context.Context, entries []engine.Entry, fragment string) ([]engine.Entry, error) {
	pattern := namePattern(fragment)
	literals := strings.Split(strings.ReplaceAll(fragment, "%", "*"), "*")
	longest := slices.MaxFunc(literals, func(a, b string) int { return len(a) - len(b) })
	if longest == "" {
		return entries, nil
	}
	columns, err := a.session.Columns(ctx, engine.ColumnFilter{Fragment: longest})
	if err != nil {
		return nil, err
	}
	matching := map[string][]string{}
	for _, column := range columns {
		if longest == fragment || policy.Match(pattern, strings.ToLower(column.Name)) {
			matching[column.Of.String()] = append(matching[column.Of.String()], column.Name)
		}
	}
	var byName, byColumn []engine.Entry
	for _, entry := range entries {
		names := matching[entry.Object.String()]
		if policy.Match(pattern, strings.ToLower(entry.Object.Name)) ||
			strings.Contains(pattern, ".") && policy.Match(pattern, strings.ToLower(entry.Object.String())) {
			byName = append(byName, entry)
		} else if len(names) > 0 && isRelation(entry.Object) {
			hidden, err := a.hiddenIn(ctx, entry.Object)
			if err != nil {
				return nil, err
			}
			if slices.ContainsFunc(names, func(name string) bool { return !containsFold(hidden, name) }) {
				byColumn = append(byColumn, entry)
			}
		}
	}
	return append(byName, byColumn...), nil
}

func isRelation(object policy.Object) bool {
	return object.Kind == policy.Table || object.Kind == policy.View
}

func containsFold(names []string, name string) bool {
	return slices.ContainsFunc(names, func(other string) bool { return strings.EqualFold(other, name) })
}

// columnsOf formats the visible columns of the tables and views among the entries.
func (a *attempt) columnsOf(ctx context.Context, entries []engine.Entry) (map[string][]string, error) {
	var filter engine.ColumnFilter
	hidden := map[string][]string{}
	for _, entry := range entries {
		if !isRelation(entry.Object) {
			continue
		}
		names, err := a.hiddenIn(ctx, entry.Object)
		if err != nil {
			return nil, err
		}
		filter.Of = append(filter.Of, entry.Object)
		hidden[entry.Object.String()] = names
	}
	if len(filter.Of) == 0 {
		return nil, nil
	}
	columns, err := a.session.Columns(ctx, filter)
	formatted := map[string][]string{}
	for _, column := range columns {
		if of := column.Of.String(); !containsFold(hidden[of], column.Name) {
			formatted[of] = append(formatted[of], strings.TrimSpace(column.Name+" "+column.Type))
		}
	}
	return formatted, err
}

func (a *attempt) hiddenIn(ctx context.Context, object policy.Object) ([]string, error) {
	if !a.rules.HidesAnything() {
		return nil, nil
	}
	relation, err := guard.Lookup(ctx, a.session, guard.NameOf(object))
	if err != nil {
		return nil, err
	}
	if relation == nil {
		return nil, engine.ErrStale
	}
	return a.guard.Hidden(ctx, relation)
}
