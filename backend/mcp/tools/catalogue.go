package tools

import (
	"context"
	"encoding/json"
	"slices"
	"sync"

	"drawbridge/backend/engine"
	"drawbridge/backend/fault"
	"drawbridge/backend/gate"
	"drawbridge/backend/policy"
)

type work = func(context.Context, *gate.Request, *arguments) ([]byte, error)

type effect uint8

const (
	reads effect = iota
	adds
	destroys
	refused // always, before any validation
)

// tool is one line of the catalogue.
type tool struct {
	name, about string
	effect      effect
	arguments   []argument
	// inLean tells whether the lean list has the tool, given one connection's rules. Nil is never.
	inLean func(*policy.Set) bool
	work   work
}

func always(*policy.Set) bool { return true }

func whenAllowed(kind policy.Kind, action policy.Action) func(*policy.Set) bool {
	return func(rules *policy.Set) bool { return rules.CouldAllow(kind, action) }
}

// shared holds the arguments that several tools take.
type shared struct {
	connection, schema, where, parameters, limit, offset, preview, body argument
}

var catalogue = sync.OnceValue(func() []tool {
	s := shared{
		connection: text("connection", func(a *arguments) *string { return &a.connection }, isName).needed(),
		schema:     text("schema", func(a *arguments) *string { return &a.object.Schema }, isName),
		where:      text("where", func(a *arguments) *string { return &a.where }).described("SQL condition"),
		parameters: argument{name: "parameters", schema: objectSchema, read: readParameters},
		limit:      field("limit", integerSchema, func(a *arguments) *int { return &a.paging.Limit }, isCount),
		offset:     field("offset", integerSchema, func(a *arguments) *int { return &a.paging.Offset }, isOffset),
		preview:    field("preview", booleanSchema, func(a *arguments) *bool { return &a.preview }),
		body:       text("body", func(a *arguments) *string { return &a.body }),
	}
	tools := slices.Concat(s.listings(), s.readings(), s.rowWrites(), s.creations(), s.security(), s.refusals())
	for i := range tools {
		if tools[i].name != "list-connections" {
			tools[i].arguments = append([]argument{s.connection}, tools[i].arguments...)
		}
	}
	return tools
})

func (s shared) listings() []tool {
	// Listings take a limit too, but only say so where it is often wanted: the list is read on every turn.
	paged := []argument{s.offset, s.limit.unlisted()}
	tools := []tool{
		{name: "list-connections", about: "List the connections, with engine and description.",
			work: func(ctx context.Context, r *gate.Request, _ *arguments) ([]byte, error) { return r.Connections(ctx) }},
		{name: "show-permissions", about: "Show your identity, limits, rules and shields.", arguments: paged,
			work: func(ctx context.Context, r *gate.Request, a *arguments) ([]byte, error) {
				return r.Permissions(ctx, a.paging)
			}},
		{name: "read-catalogue", about: "List or search granted tables and columns.", inLean: always,
			arguments: append([]argument{text("search", func(a *arguments) *string { return &a.search }, isName)}, paged...),
			work: func(ctx context.Context, r *gate.Request, a *arguments) ([]byte, error) {
				return r.Catalogue(ctx, a.search, a.paging)
			}},
		{name: "list-schemas", about: "List schemas with granted objects.", arguments: paged,
			work: func(ctx context.Context, r *gate.Request, a *arguments) ([]byte, error) {
				return r.Schemas(ctx, a.paging)
			}},
	}
	pattern := text("name_pattern", func(a *arguments) *string { return &a.pattern }, isName).described("* matches anything")
	for _, kind := range slices.Concat(schemaKinds, []policy.Kind{policy.Role, policy.User, policy.Group}) {
		listing := tool{name: "list-" + string(kind) + "s", about: "List granted " + string(kind) + "s.", arguments: paged,
			work: func(ctx context.Context, r *gate.Request, a *arguments) ([]byte, error) {
				return r.List(ctx, gate.Listing{Kind: kind, Schema: a.object.Schema, Pattern: a.pattern, Paging: a.paging})
			}}
		if kind.InSchema() {
			listing.arguments = append([]argument{s.schema, pattern}, paged...)
		}
		tools = append(tools, listing)
	}
	return tools
}

var schemaKinds = []policy.Kind{policy.Table, policy.View, policy.Function, policy.Procedure}

