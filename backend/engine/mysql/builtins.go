package mysql

import (
	"strings"

	"drawbridge/backend/engine"
	"drawbridge/backend/engine/mysql/grammar"
	"drawbridge/backend/policy"
)

// allowlist judges a name that the server has as a built-in function, or a variable.
func allowlist(name string) engine.Builtin {
	folded := policy.CaseASCII.Fold(name)
	switch {
	case computes(name), isConstructor(name), isHash(name), strings.HasPrefix(folded, "st_"),
		strings.HasPrefix(folded, "mbr"):
		return engine.AllowedBuiltin
	case usesSessionState(name):
		return engine.TriggerBuiltin
	}
	return engine.ForbiddenBuiltin
}

var (
	usesSessionState = grammar.NameSet(grammar.UserVariable +
		` nextval lastval setval last_insert_id row_count found_rows uuid_short`)

	// isConstructor holds names that MariaDB takes for a stored function's when the arguments do not fit.
	isConstructor = grammar.NameSet(`
		point linestring polygon multipoint multilinestring multipolygon geometrycollection geomcollection`)

	// isHash holds the functions that MySQL 9.6 moved into a loadable component.
	isHash = grammar.NameSet(`md5 sha sha1`)

	computes = grammar.NameSet(`
		any some any_value cast coalesce convert decode_oracle default greatest grouping if ifnull isnull least match
		name_const nullif nvl nvl2 row rownum value

		abs acos asin atan atan2 ceil ceiling conv cos cot crc32 crc32c degrees exp floor ln log log10 log2 pi pow
		power radians rand round sign sin sqrt tan trunc truncate bit_count to_number

		ascii bin bit_length char char_length character_length charset chr coercibility collation concat
		concat_operator_oracle concat_ws elt export_set extractvalue field find_in_set format format_bytes
		format_pico_time from_base64 hex insert instr lcase left length lengthb locate lower lpad lpad_oracle ltrim
		ltrim_oracle make_set mid natural_sort_key oct octet_length ord position quote regexp_instr regexp_like
		regexp_replace regexp_substr repeat replace replace_oracle reverse right rpad rpad_oracle rtrim rtrim_oracle
		sformat soundex space strcmp substr substr_oracle substring substring_index to_base64 to_char trim trim_oracle
		ucase unhex updatexml upper weight_string

		add_months adddate addtime convert_tz curdate current_date current_time current_timestamp curtime date
		date_add date_format date_sub datediff day dayname dayofmonth dayofweek dayofyear extract from_days
		from_unixtime get_format hour last_day localtime localtimestamp makedate maketime microsecond minute month
		monthname months_between now period_add period_diff quarter sec_to_time second str_to_date subdate subtime
		sysdate time time_format time_to_sec timediff timestamp timestampadd timestampdiff to_date to_days to_seconds
		unix_timestamp utc_date utc_time utc_timestamp week weekday weekofyear year yearweek

		avg bit_and bit_or bit_xor count group_concat max min std stddev stddev_pop stddev_samp sum var_pop var_samp
		variance cume_dist dense_rank first_value lag last_value lead median nth_value ntile percent_rank
		percentile_cont percentile_disc rank row_number

		json_array json_array_append json_array_insert json_array_intersect json_arrayagg json_compact json_contains
		json_contains_path json_depth json_detailed json_equals json_exists json_extract json_insert json_key_value
		json_keys json_length json_loose json_merge json_merge_patch json_merge_preserve json_normalize json_object
		json_object_filter_keys json_object_to_array json_objectagg json_overlaps json_pretty json_query json_quote
		json_remove json_replace json_schema_valid json_schema_validation_report json_search json_set
		json_storage_free json_storage_size json_type json_unquote json_valid json_value column_add column_check
		column_create column_delete column_exists column_get column_json column_list

		aes_decrypt aes_encrypt compress decode encode etag kdf random_bytes sha2 uncompress uncompressed_length
		bin_to_uuid is_uuid sys_guid uuid uuid_to_bin uuid_v4 uuid_v7 inet_aton inet_ntoa inet6_aton inet6_ntoa
		is_ipv4 is_ipv4_compat is_ipv4_mapped is_ipv6

		distance from_vector string_to_vector to_vector vector_dim vector_to_string vec_distance vec_distance_cosine
		vec_distance_euclidean vec_fromtext vec_totext

		area asbinary astext aswkb aswkt boundary buffer centroid contains convexhull crosses dimension disjoint
		endpoint envelope equals exteriorring geometryfromtext geometryfromwkb geometryn geometrytype geomfromtext
		geomfromwkb glength interiorringn intersects isclosed isempty isring issimple linefromtext linefromwkb
		numgeometries numinteriorrings numpoints overlaps pointfromtext pointfromwkb pointn pointonsurface
		polyfromtext polygonfromtext polyfromwkb srid startpoint touches within x y

		connection_id current_role current_user database icu_version schema session_user system_user user version
		@@version @@version_comment @@time_zone @@system_time_zone @@sql_mode @@lower_case_table_names @@lc_time_names
		@@character_set_client @@character_set_connection @@character_set_database @@character_set_results
		@@character_set_server @@collation_connection @@collation_database @@collation_server @@group_concat_max_len
		@@div_precision_increment @@default_week_format @@transaction_isolation @@tx_isolation @@character_set_system
		@@default_storage_engine @@max_allowed_packet @@version_compile_machine @@version_compile_os`)
)
