package console

import (
	"cmp"
	"context"
	"errors"
	"math/rand/v2"
	"os"
	"time"

	"drawbridge/backend/admin"
	"drawbridge/backend/fault"
	"drawbridge/backend/policy"
	"drawbridge/backend/storage"
	"drawbridge/backend/storage/audit"
)

// sampleData is a throwaway set of stores, so that the pages show fictitious rows through their ordinary code.
type sampleData struct {
	dir   string
	admin *admin.Admin
}

// PrepareSample makes the sample data, which all users share until the console closes.
func (c *Console) PrepareSample() error {
	_, err := c.openSample()
	return err
}

func (c *Console) openSample() (stores *admin.Admin, err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if err := c.ctx.Err(); err != nil {
		return nil, err
	}
	if c.sample == nil {
		if c.sample, err = newSampleData(c.ctx); err != nil {
			return nil, err
		}
	}
	return c.sample.admin, nil
}

func newSampleData(ctx context.Context) (*sampleData, error) {
	dir, err := os.MkdirTemp("", "drawbridge-sample-")
	if err != nil {
		return nil, err
	}
	s := &sampleData{dir: dir}
	if s.admin, err = admin.Open(storage.In(dir), admin.Options{Client: "window"}); err != nil {
		return nil, errors.Join(err, os.RemoveAll(dir))
	}
	if err := cmp.Or(s.addRecords(ctx), s.addConnections(ctx), s.addTokens(ctx)); err != nil {
		return nil, errors.Join(err, s.close())
	}
	return s, nil
}

func (s *sampleData) close() error {
	if s == nil {
		return nil
	}
	return errors.Join(s.admin.Close(), os.RemoveAll(s.dir))
}

func sampleConnections() []storage.Connection {
	return []storage.Connection{
		{Name: "shop", Colour: "red", Tag: "production", Description: "Orders, customers and stock of a tea merchant"},
		{Name: "shop-staging", Colour: "orange", Tag: "staging", Description: "Last night's copy of the shop"},
		{Name: "warehouse", Colour: "blue", Description: "Sales figures for reports"},
	}
}

func (s *sampleData) addConnections(ctx context.Context) error {
	for _, sample := range sampleConnections() {
		c, err := s.admin.AddDemo(ctx)
		if err != nil {
			return err
		}
		c.Name, c.Colour, c.Tag, c.Description = sample.Name, sample.Colour, sample.Tag, sample.Description
		if _, err := s.admin.UpdateConnection(ctx, *c, admin.Passwords{}); err != nil {
			return err
		}
		_, err = s.admin.ChangeRules(ctx, admin.RuleChanges{Seen: true, Rules: []policy.Rule{{
			Connection: c.Name, Role: "finance", Effect: policy.Allow, Kind: policy.Table,
			Schema: "main", Name: "order*", Actions: policy.Select | policy.Update, Label: "Month-end corrections",
		}}})
		if err != nil {
			return err
		}
	}
	return nil
}

func (s *sampleData) addTokens(ctx context.Context) error {
	finance := storage.Token{Name: "finance-team", Roles: policy.Roles{"finance"}, Expires: time.Now().AddDate(0, 3, 0)}
	_, first := s.admin.AddToken(ctx, finance)
	_, second := s.admin.AddToken(ctx, storage.Token{Name: "support-desk"})
	return cmp.Or(first, second)
}

func sampleCalls() []audit.Record {
	reaches := func(table string, action policy.Action, allowed bool, rule string) []audit.Object {
		object := policy.Object{Kind: policy.Table, Schema: "main", Name: table}
		return []audit.Object{{Object: object, Action: action, Allowed: allowed, Rule: rule}}
	}
	read := func(tool, table, sql string, rows int64) audit.Record {
		objects := reaches(table, policy.Select, true, "allow table main.* select")
		return audit.Record{Tool: tool, SQL: sql, Rows: rows, Outcome: audit.OK, Objects: objects}
	}
	return []audit.Record{
		read("run-read-query", "orders", "SELECT status, count(*) FROM orders GROUP BY status", 4),
		read("run-read-query", "products", "SELECT name, in_stock FROM products WHERE in_stock < 10", 3),
		read("run-read-query", "customers", "SELECT country, count(*) FROM customers GROUP BY country", 9),
		read("run-read-query", "reviews", "SELECT product_id, avg(stars) FROM reviews GROUP BY product_id", 14),
		read("select-rows", "order_lines", "SELECT * FROM main.order_lines WHERE order_id = :id", 2),
		read("describe-table", "orders", "", 0),
		{Tool: "update-rows", SQL: "UPDATE main.orders SET status = 'shipped' WHERE id = 41",
			Rows: 1, Outcome: audit.OK,
			Objects: reaches("orders", policy.Update, true, "allow table main.orders update")},
		{Tool: "run-read-query", SQL: "SELECT job, monthly FROM salaries", Outcome: string(fault.Denied),
			Objects: reaches("salaries", policy.Select, false, "deny table main.salaries select")},
		{Tool: "run-read-query", SQL: "SELECT sum(total) FROM orders", Outcome: string(fault.Database),
			Detail: "no such column: total"},
	}
}

// addRecords makes up two days of calls, which come in bursts as conversations do.
func (s *sampleData) addRecords(ctx context.Context) error {
	chance := rand.New(rand.NewPCG(1, 2)) //nolint:gosec // the same fiction every time
	calls, connections, clients := sampleCalls(), sampleConnections(), []string{"claude-code", "cursor", "vscode"}
	for hour := 48; hour > 0; hour-- {
		start := time.Now().Add(-time.Duration(hour) * time.Hour)
		for minute := range chance.IntN(6) * chance.IntN(9) {
			record := calls[min(chance.IntN(len(calls)), chance.IntN(len(calls)+4))]
			record.Time = start.Add(time.Duration(minute*60+chance.IntN(60)) * time.Second)
			record.Connection = connections[max(0, chance.IntN(2*len(connections))-len(connections))].Name
			record.Client, record.Identity = clients[hour%len(clients)], "stdio"
			record.DurationMS = 0.4 + 3*chance.ExpFloat64()
			if err := s.admin.ImportRecord(ctx, &record); err != nil {
				return err
			}
		}
	}
	return nil
}
