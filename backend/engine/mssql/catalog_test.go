package mssql

import (
	"errors"
	"strings"
	"testing"

	"drawbridge/backend/engine"
	"drawbridge/backend/fault"
	"drawbridge/backend/policy"
)

const shop = `CREATE SCHEMA hr
GO
CREATE TABLE orders (id int IDENTITY PRIMARY KEY, note nvarchar(20), total decimal(9,2) NOT NULL DEFAULT 5,
doubled AS total * 2 PERSISTED, stamp rowversion);
CREATE TABLE lines (order_id int NOT NULL, n int NOT NULL, PRIMARY KEY (n, order_id),
	CONSTRAINT to_orders FOREIGN KEY (order_id) REFERENCES orders (id) ON DELETE CASCADE);
CREATE TABLE staff (id int);
CREATE TABLE hr.staff (code varchar(5) NOT NULL UNIQUE, pay money);
CREATE INDEX by_note ON orders (note, total);
GO
CREATE VIEW hr.roster (who) AS SELECT code FROM hr.staff WITH (NOLOCK)
GO
CREATE FUNCTION hr.headcount(@least money) RETURNS int AS BEGIN RETURN (SELECT COUNT(*) FROM staff
	JOIN orders ON 1 = 1) END
GO
CREATE PROCEDURE anything @sql nvarchar(100) AS EXEC (@sql)
GO
CREATE TRIGGER tidy ON orders AFTER DELETE AS DELETE s FROM staff s JOIN deleted d ON d.id = s.id`

func TestResolve(t *testing.T) {
	s := newServer(t, shop)
	session := s.session()

	orders := s.relation(session, "ORDERS")
	equal(t, orders.Object, policy.Object{Kind: policy.Table, Schema: "dbo", Name: "orders", Case: policy.CaseUnicode})
	equal(t, orders.Key, []string{"id"})
	equal(t, orders.Columns[:3], []engine.Column{
		{Name: "id", ID: 1, Type: "int", Class: engine.NumberClass, Identity: true},
		{Name: "note", ID: 2, Type: "nvarchar(20)", Class: engine.TextClass, Nullable: true},
		{Name: "total", ID: 3, Type: "decimal(9,2)", Class: engine.NumberClass},
	})
	equal(t, orders.Columns[3].Generated && strings.Contains(orders.Columns[3].Expression, "total"), true)
	equal(t, orders.Columns[4].Generated && orders.Columns[4].Maintained, true)
	equal(t, s.relation(session, "lines").Key, []string{"n", "order_id"})
	equal(t, s.relation(session, "[hr].[staff]").Key, []string{"code"})
	equal(t, s.relation(session, "nothing") == nil, true)
	equal(t, s.relation(session, s.Config.Database+"..staff").Object.String(), "dbo.staff")
	for _, name := range []string{"sys.tables", "sysobjects", "dbo.sysobjects", "INFORMATION_SCHEMA.TABLES"} {
		if found := s.relation(session, name); found != nil && found.Object.Reserve != policy.SystemSchema {
			t.Errorf("%s is not reserved", name)
		}
	}

	roster := s.relation(session, "hr.roster").Definition
	equal(t, []any{roster.Text, roster.Columns, roster.Inlinable}, []any{
		"SELECT code FROM hr.staff WITH (NOLOCK)", []string{"who"}, true,
	})

	_, err := s.resolve(session, "SELECT * FROM master.dbo.staff")
	fails(t, err, fault.Refused)
	_, err = concrete(session).named(t.Context(), engine.Name{Database: "master", Object: "staff"}, nil)
	fails(t, err, fault.Refused)
	equal(t, len(must(s.resolve(session, "WITH Few AS (SELECT 1 AS n) SELECT * FROM few"))(t).Relations), 0)
}

func TestNamesInAModuleResolveInItsSchemaAndThenInDbo(t *testing.T) {
	s := newServer(t, shop)
	session := s.session()
	body := must(s.resolve(session, "SELECT hr.headcount(1)"))(t).Calls[0].Routines[0].Definition
	reached := must(session.Resolve(t.Context(), &body.Names, engine.ResolveOptions{Scope: body.Scope}))(t).Relations
	equal(t, []string{reached[0].Object.String(), reached[1].Object.String()}, []string{"hr.staff", "dbo.orders"})
}

