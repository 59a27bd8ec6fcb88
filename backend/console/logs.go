package console

import (
	"time"

	"drawbridge/backend/policy"
	"drawbridge/backend/storage/audit"
)

const (
	logPageSize  = 200
	chartBuckets = 48
	// longestShown keeps one huge statement from stalling a page of records. The export has all of it.
	longestShown = 20_000
)

// LogQuery is the Logs page's tab and filters.
type LogQuery struct {
	Connection string `json:"connection"` // empty for the System tab
	Outcome    string `json:"outcome"`
	Tool       string `json:"tool"`
	Text       string `json:"text"`
	Hours      int    `json:"hours"` // how far back; zero for all time
}

func (q LogQuery) filter() audit.Filter {
	filter := audit.Filter{Connection: q.Connection, System: q.Connection == "", Tool: q.Tool, Text: q.Text}
	if q.Outcome != "" {
		filter.Outcomes = []string{q.Outcome}
	}
	if q.Hours > 0 {
		filter.Since = time.Now().Add(-time.Duration(q.Hours) * time.Hour)
	}
	return filter
}

// LogRecord is an audit record for the page.
type LogRecord struct {
	ID         int64     `json:"id"`
	Time       time.Time `json:"time" ts_type:"string"`
	Client     string    `json:"client"`
	Identity   string    `json:"identity"`
	Role       string    `json:"role"`
	Connection string    `json:"connection"`
	Tool       string    `json:"tool"`
	SQL        string    `json:"sql"`
	Objects    []Reached `json:"objects"`
	Outcome    string    `json:"outcome"`
	Rows       int64     `json:"rows"`
	Duration   float64   `json:"duration"` // in milliseconds
	Detail     string    `json:"detail"`
	Undo       int64     `json:"undo"`
	// Follows is the earlier record of the same call, and Followed says that there is a later one.
	Follows  int64 `json:"follows"`
	Followed bool  `json:"followed"`
}

// Reached is something that a statement reaches, with the rule that decides.
type Reached struct {
	Target  Target   `json:"target"`
	Actions []string `json:"actions"`
	Allowed bool     `json:"allowed"`
	Rule    string   `json:"rule"`
	Via     string   `json:"via"`
	Problem string   `json:"problem"`
	Shields []string `json:"shields,omitempty"`
}

func targetOf(o policy.Object) Target { return Target{Type: o.Kind, Schema: o.Schema, Name: o.Name} }

func reachedOf(o audit.Object) Reached {
	return Reached{
		Target: targetOf(o.Object), Actions: o.Action.Names(), Allowed: o.Allowed,
		Rule: o.Rule, Via: o.Via, Problem: o.Problem,
	}
}

func shortened(text string) string {
	if len(text) > longestShown {
		return text[:longestShown] + "…"
	}
	return text
}

func logRecordOf(r audit.Record) LogRecord {
	return LogRecord{
		ID: r.ID, Time: r.Time, Client: r.Client, Identity: r.Identity, Role: r.Role, Connection: r.Connection,
		Tool: r.Tool, SQL: shortened(r.SQL), Objects: each(r.Objects, reachedOf), Outcome: r.Outcome,
		Rows: r.Rows, Duration: r.DurationMS, Detail: shortened(r.Detail), Undo: r.Undo,
		Follows: r.Follows, Followed: r.FollowedBy != 0,
	}
}

// LogPage is a run of records, newest first.
type LogPage struct {
	Records []LogRecord `json:"records"`
	More    bool        `json:"more"` // older ones match too
	Head    int64       `json:"head"` // the newest record that was looked at
}

// LogRecords lists the matching records between two IDs, either of which may be zero.
func (a *API) LogRecords(query LogQuery, before, after int64) (LogPage, error) {
	stores, err := a.shown()
	if err != nil {
		return LogPage{}, err
	}
	head, err := stores.LogHead(a.user.Context())
	if err != nil {
		return LogPage{}, err
	}
	filter := query.filter()
	filter.Before, filter.After = before, after
	if before == 0 {
		filter.Before = head.ID + 1
	}
	records, err := stores.Records(a.user.SearchContext("logSearch"), filter, logPageSize+1)
	page := each(records[:min(len(records), logPageSize)], logRecordOf)
	return LogPage{Records: page, More: len(records) > logPageSize, Head: head.ID}, err
}

// LogBucket is one bar of the chart.
type LogBucket struct {
	Start    time.Time        `json:"start" ts_type:"string"`
	Outcomes map[string]int64 `json:"outcomes"`
}

// LogChart counts the matching records over time.
func (a *API) LogChart(query LogQuery) ([]LogBucket, error) {
	stores, err := a.shown()
	if err != nil {
		return nil, err
	}
	buckets, err := stores.LogChart(a.user.SearchContext("logChart"), query.filter(), chartBuckets)
	return each(buckets, func(b audit.Bucket) LogBucket {
		return LogBucket{Start: b.Start, Outcomes: b.Outcomes}
	}), err
}

// LogTools lists the tools that a tab's records name.
func (a *API) LogTools(connection string) ([]string, error) {
	stores, err := a.shown()
	if err != nil {
		return nil, err
	}
	stats, err := stores.LogStats(a.user.Context(), LogQuery{Connection: connection}.filter())
	return each(stats.Tools, func(tool audit.Group) string { return tool.Name }), err
}

// DeletedConnections lists the connections that only the log remembers.
func (a *API) DeletedConnections() ([]string, error) {
	stores, err := a.shown()
	if err != nil {
		return nil, err
	}
	names, err := stores.DeletedConnections(a.user.Context())
	return listed(names), err
}

// ExportLog writes the matching records to a file as CSV, and returns their number.
func (a *API) ExportLog(query LogQuery, path string) (int64, error) {
	stores, err := a.writable()
	if err != nil {
		return 0, err
	}
	return stores.SaveLog(a.user.Context(), path, audit.CSV, query.filter())
}

// ChainVerdict is an intact chain. A broken one is an error that says where.
type ChainVerdict struct {
	Records int64  `json:"records"`
	Head    string `json:"head"`
}

// VerifyLog checks every record's hash.
func (a *API) VerifyLog() (ChainVerdict, error) {
	stores, err := a.shown()
	if err != nil {
		return ChainVerdict{}, err
	}
	verdict, err := stores.VerifyLog(a.user.Context(), audit.Head{})
	return ChainVerdict{Records: verdict.Records, Head: verdict.Head.String()}, err
}
