package mssql

import (
	"strings"
	"testing"

	"drawbridge/backend/policy"
)

func TestOnlyKnownSystemObjectsCountAsStructure(t *testing.T) {
	for want, names := range map[policy.Reserve]string{
		policy.SystemSchema: "sys.tables sys.sql_modules sys.sysobjects INFORMATION_SCHEMA.COLUMNS",
		policy.SystemData: `sys.sql_logins sys.syslogins sys.dm_exec_requests sys.dm_db_stats_histogram sys.sysindexes
			sys.query_store_plan sys.identity_columns sys.sysprocesses sys.new_in_the_next_version
			INFORMATION_SCHEMA.NEW cdc.dbo_people_CT dbo.MSmerge_conflict_people dbo.tables`,
	} {
		for name := range strings.FieldsSeq(names) {
			schema, object, _ := strings.Cut(name, ".")
			if got := newObject(policy.View, schema, object, policy.CaseUnicode, true).Reserve; got != want {
				t.Errorf("%s: got %d, want %d", name, got, want)
			}
		}
	}
	equal(t, newObject(policy.Table, "cdc", "tables", policy.CaseUnicode, false).Reserve, policy.Ordinary)
}