func TestCalls(t *testing.T) {
	s := newServer(t, shop+"\nGO\nCREATE FUNCTION hr.value(@n int) RETURNS int AS BEGIN RETURN 1 END")
	session := s.session()
	for sql, want := range map[string]struct {
		builtin  engine.Builtin
		routines int
	}{
		"SELECT len('a')":                      {engine.AllowedBuiltin, 0},
		"SELECT DB_NAME()":                     {engine.AllowedBuiltin, 0},
		"SELECT DB_NAME(5)":                    {engine.TriggerBuiltin, 0},
		"SELECT @@IDENTITY":                    {engine.TriggerBuiltin, 0},
		"SELECT OBJECT_DEFINITION(1)":          {engine.ForbiddenBuiltin, 0},
		"SELECT NEXT VALUE FOR s":              {engine.TriggerBuiltin, 0},
		"SELECT * FROM STRING_SPLIT('a', ',')": {engine.AllowedBuiltin, 0},
		"SELECT * FROM OPENJSON('[]')":         {engine.AllowedBuiltin, 0},
		"SELECT doc.value('.', 'int')":         {engine.AllowedBuiltin, 0},
		"SELECT hr.value(1)":                   {engine.NotBuiltin, 1},
		"SELECT hr.nothing(1)":                 {engine.NotBuiltin, 0},
	} {
		got := must(s.resolve(session, sql))(t).Calls[0]
		if got.Builtin != want.builtin || len(got.Routines) != want.routines {
			t.Errorf("%s: got %+v", sql, got)
		}
	}
	_, err := s.resolve(session, "SELECT "+s.Config.Database+".hr.value(1)")
	fails(t, err, fault.Refused)
	inModule := must(s.Parse("SELECT doc.query('.'), hr.query('.')"))(t).Names
	inDBO := engine.ResolveOptions{Scope: moduleScope("dbo")}
	equal(t, must(session.Resolve(t.Context(), &inModule, inDBO))(t).Calls,
		[]engine.Callees{{Builtin: engine.AllowedBuiltin}, {}})
	_, err = s.resolve(session, "SELECT length('a')")
	fails(t, err, fault.Refused)
	call := engine.Names{Calls: []engine.CallRef{{Kind: engine.ProcedureCall, Name: engine.Name{Object: "anything"}}}}
	dynamic := must(session.Resolve(t.Context(), &call, engine.ResolveOptions{}))(t).Calls[0].Routines[0].Definition
	equal(t, []any{dynamic.Unreadable, dynamic.Digest != ""}, []any{"dynamic SQL cannot be checked", true})
}

func TestEffects(t *testing.T) {
	s := newServer(t, shop)
	session := s.session()
	effects := must(engine.EffectsOf(t.Context(), session, s.relation(session, "orders")))(t)
	key, trigger := effects.Referrers[0], effects.Triggers[0]
	equal(t, []any{key.Child.Name, key.ChildColumns, key.ParentColumns, key.OnDelete, key.OnUpdate, effects.Partial},
		[]any{"lines", []string{"order_id"}, []string{"id"}, engine.Cascade, engine.Restrict, false})
	equal(t, []any{
		trigger.Object.String(), trigger.Events, len(trigger.Definition.Relations),
	}, []any{"dbo.tidy", policy.Delete, 1})

	narrow := connect(t, s.Narrow(t, "SELECT ON orders"))
	session = narrow.session()
	equal(t, must(engine.EffectsOf(t.Context(), session, narrow.relation(session, "orders")))(t).Partial, true)
	equal(t, len(must(session.(engine.GrantChecker).MissingGrants(t.Context()))(t)), 1)
}

func TestNoDecisionRestsOnAStaleCatalogue(t *testing.T) {
	s := newServer(t, shop)
	for name, ddl := range map[string]string{
		"staff":     "ALTER TABLE staff ADD secret int",
		"later":     "CREATE TABLE later (n int)",
		"hr.roster": "DROP VIEW hr.roster\nGO\nCREATE VIEW hr.roster (who) AS SELECT pay FROM hr.staff",
	} {
		warm := s.session()
		s.relation(warm, name)
		succeed(t, warm.Verify(t.Context()))
		s.Exec(t, ddl)
		session := s.session()
		s.relation(session, name)
		var rows engine.Strings
		if err := session.Query(t.Context(), engine.Query{SQL: "SELECT 1 / 0"}, &rows); !errors.Is(err,
			engine.ErrStale) || rows.Names != nil {
			t.Errorf("after %s: got %v", ddl, err)
		}
		again := s.session()
		s.relation(again, name)
		succeed(t, again.Query(t.Context(), engine.Query{SQL: "SELECT * FROM " + name}, &rows))
	}
}

func TestSynonymsAndEncryptedModules(t *testing.T) {
	// The catalogue's answers, as a server that has these would give them.
	synonym := must(decodeEntity(`{"folds":true,"object":[{"schema":"dbo","name":"s","type":"SN"}],
		"synonym":[{"target":"[hr].[staff]"}]}`))(t)
	equal(t, []any{synonym.synonymFor, synonym.relation == nil}, []any{"[hr].[staff]", true})
	for _, objectType := range []string{"V", "FN", "FS"} {
		module := must(decodeEntity(`{"object":[{"schema":"dbo","name":"m","type":"` + objectType +
			`"}],"module":[{"ansinulls":true}]}`))(t)
		equal(t, []any{
			module.definition.Unreadable != "", module.definition.Digest, module.object.Case,
		}, []any{true, "", policy.CaseExact})
	}

	s := newServer(t, shop)
	if s.IsBabelfish(t) {
		return
	}
	s.Exec(t,
		"CREATE SYNONYM people FOR hr.staff; CREATE SYNONYM away FOR master.dbo.spt_values\nGO\n"+
			"CREATE VIEW sealed WITH ENCRYPTION AS SELECT 1 AS n")
	session := s.session()
	equal(t, s.relation(session, "people").Object.String(), "hr.staff")
	equal(t, s.relation(session, "away") == nil, true)
	equal(t, s.relation(session, "sealed").Definition.Unreadable != "", true)
}