func (s shared) readings() []tool {
	selection := []argument{s.schema, field("columns", stringsSchema, func(a *arguments) *[]string { return &a.columns }, areNames),
		s.where, s.parameters, text("order_by", func(a *arguments) *string { return &a.orderBy }), s.limit, s.offset}
	selectRows := func(ctx context.Context, r *gate.Request, a *arguments) ([]byte, error) {
		return r.Select(ctx, gate.Selection{Name: a.object, Columns: a.columns, Where: a.where, OrderBy: a.orderBy, Parameters: a.parameters, Paging: a.paging})
	}
	tools := []tool{
		{name: "describe-table", about: "Columns, keys and indexes.", inLean: always, arguments: []argument{object("table"), s.schema},
			work: func(ctx context.Context, r *gate.Request, a *arguments) ([]byte, error) {
				return r.DescribeTable(ctx, a.object)
			}},
		{name: "run-read-query", about: "Run one SELECT. parameters binds :name.", inLean: always,
			arguments: []argument{text("sql", func(a *arguments) *string { return &a.sql }).needed(), s.parameters, s.limit, s.offset,
				field("explain", booleanSchema, func(a *arguments) *bool { return &a.explain })},
			work: func(ctx context.Context, r *gate.Request, a *arguments) ([]byte, error) {
				return r.Query(ctx, gate.Query{SQL: a.sql, Parameters: a.parameters, Explain: a.explain, Paging: a.paging})
			}},
		{name: "select-rows", about: "Read a table's rows. parameters binds :name.", arguments: append([]argument{object("table")}, selection...), work: selectRows},
		{name: "select-view-rows", about: "Read a view's rows.", arguments: append([]argument{object("view")}, selection...), work: selectRows},
	}
	for _, kind := range schemaKinds[1:] {
		tools = append(tools, tool{name: "read-" + string(kind) + "-definition", about: "Read a " + string(kind) + "'s SQL.",
			arguments: []argument{object(string(kind)), s.schema},
			work: func(ctx context.Context, r *gate.Request, a *arguments) ([]byte, error) {
				return r.Definition(ctx, kind, a.object)
			}})
	}
	return tools
}

func (s shared) rowWrites() []tool {
	choice := []argument{s.where, s.parameters, s.preview,
		field("expect_rows", integerSchema, func(a *arguments) **int64 { return &a.expectRows }).described("Write only if this many match")}
	modification := func(a *arguments) gate.Modification {
		return gate.Modification{Name: a.object, Values: a.values, Expressions: a.expressions, Where: a.where,
			Parameters: a.parameters, Preview: a.preview, ExpectRows: a.expectRows}
	}
	return []tool{
		{name: "insert-rows", about: "Insert rows, or a SELECT's result, all or none.", effect: adds, inLean: whenAllowed(policy.Table, policy.Insert),
			arguments: []argument{object("table"), s.schema,
				field("rows", `"type":"array","items":{"type":"object"}`, func(a *arguments) *[]map[string]json.RawMessage { return &a.rows }),
				text("query", func(a *arguments) *string { return &a.sql }), s.preview},
			work: func(ctx context.Context, r *gate.Request, a *arguments) ([]byte, error) {
				return r.Insert(ctx, gate.Insertion{Name: a.object, Rows: a.rows, Query: a.sql, Preview: a.preview})
			}},
		{name: "update-rows", about: "Update rows. A person approves a wide update. preview writes nothing.", effect: destroys,
			inLean: whenAllowed(policy.Table, policy.Update),
			arguments: append([]argument{object("table"), s.schema,
				field("values", objectSchema, func(a *arguments) *map[string]json.RawMessage { return &a.values }, keysAreNames).described("column: value"),
				field("expressions", objectSchema, func(a *arguments) *map[string]string { return &a.expressions }, keysAreNames).described("column: SQL"),
			}, choice...),
			work: func(ctx context.Context, r *gate.Request, a *arguments) ([]byte, error) {
				return r.Update(ctx, modification(a))
			}},
		{name: "delete-rows", about: "Delete rows once a person approves. preview writes nothing.", effect: destroys,
			inLean: whenAllowed(policy.Table, policy.Delete), arguments: append([]argument{object("table"), s.schema}, choice...),
			work: func(ctx context.Context, r *gate.Request, a *arguments) ([]byte, error) {
				return r.Delete(ctx, modification(a))
			}},
	}
}

const newColumnsSchema = `"type":"array","items":{"type":"object","properties":{"name":{"type":"string"},"type":{"type":"string"},` +
	`"nullable":{"type":"boolean"},"default":{"type":"string","description":"SQL"},"is_identity":{"type":"boolean"}},"required":["name","type"]}`

