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

// effect is what a tool can do to a database.
type effect uint8

const (
	reads effect = iota
	adds
	destroys
	refused // the tool always refuses, before any validation
)

// tool is one entry of the catalogue.
type tool struct {
	name, about string
	effect      effect
	arguments   []argument
	// inLean tells whether the lean list has the tool, given one connection's rules. Nil is never.
	inLean func(*policy.Set) bool
	work   func(context.Context, *gate.Request, *arguments) ([]byte, error)
}

func always(*policy.Set) bool { return true }

func whenAllowed(kind policy.Kind, action policy.Action) func(*policy.Set) bool {
	return func(rules *policy.Set) bool { return rules.CouldAllow(kind, action) }
}

var schemaKinds = []policy.Kind{policy.Table, policy.View, policy.Function, policy.Procedure}

var catalogue = sync.OnceValue(func() []tool {
	tools := slices.Concat(listTools(), readTools(), rowWriteTools(), createTools(), accountTools(), refusedTools())
	for i := range tools {
		if tools[i].name != "list-connections" {
			tools[i].arguments = append([]argument{connectionArg}, tools[i].arguments...)
		}
	}
	return tools
})

func listTools() []tool {
	// A listing takes a limit, but its schema does not say so: a model reads the tool list on every turn.
	paging := []argument{offsetArg, limitArg.unlisted()}
	tools := []tool{{
		name: "list-connections", about: "List the connections, with engine and description.",
		work: func(ctx context.Context, r *gate.Request, _ *arguments) ([]byte, error) {
			return r.Connections(ctx)
		},
	}, {
		name: "show-permissions", about: "Show your identity, limits, rules and shields.", arguments: paging,
		work: func(ctx context.Context, r *gate.Request, a *arguments) ([]byte, error) {
			return r.Permissions(ctx, a.paging)
		},
	}, {
		name: "read-catalogue", about: "List or search granted tables and columns.", inLean: always,
		arguments: append([]argument{searchArg}, paging...),
		work: func(ctx context.Context, r *gate.Request, a *arguments) ([]byte, error) {
			return r.Catalogue(ctx, a.search, a.paging)
		},
	}, {
		name: "list-schemas", about: "List schemas with granted objects.", arguments: paging,
		work: func(ctx context.Context, r *gate.Request, a *arguments) ([]byte, error) {
			return r.Schemas(ctx, a.paging)
		},
	}}
	for _, kind := range slices.Concat(schemaKinds, []policy.Kind{policy.Role, policy.User, policy.Group}) {
		listing := tool{
			name: "list-" + string(kind) + "s", about: "List granted " + string(kind) + "s.", arguments: paging,
			work: func(ctx context.Context, r *gate.Request, a *arguments) ([]byte, error) {
				wanted := gate.Listing{Kind: kind, Schema: a.object.Schema, Pattern: a.pattern, Paging: a.paging}
				return r.List(ctx, wanted)
			},
		}
		if kind.InSchema() {
			listing.arguments = append([]argument{schemaArg, patternArg.described("* matches anything")}, paging...)
		}
		tools = append(tools, listing)
	}
	return tools
}

