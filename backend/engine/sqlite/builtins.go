package sqlite

import (
	"strings"
	"sync"

	"drawbridge/backend/engine"
)

// allowed are the functions that compute only from their arguments, the clock or chance.
const allowed = `
abs char coalesce concat concat_ws format glob hex if ifnull iif instr length like likelihood likely lower ltrim
max min nullif octet_length printf quote random randomblob replace round rtrim sign soundex substr substring
trim typeof unhex unicode unistr unistr_quote unlikely upper zeroblob subtype sqlite_version sqlite_source_id

avg count group_concat string_agg sum total median percentile percentile_cont percentile_disc
row_number rank dense_rank percent_rank cume_dist ntile lag lead first_value last_value nth_value

date time datetime julianday unixepoch strftime timediff current_date current_time current_timestamp

acos acosh asin asinh atan atan2 atanh ceil ceiling cos cosh degrees exp floor ln log log10 log2 mod pi pow
power radians sin sinh sqrt tan tanh trunc

-> ->> json json_array json_array_insert json_array_length json_error_position json_extract json_group_array
json_group_object json_insert json_object json_patch json_pretty json_quote json_remove json_replace json_set
json_type json_valid jsonb jsonb_array jsonb_array_insert jsonb_extract jsonb_group_array jsonb_group_object
jsonb_insert jsonb_object jsonb_patch jsonb_remove jsonb_replace jsonb_set

base64 decimal decimal_add decimal_cmp decimal_exp decimal_mul decimal_pow2 decimal_sub decimal_sum ieee754
ieee754_exponent ieee754_from_blob ieee754_from_int ieee754_inc ieee754_mantissa ieee754_to_blob ieee754_to_int

regexp regexpi regexp_like regexp_count regexp_instr regexp_substr regexp_replace
match bm25 highlight snippet fts5_get_locale fts5_locale fts5_insttoken fts5_source_id

geopoly_area geopoly_bbox geopoly_blob geopoly_ccw geopoly_contains_point geopoly_group_bbox geopoly_json
geopoly_overlap geopoly_regular geopoly_svg geopoly_within geopoly_xform`

// forTriggers tell of the connection's earlier writes, which may have been another client's.
const forTriggers = `changes total_changes last_insert_rowid`

const forbidden = `
load_extension sqlite_log sqlite_offset sqlite_compileoption_get sqlite_compileoption_used fts3_tokenizer fts5
geopoly_debug rtreecheck rtreenode rtreedepth readfile writefile edit ` + hashFunction + " " + literalFunction

var verdicts = sync.OnceValue(func() map[string]engine.Builtin {
	all := make(map[string]engine.Builtin, 256)
	for verdict, names := range map[engine.Builtin]string{
		engine.AllowedBuiltin: allowed, engine.TriggerBuiltin: forTriggers, engine.ForbiddenBuiltin: forbidden,
	} {
		for name := range strings.FieldsSeq(names) {
			all[name] = verdict
		}
	}
	return all
})

func verdict(function string) engine.Builtin { return verdicts()[fold(function)] }
