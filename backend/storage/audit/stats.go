package audit

import (
	"cmp"
	"slices"
	"time"

	"drawbridge/backend/fault"
)

// Count is a number of calls and changes, by outcome.
type Count struct {
	Records  int64            `json:"records"`
	Outcomes map[string]int64 `json:"outcomes"`
}

func newCount() Count { return Count{Outcomes: map[string]int64{}} }

func (c *Count) add(t Tally) {
	c.Records += t.Records
	c.Outcomes[t.Outcome] += t.Records
}

// Tally is a number of records that agree in connection, tool and outcome. A store counts in tallies.
type Tally struct {
	Connection, Tool, Outcome string
	Records                   int64
	Latest                    time.Time
}

// ApprovalTool is the tool of the record of a person's decision.
const ApprovalTool = "approval"

// repeatsACall holds for decisions, whose calls have records of their own, unless the filter asks for decisions. A
// client's call to an unknown tool of that name is no decision.
func (t Tally) repeatsACall(f *Filter) bool {
	return f.Tool == "" && t.Tool == ApprovalTool && t.Outcome != string(fault.Invalid)
}

// Group counts the records of one connection or tool.
type Group struct {
	Name string `json:"name"`
	Count
	Latest time.Time `json:"latest"`
}

// Stats counts the records that pass a filter.
type Stats struct {
	Count
	Connections []Group `json:"connections"` // by name; the empty one is for records that concern no connection
	Tools       []Group `json:"tools"`       // by name
}

// NewStats counts nothing yet.
func NewStats() Stats { return Stats{Count: newCount(), Connections: []Group{}, Tools: []Group{}} }

// Add counts a tally that passed the filter.
func (s *Stats) Add(f *Filter, t Tally) {
	s.Tools = addToGroup(s.Tools, t.Tool, t)
	if !t.repeatsACall(f) {
		s.add(t)
		s.Connections = addToGroup(s.Connections, t.Connection, t)
	}
}

func addToGroup(groups []Group, name string, t Tally) []Group {
	i, found := slices.BinarySearchFunc(groups, name, func(g Group, name string) int {
		return cmp.Compare(g.Name, name)
	})
	if !found {
		groups = slices.Insert(groups, i, Group{Name: name, Count: newCount()})
	}
	groups[i].add(t)
	if t.Latest.After(groups[i].Latest) {
		groups[i].Latest = t.Latest
	}
	return groups
}

// Bucket counts the records of one stretch of time.
type Bucket struct {
	Start time.Time `json:"start"`
	Count
}

// Chart is a stretch of time cut into equal buckets.
type Chart struct {
	Buckets []Bucket
	Width   time.Duration
}

const maxBuckets = 1000

// NewChart makes an empty chart.
func NewChart(since, until time.Time, buckets int) (*Chart, error) {
	if buckets < 1 || buckets > maxBuckets {
		return nil, fault.New(fault.Invalid, "a chart has from 1 to %d buckets", maxBuckets)
	}
	start, count := since.UnixMicro(), int64(buckets)
	width := max((until.UnixMicro()-start+count-1)/count, 1)
	chart := &Chart{Width: time.Duration(width) * time.Microsecond}
	for i := range count {
		chart.Buckets = append(chart.Buckets, Bucket{time.UnixMicro(start + i*width).UTC(), newCount()})
	}
	return chart, nil
}

// Add counts a tally that passed the filter, and whose records all lie in one bucket.
func (c *Chart) Add(f *Filter, t Tally) {
	i := (t.Latest.UnixMicro() - c.Buckets[0].Start.UnixMicro()) / c.Width.Microseconds()
	if i >= 0 && i < int64(len(c.Buckets)) && !t.repeatsACall(f) {
		c.Buckets[i].add(t)
	}
}
