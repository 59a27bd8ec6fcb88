package mysql

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"drawbridge/backend/engine/mysql/grammar"
	"drawbridge/backend/engine/sqltext"
)

// When the clocks go back, two instants share each local time, and a TIMESTAMP's text no longer says which it is.
// The literal of such a value holds its Unix time, behind instantMark. As plain SQL it would pass through local time
// too, so it is rewritten wherever it is compared or stored. The session keeps its zone, which triggers, generated
// columns and the client's expressions depend on.
const instantMark = "/*instant*/FROM_UNIXTIME("

// timestampLiteral is Literal for a TIMESTAMP.
func timestampLiteral(value, plain string) string {
	unix := "UNIX_TIMESTAMP" + value
	local := func(shift string) string { return "FROM_UNIXTIME(" + unix + shift + ")" }
	// setBack is how many seconds the clocks go back within a day of the value.
	setBack := "(172800 - TIMESTAMPDIFF(SECOND, " + local(" - 86400") + ", " + local(" + 86400") + "))"
	// FROM_UNIXTIME warns outside the type's range, which ends at 2^31 or 2^32, and a warning fails a write.
	inRange := unix + " > 86400 AND " + unix + " % 2147483648 < 2147397247"
	hasTwin := local("") + " IN (" + local(" - "+setBack) + ", " + local(" + "+setBack) + ")"
	instant := "CONCAT('" + instantMark + "', CAST(" + unix + " AS DECIMAL(16, 6)), ')')"
	return "IF(" + inRange + " AND " + setBack + " > 0 AND " + hasTwin + ", " + instant + ", " + plain + ")"
}

func isInstant(literal string) bool { return strings.HasPrefix(literal, instantMark) }

// instantsIn is KeyIn for rows that each hold an instant. Its first conditions are there for the index.
func instantsIn(columns []string, rows [][]string) string {
	var conditions []string
	exactColumns, exactRows := slices.Clone(columns), make([][]string, len(rows))
	for i, column := range columns {
		var values []string
		for _, row := range rows {
			values = append(values, row[i])
		}
		if !slices.ContainsFunc(values, isInstant) {
			conditions = append(conditions, column+" IN ("+strings.Join(values, ", ")+")")
		} else {
			for n, value := range values {
				if values[n] = "UNIX_TIMESTAMP(" + value + ")"; isInstant(value) {
					values[n] = value[len(instantMark) : len(value)-1]
				}
			}
			all := strings.Join(values, ", ") + ", " + values[0] // LEAST takes at least two
			from := "FROM_UNIXTIME(LEAST(" + all + ")) - INTERVAL 1 DAY"
			to := "FROM_UNIXTIME(GREATEST(" + all + ")) + INTERVAL 1 DAY"
			conditions = append(conditions, column+" BETWEEN "+from+" AND "+to)
			exactColumns[i] = "UNIX_TIMESTAMP(" + column + ")"
		}
		for n, value := range values {
			exactRows[n] = append(exactRows[n], value)
		}
	}
	return strings.Join(append(conditions, tuplesIn(exactColumns, exactRows)), " AND ")
}

// storeInstants rewrites the instants that a statement stores. MySQL takes a time with an offset. MariaDB has no such
// literal, but copies a TIMESTAMP variable exactly. There the statement must go in a block, after a prelude that
// fills the variables under UTC.
func storeInstants(s *server, sql string) (rewritten, prelude string, err error) {
	if !strings.Contains(sql, instantMark) || isDDL(sql) {
		return sql, "", nil
	}
	tokens, err := grammar.Syntax.Scan(sql, statementLimits)
	if err != nil {
		return "", "", err
	}
	var edits []sqltext.Edit
	var variables, times []string
	for i, number := range tokens {
		var seconds, micros int64
		isCall := tokens.At(i-3).IsAny("=", ",", "(") && tokens.At(i-2).Is("from_unixtime") &&
			tokens.At(i-1).Is("(") && tokens.At(i+1).Is(")")
		if !isCall || !strings.HasSuffix(sql[:number.Start], instantMark) {
			continue
		} else if _, err := fmt.Sscanf(number.Text, "%d.%6d", &seconds, &micros); err != nil {
			continue
		}
		utc := time.Unix(seconds, micros*1000).UTC().Format("2006-01-02 15:04:05.000000")
		with := quoteString(utc + "+00:00")
		if s.mariaDB {
			with = fmt.Sprint("drawbridge_instant_", len(edits))
			variables, times = append(variables, with), append(times, quoteString(utc))
		}
		// A client can write the mark too, so only whole tokens are replaced.
		call := sqltext.Span{Start: tokens[i-2].Start, End: tokens[i+1].End}
		edits = append(edits, sqltext.Edit{Span: call, With: with + " "})
	}
	if variables != nil {
		prelude = fmt.Sprintf("DECLARE %[1]s TIMESTAMP(6);"+
			" SET STATEMENT time_zone = '+00:00' FOR SELECT %[2]s INTO %[1]s; ",
			strings.Join(variables, ", "), strings.Join(times, ", "))
	}
	return sqltext.Splice(sql, sqltext.Whole(sql), edits), prelude, nil
}