func (s shared) creations() (tools []tool) {
	routine := []argument{s.body.needed().described("The text after the name, or the whole CREATE"),
		text("language", func(a *arguments) *string { return &a.language }, isName)}
	own := map[policy.Kind][]argument{
		policy.Table: {field("columns", newColumnsSchema, func(a *arguments) *[]newColumn { return &a.newColumns }).needed(),
			field("primary_key", stringsSchema, func(a *arguments) *[]string { return &a.primaryKey }, areNames)},
		policy.View:     {text("sql", func(a *arguments) *string { return &a.body }).needed().described("A SELECT")},
		policy.Function: routine, policy.Procedure: routine,
	}
	for _, kind := range schemaKinds {
		tools = append(tools, tool{name: "create-" + string(kind), about: "Create a new " + string(kind) + ".", effect: adds,
			inLean: whenAllowed(kind, policy.Create), arguments: append([]argument{object(string(kind)), s.schema}, own[kind]...),
			work: func(ctx context.Context, r *gate.Request, a *arguments) ([]byte, error) {
				spec, err := a.spec(kind)
				if err != nil {
					return nil, err
				}
				return r.Define(ctx, spec)
			}})
	}
	return tools
}

func (a *arguments) spec(kind policy.Kind) (engine.CreateSpec, error) {
	spec := engine.CreateSpec{Object: policy.Object{Kind: kind, Schema: a.object.Schema, Name: a.object.Object},
		PrimaryKey: a.primaryKey, Body: a.body, Language: a.language}
	if kind == policy.Table && (len(a.newColumns) == 0 || len(a.newColumns) > maxEntries) {
		return spec, fault.New(fault.Invalid, "a table needs between 1 and %d columns", maxEntries)
	}
	for _, column := range a.newColumns {
		if column.Name == "" || column.Type == "" || isName(column.Name) != nil {
			return spec, fault.New(fault.Invalid, "each column needs a name and a type")
		}
		inKey := slices.Contains(a.primaryKey, column.Name)
		given := engine.ColumnSpec{Name: column.Name, Type: column.Type, Identity: column.Identity,
			Nullable: !inKey && !column.Identity && (column.Nullable == nil || *column.Nullable)}
		// A JSON number or boolean is its own SQL.
		if len(column.Default) > 0 && json.Unmarshal(column.Default, &given.Default) != nil {
			given.Default = string(column.Default)
		}
		spec.Columns = append(spec.Columns, given)
	}
	return spec, nil
}

func (s shared) security() []tool {
	change := func(name, about string, operation engine.SecurityOperation, kind, memberKind policy.Kind, own ...argument) tool {
		t := tool{name: name, about: about, effect: adds, arguments: own, inLean: whenAllowed(kind, policy.Assign)}
		if operation == engine.CreatePrincipal {
			t.inLean = whenAllowed(kind, policy.Create)
		} else if operation == engine.RemoveMember {
			t.effect = destroys
		}
		t.work = func(ctx context.Context, r *gate.Request, a *arguments) ([]byte, error) {
			return r.Security(ctx, engine.SecurityChange{Operation: operation, Subject: policy.Object{Kind: kind, Name: a.object.Object},
				Member: policy.Object{Kind: memberKind, Name: a.member}, DefaultSchema: a.defaultSchema, Login: a.login})
		}
		return t
	}
	return []tool{
		change("create-role", "Create a role.", engine.CreatePrincipal, policy.Role, "", object("role")),
		change("create-group", "Create a group.", engine.CreatePrincipal, policy.Group, "", object("group")),
		change("create-user", "Create a user who cannot log in yet.", engine.CreatePrincipal, policy.User, "", object("username"),
			text("default_schema", func(a *arguments) *string { return &a.defaultSchema }, isName),
			text("login", func(a *arguments) *string { return &a.login }, isName).described("SQL Server login")),
		change("assign-role", "Give a role to a user, role or group.", engine.AddMember, policy.Role, "", object("role"), member("grantee")),
		change("revoke-role", "Take a role away once a person approves.", engine.RemoveMember, policy.Role, "", object("role"), member("grantee")),
		change("add-user-to-group", "Add a user to a group.", engine.AddMember, policy.Group, policy.User, member("username"), object("group")),
		change("remove-user-from-group", "Remove a user from a group once a person approves.", engine.RemoveMember, policy.Group, policy.User,
			member("username"), object("group")),
	}
}

func (s shared) refusals() (tools []tool) {
	refusal := func(verb string, kind policy.Kind, more ...argument) tool {
		return tool{name: verb + "-" + string(kind), about: "Always refused.", effect: refused,
			arguments: append([]argument{object(string(kind)), s.schema}, more...),
			work: func(ctx context.Context, r *gate.Request, a *arguments) ([]byte, error) {
				return nil, r.Refuse(ctx, string(kind)+" "+a.object.String())
			}}
	}
	for _, kind := range schemaKinds {
		tools = append(tools, refusal("drop", kind))
	}
	return append(tools, refusal("edit", policy.Function, s.body), refusal("edit", policy.Procedure, s.body))
}
