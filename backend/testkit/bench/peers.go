package main

import (
	"context"
	"fmt"
	"math"
	"os/exec"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
)

// The most that Drawbridge's tool lists may cost.
const (
	leanTokens = 280
	allTokens  = 4000
)

// line is one kind of read. Each server answers it in rounds of block calls.
type line struct {
	name   string
	query  func(n int) query
	block  int
	before func() // runs before each call, and is not timed; may be nil
}

// comparison is the three servers on one engine. Drawbridge is the last.
type comparison struct {
	*run
	shop    *shop
	servers []server
	table   *table
	serial  int // of queries
}

func (r *run) comparePeers() {
	if r.peers == "" {
		r.Fatal("-peers is missing; `make bench` installs them")
	}
	fmt.Print("Node ", r.output(exec.Command("node", "--version")))
	for _, engine := range r.engines {
		progress("%s", engine)
		s := r.newShop(r.newDatabase(engine))
		ours := r.install(s.database)
		c := &comparison{run: r, shop: s, table: newTable(engine + " " + s.version(r))}
		c.servers = []server{r.dbhub(s.database), r.toolbox(s.database), ours.server()}
		c.startUp()
		c.warmReads()
		if engine != sqlite {
			c.farReads()
		}
		lean := ours.serve("--tools", "lean")
		c.table.set("Tokens for the lean tool list", "Drawbridge", figure(c.within(leanTokens, lean.toolList())))
		lean.close()
		c.table.print()
	}
}

func (c *comparison) next(newQuery func(n int) query) query {
	c.serial++
	return newQuery(c.serial)
}

// report sets a row, where less is better.
func (c *comparison) report(row string, value func(server int) float64) {
	best := math.Inf(1)
	for i, s := range c.servers {
		figured := value(i)
		c.table.set(row, s.name, figure(figured))
		if i < len(c.servers)-1 {
			best = min(best, figured)
		} else {
			c.table.set(row, "Ratio", fmt.Sprintf("%.2f×", best/figured))
		}
	}
}

// inTurn visits the servers, starting with another in each round.
func (c *comparison) inTurn(round int, visit func(i int, s server)) {
	for step := range c.servers {
		i := (round + step) % len(c.servers)
		visit(i, c.servers[i])
	}
}

func (c *comparison) startUp() {
	times, memory := make([]samples, len(c.servers)), make([]samples, len(c.servers))
	for round := range c.size(16, 2) {
		q := c.next(c.shop.byKey)
		c.inTurn(round, func(i int, s server) {
			session, took := c.firstAnswer(s, q)
			if round > 0 { // the first brings the programs into the page cache
				times[i].add(took)
				memory[i] = append(memory[i], peakMB(session.pid))
			}
			session.close()
		})
	}
	c.report("Spawn to first answer, ms", func(i int) float64 { return times[i].median() })
	c.report("Memory at first answer, MB", func(i int) float64 { return memory[i].median() })
}

func (c *comparison) warmReads() {
	sessions := make([]*client, len(c.servers))
	for i, s := range c.servers {
		sessions[i], _ = c.firstAnswer(s, c.next(c.shop.byKey))
		defer sessions[i].close()
	}
	lines := []line{
		{"One row by key", c.shop.byKey, 100, nil}, {"CTE and join through a view", c.shop.throughView, 100, nil},
		{"100 rows", c.shop.page(100), 50, nil}, {"1000 rows", c.shop.page(1000), 15, nil},
	}
	if c.shop.name == postgres {
		lines = append(lines, line{"One row after an outside commit", c.shop.byKey, 50, c.committer()})
	}
	for _, l := range lines {
		c.rounds(sessions, l, c.size(15, 1)) // for Node's compiler, and for every cache
		times, cpu := c.rounds(sessions, l, c.size(30, 2))
		c.report(l.name+", ms", func(i int) float64 { return times[i].median() })
		c.report(l.name+", p99", func(i int) float64 { return times[i].quantile(0.99) })
		c.report(l.name+", CPU", func(i int) float64 { return ms(cpu[i]) / float64(len(times[i])) })
	}
	c.report("Peak memory, MB", func(i int) float64 { return peakMB(sessions[i].pid) })
	c.report("Private memory at the end, MB", func(i int) float64 { return privateMB(sessions[i].pid) })
	c.tokenCounts(sessions)
}