func TestInspect(t *testing.T) {
	s := newServer(t,
		shop+"\nGO\nEXEC sp_addextendedproperty 'MS_Description', 'What was bought', "+
			"'SCHEMA', 'dbo', 'TABLE', 'orders'")
	session, ctx := s.session(), t.Context()
	equal(t, must(session.Server(ctx))(t).Schema, "dbo")
	for kind, want := range map[policy.Kind]string{
		policy.Table: "dbo.lines dbo.orders dbo.staff hr.staff", policy.View: "hr.roster", policy.Trigger: "dbo.tidy",
		policy.Function: "hr.headcount", policy.Procedure: "dbo.anything",
	} {
		var names []string
		for _, entry := range must(session.Objects(ctx, kind, nil))(t) {
			names = append(names, entry.Object.String())
		}
		equal(t, strings.Join(names, " "), want)
	}
	equal(t, must(session.Objects(ctx, policy.Function, nil))(t)[0].Signature, "(@least money) RETURNS int")
	equal(t, len(must(session.Columns(ctx, engine.ColumnFilter{Fragment: "PA"}))(t)), 1)

	orders := s.relation(session, "orders")
	equal(t, must(session.Columns(ctx, engine.ColumnFilter{Of: []policy.Object{orders.Object}}))(t)[1],
		engine.ColumnEntry{Of: orders.Object, Name: "note", Type: "nvarchar(20)"})
	description := must(session.Describe(ctx, orders))(t)
	description.Indexes[0].Name = description.Indexes[0].Name[:len("by_note")] // Babelfish adds to it
	equal(t, []any{
		description.Comment, description.PrimaryKey, description.Indexes,
		strings.Contains(description.Defaults["total"], "5"),
	},
		[]any{
			"What was bought", []string{"id"}, []engine.Index{{Name: "by_note", Columns: []string{"note", "total"}}},
			true,
		})
	roster := s.relation(session, "hr.roster")
	equal(t, must(session.Sources(ctx, roster.Object))(t)[0].Digest, roster.Definition.Digest)
	equal(t, len(must(session.(engine.GrantChecker).MissingGrants(ctx))(t)), 0)
}

func TestSecurity(t *testing.T) {
	s := newServer(t, "")
	other := s.Narrow(t).Config.User
	role, ctx := policy.Object{Kind: policy.Role, Name: "clerks"}, t.Context()
	for _, change := range []engine.SecurityChange{
		{Operation: engine.CreatePrincipal, Subject: role},
		{Operation: engine.AddMember, Subject: role, Member: policy.Object{Kind: policy.User, Name: other}},
	} {
		tx := s.transaction()
		must(tx.Exec(ctx, engine.Query{SQL: must(tx.(engine.AccountManager).Security(ctx, change))(t)}))(t)
		succeed(t, tx.Commit(ctx))
	}
	session := s.session()
	for _, entry := range must(session.Objects(ctx, policy.Role, nil))(t) {
		if entry.Object.Name == role.Name {
			equal(t, entry.Members, []string{other})
		} else {
			equal(t, entry.Object.Reserve, policy.SystemObject)
		}
	}
	for _, change := range []engine.SecurityChange{
		{Operation: engine.CreatePrincipal, Subject: role},
		{Operation: engine.CreatePrincipal, Subject: policy.Object{Kind: policy.Group, Name: "g"}},
		{Operation: engine.CreatePrincipal, Subject: policy.Object{Kind: policy.User, Name: "u"}, Login: other},
		{Operation: engine.AddMember, Subject: role, Member: policy.Object{Kind: policy.User, Name: "dbo"}},
	} {
		_, err := session.(engine.AccountManager).Security(ctx, change)
		fails(t, err, fault.Refused)
	}
}

func TestAFilterPredicateScreensItsTable(t *testing.T) {
	s := newServer(t, "CREATE TABLE notes (id int PRIMARY KEY); CREATE TABLE tags (id int PRIMARY KEY)")
	screened := func(name string) bool {
		session := must(s.Engine.Read(t.Context()))(t)
		defer session.Close()
		return s.relation(session, name).Screened
	}
	equal(t, screened("tags"), false)
	if s.IsBabelfish(t) {
		t.Skip("Babelfish has no security policies")
	}
	s.Exec(t,
		"CREATE FUNCTION odd(@id int) RETURNS TABLE WITH SCHEMABINDING AS "+
			"RETURN SELECT 1 AS yes WHERE @id % 2 = 1\nGO\n"+
			"CREATE SECURITY POLICY only_odd ADD FILTER PREDICATE dbo.odd(id) ON dbo.notes")
	equal(t, screened("notes"), true)
}