func readTools() []tool {
	selection := []argument{schemaArg, columnsArg, whereArg, parametersArg, orderByArg, limitArg, offsetArg}
	selectRows := func(ctx context.Context, r *gate.Request, a *arguments) ([]byte, error) {
		return r.Select(ctx, gate.Selection{
			Name: a.object, Columns: a.columns, Where: a.where, OrderBy: a.orderBy,
			Parameters: a.parameters, Paging: a.paging,
		})
	}
	tools := []tool{{
		name: "describe-table", about: "Columns, keys and indexes.", inLean: always,
		arguments: []argument{objectArg("table"), schemaArg},
		work: func(ctx context.Context, r *gate.Request, a *arguments) ([]byte, error) {
			return r.DescribeTable(ctx, a.object)
		},
	}, {
		name: "run-read-query", about: "Run one SELECT. parameters binds :name.", inLean: always,
		arguments: []argument{sqlArg.needed(), parametersArg, limitArg, offsetArg, explainArg},
		work: func(ctx context.Context, r *gate.Request, a *arguments) ([]byte, error) {
			return r.Query(ctx, gate.Query{SQL: a.sql, Parameters: a.parameters, Explain: a.explain, Paging: a.paging})
		},
	}, {
		name: "select-rows", about: "Read a table's rows. parameters binds :name.",
		arguments: append([]argument{objectArg("table")}, selection...), work: selectRows,
	}, {
		name: "select-view-rows", about: "Read a view's rows.",
		arguments: append([]argument{objectArg("view")}, selection...), work: selectRows,
	}}
	for _, kind := range schemaKinds[1:] {
		tools = append(tools, tool{
			name: "read-" + string(kind) + "-definition", about: "Read a " + string(kind) + "'s SQL.",
			arguments: []argument{objectArg(string(kind)), schemaArg},
			work: func(ctx context.Context, r *gate.Request, a *arguments) ([]byte, error) {
				return r.Definition(ctx, kind, a.object)
			},
		})
	}
	return tools
}

func rowWriteTools() []tool {
	table := []argument{objectArg("table"), schemaArg}
	assignments := []argument{valuesArg.described("column: value"), expressionsArg.described("column: SQL")}
	choice := []argument{whereArg, parametersArg, previewArg, expectRowsArg.described("Write only if this many match")}
	return []tool{{
		name: "insert-rows", about: "Insert rows, or a SELECT's result, all or none.",
		effect: adds, inLean: whenAllowed(policy.Table, policy.Insert),
		arguments: slices.Concat(table, []argument{rowsArg, queryArg, previewArg}),
		work: func(ctx context.Context, r *gate.Request, a *arguments) ([]byte, error) {
			return r.Insert(ctx, gate.Insertion{Name: a.object, Rows: a.rows, Query: a.sql, Preview: a.preview})
		},
	}, {
		name: "update-rows", about: "Update rows. A person approves a wide update. preview writes nothing.",
		effect: destroys, inLean: whenAllowed(policy.Table, policy.Update),
		arguments: slices.Concat(table, assignments, choice),
		work: func(ctx context.Context, r *gate.Request, a *arguments) ([]byte, error) {
			return r.Update(ctx, a.modification())
		},
	}, {
		name: "delete-rows", about: "Delete rows once a person approves. preview writes nothing.",
		effect: destroys, inLean: whenAllowed(policy.Table, policy.Delete),
		arguments: slices.Concat(table, choice),
		work: func(ctx context.Context, r *gate.Request, a *arguments) ([]byte, error) {
			return r.Delete(ctx, a.modification())
		},
	}}
}

func (a *arguments) modification() gate.Modification {
	return gate.Modification{
		Name: a.object, Values: a.values, Expressions: a.expressions, Where: a.where,
		Parameters: a.parameters, Preview: a.preview, ExpectRows: a.expectRows,
	}
}

func createTools() (tools []tool) {
	routine := []argument{bodyArg.needed().described("The text after the name, or the whole CREATE"), languageArg}
	viewQuery := bodyArg.needed().described("A SELECT")
	viewQuery.name = "sql"
	definitions := map[policy.Kind][]argument{
		policy.Table:     {newColumnsArg.needed(), primaryKeyArg},
		policy.View:      {viewQuery},
		policy.Function:  routine,
		policy.Procedure: routine,
	}
	for _, kind := range schemaKinds {
		tools = append(tools, tool{
			name: "create-" + string(kind), about: "Create a new " + string(kind) + ".",
			effect: adds, inLean: whenAllowed(kind, policy.Create),
			arguments: append([]argument{objectArg(string(kind)), schemaArg}, definitions[kind]...),
			work: func(ctx context.Context, r *gate.Request, a *arguments) ([]byte, error) {
				spec, err := a.createSpec(kind)
				if err != nil {
					return nil, err
				}
				return r.Define(ctx, spec)
			},
		})
	}
	return tools
}

