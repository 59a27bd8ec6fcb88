package postgres

import (
	"strings"

	"drawbridge/backend/engine/postgres/grammar"
	"drawbridge/backend/engine/sqltext"
	"drawbridge/backend/policy"
)

// structureCatalogues are the server's tables and views that describe only structure. Any other may hold values
// from tables, other people's statements or credentials. Among those are pg_roles and pg_user, which show each role's
// settings, and all that shows the options of foreign servers and tables.
var structureCatalogues = map[string]string{
	grammar.SystemSchema: "pg_aggregate pg_am pg_amop pg_amproc pg_attrdef pg_attribute pg_auth_members " +
		"pg_available_extension_versions pg_available_extensions pg_cast pg_class pg_collation pg_constraint " +
		"pg_conversion pg_database pg_default_acl pg_depend pg_description pg_enum pg_event_trigger pg_extension " +
		"pg_group pg_index pg_indexes pg_inherits pg_init_privs pg_language pg_matviews pg_namespace pg_opclass " +
		"pg_operator pg_opfamily pg_parameter_acl pg_partitioned_table pg_policies pg_policy pg_proc " +
		"pg_publication pg_publication_namespace pg_publication_rel pg_publication_tables pg_range pg_rewrite " +
		"pg_rules pg_sequence pg_shdepend pg_shdescription pg_tables pg_tablespace pg_timezone_abbrevs " +
		"pg_timezone_names pg_transform pg_trigger pg_ts_config pg_ts_config_map pg_ts_dict pg_ts_parser " +
		"pg_ts_template pg_type pg_views",
	"information_schema": "administrable_role_authorizations applicable_roles attributes character_sets " +
		"check_constraint_routine_usage check_constraints collation_character_set_applicability collations " +
		"column_column_usage column_domain_usage column_privileges column_udt_usage columns " +
		"constraint_column_usage constraint_table_usage data_type_privileges domain_constraints domain_udt_usage " +
		"domains element_types enabled_roles foreign_data_wrappers foreign_servers foreign_tables " +
		"information_schema_catalog_name key_column_usage parameters referential_constraints role_column_grants " +
		"role_routine_grants role_table_grants role_udt_grants role_usage_grants routine_column_usage " +
		"routine_privileges routine_routine_usage routine_sequence_usage routine_table_usage routines schemata " +
		"sequences sql_features sql_implementation_info sql_parts sql_sizing table_constraints table_privileges " +
		"tables transforms triggered_update_columns triggers udt_privileges usage_privileges user_defined_types " +
		"view_column_usage view_routine_usage view_table_usage views",
}

// introspectingExtensions put tables, views or functions into ordinary schemas that show what system catalogues do:
// statements, raw pages and files, or credentials. So does any whose name starts with pg_stat.
const introspectingExtensions = "adminpack dblink pageinspect pg_buffercache pg_cron pg_dirtyread pg_qualstats " +
	"pg_profile pg_show_plans pg_store_plans pg_wait_sampling pg_walinspect pglogical pgsentinel pgsodium powa " +
	"supabase_vault"

func isSystemSchema(schema string) bool {
	return schema == "information_schema" || strings.HasPrefix(schema, "pg_")
}

func objectIn(kind policy.Kind, schema, name string) policy.Object {
	object := policy.Object{Kind: kind, Schema: schema, Name: name}
	isRelation := kind == policy.Table || kind == policy.View
	switch {
	case !isSystemSchema(schema):
	case isRelation && !sqltext.InList(structureCatalogues[schema], name):
		object.Reserve = policy.SystemData
	default:
		object.Reserve = policy.SystemSchema
	}
	return object
}

// ownedBy marks an object of an extension that shows system data. The extension is empty for a user's own object.
func ownedBy(extension string, object policy.Object) policy.Object {
	if strings.HasPrefix(extension, "pg_stat") || sqltext.InList(introspectingExtensions, extension) {
		object.Reserve = policy.SystemData
	}
	return object
}
