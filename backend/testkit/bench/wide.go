package main

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"
	"time"
)

// part is one group of figures at scale, with the data that it needs.
type part struct {
	name, title string
	fill        func(*trial) // may be nil
	measure     func(*trial)
	// once says that the engine makes no difference.
	once bool
}

func parts() []part {
	return []part{
		{name: "views", title: "Nested views", fill: (*trial).fillViews, measure: (*trial).views},
		{name: "results", title: "Huge results", fill: (*trial).fillResults, measure: (*trial).results},
		{name: "shields", title: "A million rows with shields", fill: (*trial).fillPeople, measure: (*trial).shields},
		{name: "writes", title: "10,000-row writes", measure: (*trial).writes},
		{name: "crowds", title: "Many clients", measure: (*trial).manyClients},
		{name: "catalogue", title: "10,000 tables", measure: (*trial).catalogue},
		{name: "rules", title: "5,000 rules", measure: (*trial).rules, once: true},
		{name: "audit", title: "A million audit records", measure: (*trial).audit, once: true},
		{name: "desktop", title: "The desktop build's --cli", measure: (*trial).desktopBuild, once: true},
	}
}

func partNames() string {
	return list(len(parts()), ", ", func(n int) string { return parts()[n-1].name })
}

// trial is a part on one engine.
type trial struct {
	*run
	*shop
	table *table
}

func (r *run) measureAtScale() {
	chosen := slices.DeleteFunc(parts(), func(p part) bool { return !r.only.MatchString(p.name) })
	progress("filling the databases")
	shops := make([]*shop, len(r.engines))
	var filling sync.WaitGroup
	for i, engine := range r.engines {
		filling.Go(func() {
			shops[i] = r.newShop(r.newDatabase(engine))
			for _, p := range chosen {
				if p.fill != nil {
					p.fill(&trial{run: r, shop: shops[i]})
				}
			}
		})
	}
	filling.Wait()
	for _, p := range chosen {
		progress("%s", p.name)
		figures := newTable(p.title)
		for i, s := range shops {
			if !p.once || i == len(shops)-1 {
				p.measure(&trial{r, s, figures})
			}
		}
		if len(figures.rows) > 0 {
			figures.print()
		}
	}
}

func (t *trial) note(row string, value float64) { t.table.set(row, t.name, figure(value)) }

// medianOf is the median of up to count calls. It stops early when they are slow.
func (t *trial) medianOf(count int, call func(n int) time.Duration) float64 {
	var times samples
	for n, started := 1, time.Now(); n <= t.size(count, 2) && (n <= 3 || time.Since(started) < time.Second); n++ {
		times.add(call(n))
	}
	return times.median()
}

func (t *trial) medianRead(c *client, newQuery func(n int) query) float64 {
	return t.medianOf(1000, func(n int) time.Duration {
		q := newQuery(n)
		answer := c.read(q)
		t.check(answer, q)
		return answer.took
	})
}

// medianStart is the median time from spawn to first answer, with the memory at that moment.
func (t *trial) medianStart(in *installation, q query) (took, memory float64) {
	took = t.medianOf(15, func(int) time.Duration {
		c, took := t.firstAnswer(in.server(), q)
		defer c.close()
		memory = peakMB(c.pid)
		return took
	})
	return took, memory
}

// timed runs a command whose output must hold a text in its first 64 KiB, and watches its memory.
func (in *installation) timed(wanted string, args ...string) (took time.Duration, memory float64) {
	cmd := in.command(args...)
	out, err := cmd.StdoutPipe()
	in.run.must(err)
	cmd.Stderr = cmd.Stdout
	started, ended := time.Now(), make(chan error)
	in.run.must(cmd.Start())
	var head strings.Builder
	go func() {
		_, _ = io.CopyN(&head, out, 64<<10) // Wait reports a failure
		_, _ = io.Copy(io.Discard, out)
		ended <- cmd.Wait()
	}()
	for {
		select {
		case <-time.After(5 * time.Millisecond):
			memory = max(memory, peakMB(cmd.Process.Pid))
		case err := <-ended:
			if err != nil || !strings.Contains(head.String(), wanted) {
				in.run.Fatalf("%s: wanted %q, and got %v\n%.800s", cmd, wanted, err, &head)
			}
			return time.Since(started), memory
		}
	}
}

func (t *trial) medianCommand(in *installation, wanted string, args ...string) float64 {
	return t.medianOf(5, func(int) time.Duration {
		took, _ := in.timed(wanted, args...)
		return took
	})
}

func single(sql, column string, value any) query {
	return query{sql, []string{column}, [][]string{{fmt.Sprint(value)}}}
}
