package postgres

import (
	"slices"
	"strings"

	"drawbridge/backend/engine"
	"drawbridge/backend/engine/postgres/grammar"
	"drawbridge/backend/engine/postgres/oid"
	"drawbridge/backend/engine/sqltext"
)

// The allowlist takes the server's immutable functions, which by definition compute from their arguments
// alone, and these others, which also read the clock, chance, or settings such as the time zone.
const (
	computingBuiltins = "age anytextcat array_sample array_shuffle array_to_json array_to_string " +
		"clock_timestamp concat concat_ws convert convert_from convert_to current_database current_schema " +
		"current_schemas current_user date date_add date_part date_subtract date_trunc enum_first enum_last " +
		"enum_range extract format gen_random_uuid generate_series get_current_ts_config getdatabaseencoding " +
		"getpgusername in_range length make_timestamptz money now numeric overlaps phraseto_tsquery plainto_tsquery " +
		"quote_literal quote_nullable random random_normal row_to_json session_user statement_timestamp system_user " +
		"textanycat time timeofday timestamp timestamptz timetz timezone to_char to_date to_json to_jsonb to_number " +
		"to_timestamp to_tsquery to_tsvector transaction_timestamp ts_debug ts_headline ts_lexize ts_parse " +
		"ts_token_type uuidv4 uuidv7 version websearch_to_tsquery xml xml_is_well_formed bernoulli system " +
		"pg_client_encoding pg_column_size pg_size_bytes pg_size_pretty pg_trigger_depth pg_collation_for " +
		"pg_backend_pid pg_lsn pg_wal_lsn_diff"
	computingPrefixes = "json_ jsonb_ date_ timestamp_ timestamptz_ interval_ ts_match_"

	triggerBuiltins = "nextval currval lastval setval current_setting set_config pg_notify txid_current " +
		"pg_current_xact_id current_query inet_client_addr inet_client_port pg_get_serial_sequence"

	// catalogueReaders are marked immutable, but are not, or touch files.
	catalogueReaders = "satisfies_hash_partition acldefault makeaclitem xslt_process st_estimatedextent " +
		"st_findextent _st_findextent set_limit"

	// computingExtensions have nothing but such functions. PostGIS has others, whose names do not start with st_.
	computingExtensions = "citext pg_trgm pgcrypto unaccent hstore ltree uuid-ossp vector fuzzystrmatch cube " +
		"earthdistance intarray seg btree_gin btree_gist tsm_system_rows tsm_system_time"

	// lookupTypes turn an object's name into its number and back, which tells whether it exists.
	lookupTypes = "regclass regtype regproc regprocedure regoper regoperator regrole regnamespace regcollation aclitem"
)

// olderBuiltins are what older servers call for syntax that the parser reads as the newest would.
var olderBuiltins = map[string]struct {
	name  string
	until int
}{"extract": {"date_part", 14}, "similar_to_escape": {"similar_escape", 13}}

// verdict is NotBuiltin for a routine that needs a rule.
func (h *routineHead) verdict() engine.Builtin {
	pure := h.Volatility == "i" && !slices.ContainsFunc(h.Parameters, oid.OID.IsLookup) &&
		!slices.ContainsFunc(h.Results, oid.OID.IsLookup)
	switch {
	case h.Constructor:
		return engine.AllowedBuiltin
	case !h.OID.IsBuiltin() && h.Extension == "":
		return engine.NotBuiltin
	case sqltext.InList(catalogueReaders, h.Name):
		return engine.ForbiddenBuiltin
	case !h.OID.IsBuiltin():
		if pure && h.Compiled || sqltext.InList(computingExtensions, h.Extension) ||
			h.Extension == "postgis" && (pure || strings.HasPrefix(h.Name, "st_")) {
			return engine.AllowedBuiltin
		}
		return engine.NotBuiltin
	case h.Schema != grammar.SystemSchema:
		return engine.ForbiddenBuiltin
	case pure && !strings.HasPrefix(h.Name, "pg_"), sqltext.InList(computingBuiltins, h.Name):
		return engine.AllowedBuiltin
	case sqltext.InList(triggerBuiltins, h.Name):
		return engine.TriggerBuiltin
	}
	for prefix := range strings.SplitSeq(computingPrefixes, " ") {
		if strings.HasPrefix(h.Name, prefix) && !slices.ContainsFunc(h.Parameters, oid.OID.IsLookup) {
			return engine.AllowedBuiltin
		}
	}
	return engine.ForbiddenBuiltin
}

// stricter combines the verdicts on two overloads.
func stricter(a, b engine.Builtin) engine.Builtin {
	if a == engine.NotBuiltin || b == engine.NotBuiltin {
		return max(a, b)
	}
	return min(a, b)
}
