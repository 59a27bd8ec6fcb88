package mssql

import (
	"strings"

	"drawbridge/backend/engine/mssql/tsql"
	"drawbridge/backend/policy"
)

// structureViews are the views of sys that only describe structure. Some that seem to are left out on purpose:
// identity_columns, sequences and partition_range_values hold keys, and sysindexes holds statistics.
var structureViews = tsql.Words(`
	all_columns all_objects all_parameters all_sql_modules all_views assembly_types change_tracking_tables
	check_constraints columns computed_columns data_spaces database_permissions database_principals
	database_role_members databases default_constraints edge_constraint_clauses edge_constraints events
	extended_properties filegroups foreign_key_columns foreign_keys fulltext_catalogs fulltext_index_columns
	fulltext_indexes fulltext_languages hash_indexes index_columns indexes key_constraints masked_columns
	numbered_procedures objects parameters partition_functions partition_parameters partition_schemes partitions
	periods procedures schemas security_policies security_predicates spatial_index_tessellations spatial_indexes
	spatial_reference_systems sql_dependencies sql_expression_dependencies sql_modules stats stats_columns synonyms
	system_columns system_objects system_parameters system_sql_modules system_views table_types tables time_zone_info
	trigger_event_types trigger_events triggers types views xml_indexes xml_schema_collections
	syscharsets syscolumns syscomments sysconstraints sysdatabases sysdepends sysforeignkeys sysindexkeys syslanguages
	sysobjects sysreferences systypes`)

// standardViews are those of INFORMATION_SCHEMA.
var standardViews = tsql.Words(`
	check_constraints column_domain_usage column_privileges columns constraint_column_usage constraint_table_usage
	domain_constraints domains key_column_usage parameters referential_constraints routine_columns routines schemata
	sequences table_constraints table_privileges tables view_column_usage view_table_usage views`)

func isSystemSchema(schema string) bool {
	return strings.EqualFold(schema, "sys") || strings.EqualFold(schema, "INFORMATION_SCHEMA")
}

// newObject reserves the server's own objects. Shipped says that the server made it, even in a user's schema, as
// change data capture and replication do to keep copies of rows.
func newObject(kind policy.Kind, schema, name string, rule policy.Case, shipped bool) policy.Object {
	object := policy.Object{Kind: kind, Schema: schema, Name: name, Case: rule}
	switch {
	case strings.EqualFold(schema, "sys") && structureViews()[strings.ToLower(name)],
		strings.EqualFold(schema, "INFORMATION_SCHEMA") && standardViews()[strings.ToLower(name)]:
		object.Reserve = policy.SystemSchema
	case shipped || isSystemSchema(schema):
		object.Reserve = policy.SystemData
	}
	return object
}
