package mysql

import (
	"slices"
	"strings"

	"drawbridge/backend/engine/mysql/grammar"
	"drawbridge/backend/policy"
)

// structural has, for each system schema, the objects that are known to describe only structure. Any other may hold
// values from tables, other people's statements or credentials.
var structural = map[string]func(name string) bool{
	"information_schema": grammar.NameSet(`
		schemata schemata_extensions tables tables_extensions columns columns_extensions statistics partitions
		table_constraints table_constraints_extensions check_constraints key_column_usage referential_constraints
		periods key_period_usage sequences geometry_columns st_geometry_columns
		views view_routine_usage view_table_usage routines parameters triggers events
		json_duality_views json_duality_view_columns json_duality_view_links json_duality_view_tables

		administrable_role_authorizations applicable_roles enabled_roles role_column_grants role_routine_grants
		role_table_grants column_privileges schema_privileges table_privileges user_privileges

		innodb_columns innodb_fields innodb_foreign innodb_foreign_cols innodb_indexes innodb_tables innodb_virtual
		innodb_sys_columns innodb_sys_fields innodb_sys_foreign innodb_sys_foreign_cols innodb_sys_indexes
		innodb_sys_tables innodb_sys_virtual

		character_sets collations collation_character_set_applicability engines plugins keywords sql_functions
		spatial_ref_sys st_spatial_reference_systems st_units_of_measure`),
	"mysql": grammar.NameSet(`help_category help_keyword help_relation help_topic
		time_zone time_zone_leap_second time_zone_name time_zone_transition time_zone_transition_type`),
	"performance_schema": grammar.NameSet(""),
	"sys": grammar.NameSet(`
		version schema_object_overview schema_redundant_indexes x$schema_flattened_keys`),
}

func (s *server) reserve(kind policy.Kind, schema, name string) policy.Reserve {
	if strings.EqualFold(schema, "information_schema") { // which has no case on any server
		schema = "information_schema"
	}
	isStructural := structural[s.tableCase.Fold(schema)]
	switch {
	case isStructural == nil:
		return policy.Ordinary
	case (kind == policy.Table || kind == policy.View) && isStructural(name):
		return policy.SystemSchema
	}
	return policy.SystemData
}

func (s *server) isSystemSchema(schema string) bool {
	return s.reserve(policy.Table, schema, "") != policy.Ordinary
}

// outsideSystem is a condition that leaves out the system's schemas, but for the wanted ones.
func outsideSystem(column string, wanted []string) string {
	hidden := []string{"''"}
	for schema := range structural {
		if !slices.ContainsFunc(wanted, func(w string) bool { return strings.EqualFold(w, schema) }) {
			hidden = append(hidden, quoteString(schema))
		}
	}
	slices.Sort(hidden)
	return " WHERE " + column + " NOT IN (" + strings.Join(hidden, ", ") + ")"
}
