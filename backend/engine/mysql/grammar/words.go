package grammar

import (
	"strings"
	"sync"

	"drawbridge/backend/engine/sqltext"
)

// NameSet makes a test for membership of a list of lower-case names.
func NameSet(names string) func(name string) bool {
	set := lazySet(names)
	return func(name string) bool { return set()[lowerASCII(name)] }
}

func keywords(words string) func(*token) bool {
	set := lazySet(words)
	return func(t *token) bool { return t.Class == sqltext.Word && set()[t.key] }
}

func lazySet(names string) func() map[string]bool {
	return sync.OnceValue(func() map[string]bool {
		set := map[string]bool{}
		for name := range strings.FieldsSeq(names) {
			set[name] = true
		}
		return set
	})
}

func (t *token) startsQuery() bool { return t.IsAny("select", "with", "values", "table") }

func (t *token) startsWrite() bool { return t.IsAny("insert", "replace", "update", "delete") }

func (t *token) startsData() bool { return t.startsQuery() || t.Is("(") || t.startsWrite() }

// SyntaxWords can stand before a parenthesis, and are no function's name on any server.
const SyntaxWords = `all and as between binary by case distinct distinctrow div else except exists from group having
	high_priority in intersect interval join leading like limit mod not on or regexp rlike select sql_big_result
	sql_calc_found_rows sql_small_result straight_join then trailing both union using values when where xor`

var (
	isSyntaxWord = keywords(SyntaxWords)

	followsTable = keywords(`
		as cross except fetch for force from group having ignore inner intersect into join left limit lock natural
		offset on order partition procedure qualify returning right select set straight_join table tablesample union
		update use using values where with delete`)

	isStatementWord = keywords(`
		alter backup begin binlog cache call change check checksum clone commit create deallocate declare do drop
		execute flush get grant handler import install kill load lock optimize prepare purge release rename repair
		reset resignal restart revoke rollback savepoint set shutdown signal start stop truncate uninstall unlock use
		xa`)

	// isReservedByGrammarOnly holds words that marino reserves, but that can name a column on a server.
	isReservedByGrammarOnly = keywords(`
		adddate array cube cume_dist current_role database dense_rank external first_value generated get get_format
		groups ilike lag last_value lateral lead nth_value ntile of option percent_rank qualify rank row schema stored
		subdate system tidb_current_tso until virtual weight_string window`)

	isTimeUnit = keywords(`
		microsecond second minute hour day week month quarter year second_microsecond minute_microsecond minute_second
		hour_microsecond hour_second hour_minute day_microsecond day_second day_minute day_hour year_month`)
)