func (c *comparison) tokenCounts(sessions []*client) {
	page := c.shop.page(100)(1)
	c.report("Tokens for 100 rows", func(i int) float64 {
		return c.tokens(c.text(c.servers[i].read(sessions[i], page)))
	})
	values := list(len(page.rows), "\n", func(n int) string { return strings.Join(page.rows[n-1], ",") })
	c.table.set("Tokens for the same rows as bare CSV", "Drawbridge", figure(c.tokens(values)))
	short := query{
		sql:     "SELECT id, customer_id, status, total FROM orders ORDER BY id LIMIT 100",
		columns: page.columns[:4],
		rows:    c.shop.orders[:100],
	}
	c.report("Tokens for 100 rows of four short columns", func(i int) float64 {
		answer := c.servers[i].read(sessions[i], short)
		c.check(answer, short)
		return c.tokens(c.text(answer))
	})
	for i, s := range c.servers[:2] {
		c.table.set("Tokens for the tool list", s.name, figure(c.tokens(sessions[i].toolList())))
	}
	c.table.set("Tokens for the tool list", "Drawbridge", figure(c.within(allTokens, sessions[2].toolList())))
}

// committer makes PostgreSQL look busy. While nothing commits, Drawbridge need not read its catalogue.
func (c *comparison) committer() func() {
	ctx := context.Background()
	config, err := pgconn.ParseConfig(c.shop.URL)
	c.must(err)
	config.Password = c.shop.Password
	conn, err := pgconn.ConnectConfig(ctx, config)
	c.must(err)
	return func() { c.must(conn.Exec(ctx, "SELECT txid_current()").Close()) }
}

// rounds gives every server the same statements. Replies are checked after a block, so that no call follows a pause.
func (c *comparison) rounds(sessions []*client, l line, count int) (times []samples, cpu []time.Duration) {
	times, cpu = make([]samples, len(sessions)), make([]time.Duration, len(sessions))
	for i, session := range sessions {
		cpu[i] = cpuTime(session.pid)
	}
	queries, answers := make([]query, l.block), make([]reply, l.block)
	for round := range count {
		for n := range queries {
			queries[n] = c.next(l.query)
		}
		c.inTurn(round, func(i int, s server) {
			for n, q := range queries {
				if l.before != nil {
					l.before()
				}
				answers[n] = s.read(sessions[i], q)
			}
			for n, answer := range answers {
				c.check(answer, queries[n])
				times[i].add(answer.took)
			}
		})
	}
	for i, session := range sessions {
		cpu[i] = cpuTime(session.pid) - cpu[i]
	}
	return times, cpu
}

// farReads counts round trips by the time that they take.
func (c *comparison) farReads() {
	far := c.distant(c.shop.database)
	c.servers = []server{c.dbhub(far), c.toolbox(far), c.install(far).server()}
	sessions, first := make([]*client, len(c.servers)), make([]time.Duration, len(c.servers))
	for i, s := range c.servers {
		sessions[i], first[i] = c.firstAnswer(s, c.next(c.shop.byKey))
		defer sessions[i].close()
	}
	c.report("20 ms away: spawn to first answer, ms", func(i int) float64 { return ms(first[i]) })
	for _, l := range []line{{"by key", c.shop.byKey, 5, nil}, {"through a view", c.shop.throughView, 5, nil}} {
		times, _ := c.rounds(sessions, l, c.size(4, 1))
		c.report("20 ms away: round trips, "+l.name, func(i int) float64 {
			return math.Floor(times[i].median() / ms(addedLatency))
		})
	}
}

func (c *comparison) within(limit float64, list string) float64 {
	count := c.tokens(list)
	if count >= limit {
		c.Fatalf("a tool list has %.0f tokens, and must have under %.0f", count, limit)
	}
	return count
}