func (a *arguments) createSpec(kind policy.Kind) (engine.CreateSpec, error) {
	spec := engine.CreateSpec{
		Object:     policy.Object{Kind: kind, Schema: a.object.Schema, Name: a.object.Object},
		PrimaryKey: a.primaryKey, Body: a.body, Language: a.language,
	}
	if kind == policy.Table && (len(a.newColumns) == 0 || len(a.newColumns) > maxEntries) {
		return spec, fault.New(fault.Invalid, "a table needs between 1 and %d columns", maxEntries)
	}
	for _, column := range a.newColumns {
		if column.Name == "" || column.Type == "" || isName(column.Name) != nil {
			return spec, fault.New(fault.Invalid, "each column needs a name and a type")
		}
		inKey := slices.Contains(a.primaryKey, column.Name)
		given := engine.ColumnSpec{
			Name: column.Name, Type: column.Type, Identity: column.Identity,
			Nullable: !inKey && !column.Identity && (column.Nullable == nil || *column.Nullable),
		}
		// A default is SQL in a string. A JSON number or boolean is valid SQL as it stands.
		if len(column.Default) > 0 && json.Unmarshal(column.Default, &given.Default) != nil {
			given.Default = string(column.Default)
		}
		spec.Columns = append(spec.Columns, given)
	}
	return spec, nil
}

func accountTools() []tool {
	const create, add, remove = engine.CreatePrincipal, engine.AddMember, engine.RemoveMember
	role, group := objectArg("role"), objectArg("group")
	grantee, user := memberArg("grantee"), memberArg("username")
	return []tool{
		accountTool("create-role", "Create a role.", create, policy.Role, role),
		accountTool("create-group", "Create a group.", create, policy.Group, group),
		accountTool("create-user", "Create a user who cannot log in yet.", create, policy.User,
			objectArg("username"), defaultSchemaArg, loginArg.described("SQL Server login")),
		accountTool("assign-role", "Give a role to a user, role or group.", add, policy.Role, role, grantee),
		accountTool("revoke-role", "Take a role away once a person approves.", remove, policy.Role, role, grantee),
		accountTool("add-user-to-group", "Add a user to a group.", add, policy.Group, user, group),
		accountTool("remove-user-from-group", "Remove a user from a group once a person approves.",
			remove, policy.Group, user, group),
	}
}

func accountTool(name, about string, operation engine.SecurityOperation, kind policy.Kind, takes ...argument) tool {
	t := tool{name: name, about: about, effect: adds, arguments: takes, inLean: whenAllowed(kind, policy.Assign)}
	var memberKind policy.Kind // a role's member can be of any kind
	if operation == engine.CreatePrincipal {
		t.inLean = whenAllowed(kind, policy.Create)
	} else if kind == policy.Group {
		memberKind = policy.User
	}
	if operation == engine.RemoveMember {
		t.effect = destroys
	}
	t.work = func(ctx context.Context, r *gate.Request, a *arguments) ([]byte, error) {
		return r.Security(ctx, engine.SecurityChange{
			Operation:     operation,
			Subject:       policy.Object{Kind: kind, Name: a.object.Object},
			Member:        policy.Object{Kind: memberKind, Name: a.member},
			DefaultSchema: a.defaultSchema,
			Login:         a.login,
		})
	}
	return t
}

func refusedTools() (tools []tool) {
	for _, kind := range schemaKinds {
		tools = append(tools, refusedTool("drop", kind))
	}
	return append(tools, refusedTool("edit", policy.Function, bodyArg), refusedTool("edit", policy.Procedure, bodyArg))
}

func refusedTool(verb string, kind policy.Kind, more ...argument) tool {
	return tool{
		name: verb + "-" + string(kind), about: "Always refused.", effect: refused,
		arguments: append([]argument{objectArg(string(kind)), schemaArg}, more...),
		work: func(ctx context.Context, r *gate.Request, a *arguments) ([]byte, error) {
			return nil, r.Refuse(ctx, string(kind)+" "+a.object.String())
		},
	}
}
