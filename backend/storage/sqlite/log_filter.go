package sqlite

import (
	"fmt"
	"math"
	"strings"

	"drawbridge/backend/storage/audit"
)

// condition is a WHERE clause that is being built.
type condition struct {
	sql  string
	args []any
}

func (c *condition) and(sql string, args ...any) {
	c.sql += " AND " + sql
	c.args = append(c.args, args...)
}

// andEqual adds nothing for an empty value.
func (c *condition) andEqual(column, value string) {
	if value != "" {
		c.and(column+" = ?", value)
	}
}

// sqlList renders values as the right side of IN.
func sqlList(values []string) (sql string, args []any) {
	for _, value := range values {
		args = append(args, value)
	}
	return "(" + strings.TrimSuffix(strings.Repeat("?,", len(values)), ",") + ")", args
}

const (
	// isProvisional is written as in the index "provisional", so that SQLite uses that.
	isProvisional = "outcome IN ('waiting', 'intent')"
	// follower is the ID of the next record of the same call, or NULL.
	follower = "(SELECT min(next.id) FROM records next WHERE next.follows = records.id AND next.follows != 0)"
	// isLatest holds unless a later record has taken over from a provisional one.
	isLatest = "(NOT " + isProvisional + " OR " + follower + " IS NULL)"
)

// bounds are the SQL for the least and greatest time and ID that a row stands for.
type bounds struct{ earliest, latest, firstID, lastID string }

var (
	recordBounds  = bounds{"time", "time", "id", "id"}
	summaryBounds = bounds{
		"earliest", "latest", fmt.Sprintf("block * %d + 1", blockSize), fmt.Sprintf("(block + 1) * %d", blockSize),
	}
)

// summariesMatching holds for each summary row that may stand for a matching record.
func summariesMatching(f *audit.Filter) condition { return matching(f, summaryBounds) }

// recordsMatching holds for the matching records in a range.
func recordsMatching(f *audit.Filter, ids idRange) condition {
	c := matching(f, recordBounds)
	c.andEqual("client", f.Client)
	c.andEqual("identity", f.Identity)
	if f.Text != "" {
		pattern := "%" + likeEscaper.Replace(f.Text) + "%"
		const search = `(sql LIKE ? ESCAPE '\' OR objects LIKE ? ESCAPE '\' OR detail LIKE ? ESCAPE '\')`
		c.and(search, pattern, pattern, pattern)
	}
	if len(f.Outcomes) > 0 {
		c.and(isLatest)
	}
	c.and("id > ? AND id <= ?", ids.after, ids.through)
	return c
}

var likeEscaper = strings.NewReplacer(`\`, `\\`, "%", `\%`, "_", `\_`)

// matching is the part of a filter that summaries can answer too.
func matching(f *audit.Filter, b bounds) condition {
	c := condition{sql: "true"}
	if f.Connection != "" {
		inScope := scopeCondition(f.History.Scope(f.Connection), b)
		c.and(inScope.sql, inScope.args...)
	} else if f.System {
		c.and("connection = ''")
	}
	c.andEqual("tool", f.Tool)
	if !f.Since.IsZero() {
		c.and(b.latest+" >= ?", f.Since.UnixMicro())
	}
	if !f.Until.IsZero() {
		c.and(b.earliest+" < ?", f.Until.UnixMicro())
	}
	if len(f.Outcomes) > 0 {
		list, outcomes := sqlList(f.Outcomes)
		c.and("outcome IN "+list, outcomes...)
	}
	return c
}

func scopeCondition(scope audit.Scope, b bounds) condition {
	var periods []string
	var args []any
	for _, p := range scope.Periods {
		// The unary plus keeps SQLite from choosing these ranges over the narrow one that the query has.
		periods = append(periods, "connection = ? AND +"+b.lastID+" > ? AND +"+b.firstID+" <= ?")
		args = append(args, p.Name, p.After, p.Through)
	}
	c := condition{"(" + strings.Join(periods, " OR ") + ")", args}
	list, known := sqlList(scope.KnownIDs)
	c.and("connection_id NOT IN "+list, known...)
	if scope.ID == "" {
		return c
	}
	return condition{"(connection_id = ? OR " + c.sql + ")", append([]any{scope.ID}, c.args...)}
}

// idRange is the IDs above after, up to and including through.
type idRange struct{ after, through int64 }

// longestRange keeps each query short, so that a search notices soon that it was cancelled.
const longestRange = 32 * blockSize

// allowedIDs is the range that a filter's Before and After leave.
func allowedIDs(f *audit.Filter) idRange {
	if f.Before > 0 {
		return idRange{f.After, f.Before - 1}
	}
	return idRange{f.After, math.MaxInt64}
}

// rangesOf joins adjacent blocks into ranges, and trims those to the filter's IDs.
func rangesOf(f *audit.Filter, blocks []int64) []idRange {
	allowed := allowedIDs(f)
	var ranges []idRange
	for _, block := range blocks {
		next := idRange{max(block*blockSize, allowed.after), min((block+1)*blockSize, allowed.through)}
		last := len(ranges) - 1
		if last >= 0 && ranges[last].through == next.after && next.through-ranges[last].after <= longestRange {
			ranges[last].through = next.through
		} else if next.after < next.through {
			ranges = append(ranges, next)
		}
	}
	return ranges
}
