package mssql

// Each script builds a JSON object in @doc. A part is a query between openPart and closePart, or null when it has
// no rows. Every query is ordered, since its text is hashed.
const (
	openPart  = `SET @part = (`
	closePart = ` FOR JSON PATH); SET @doc = @doc + ISNULL(@part, N'null');` + "\n"
)

// typeColumns say how a column c is typed. An alias type gives its base, as only that can be named in CAST.
// The type 240 stands for all CLR types.
const typeColumns = `TYPE_NAME(CASE WHEN c.user_type_id < 256 OR c.system_type_id = 240
	THEN c.user_type_id ELSE c.system_type_id END) AS base,
	c.max_length AS bytes, c.precision AS digits, c.scale`

// objectColumns describe an object o. One that was changed and changed back has another date, but only once
// the clock has ticked past its last change, so until then the answer says that it is unsettled.
const objectColumns = `SCHEMA_NAME(o.schema_id) AS [schema], o.name, RTRIM(o.type) AS type, o.is_ms_shipped AS shipped,
	o.object_id AS id, o.modify_date AS modified,
	CASE WHEN o.modify_date BETWEEN DATEADD(millisecond, -7, GETDATE()) AND GETDATE() THEN 1 END AS unsettled`

const unsettled = `"unsettled":1`

// objectScript describes what @name means to the server. OBJECT_ID knows the collation, the default schema and
// the compatibility views. For a name in a module, @other is the schema whose objects the account must see.
// No property marks a ledger's history table, but it has no key.
const objectScript = `DECLARE @id int = OBJECT_ID(@name);
SET @doc = N'{"folds":' + CASE WHEN SCHEMA_ID(N'DBO') IS NULL THEN N'false' ELSE N'true' END;
IF @id IS NULL AND @other <> N''
	SET @doc = @doc + CASE WHEN USER_NAME() = N'dbo' OR HAS_PERMS_BY_NAME(@other, 'SCHEMA', 'VIEW DEFINITION') = 1
		THEN N'' ELSE N',"unseen":true' END;
IF @id IS NOT NULL BEGIN
	SET @doc = @doc + N',"columns":';
	` + openPart + `SELECT c.name, c.column_id AS id, ` + typeColumns + `,
			c.is_nullable AS nullable, c.is_identity AS [identity], c.is_computed AS computed,
			c.generated_always_type AS always, c.is_sparse AS sparse, c.is_column_set AS columnset,
			COLUMNPROPERTY(c.object_id, c.name, 'IsHidden') AS hidden, CASE WHEN c.is_computed = 1 THEN
				(SELECT e.definition FROM sys.computed_columns AS e
					WHERE e.object_id = @id AND e.column_id = c.column_id) END AS expression
		FROM sys.all_columns AS c WHERE c.object_id = @id ORDER BY c.column_id` + closePart + `
	SET @part = (SELECT ` + objectColumns + ` FROM sys.tables AS o WHERE o.object_id = @id FOR JSON PATH);
	IF @part IS NOT NULL BEGIN
		SET @doc = @doc + N',"object":' + @part + N',"keys":';
		` + openPart + `SELECT i.index_id AS [index], COL_NAME(@id, k.column_id) AS name
			FROM sys.indexes AS i JOIN sys.index_columns AS k ON k.object_id = @id AND k.index_id = i.index_id
			WHERE i.object_id = @id AND i.is_unique = 1 AND i.has_filter = 0 AND i.is_disabled = 0
				AND i.is_hypothetical = 0 AND k.key_ordinal > 0
			ORDER BY i.is_primary_key DESC, i.index_id, k.key_ordinal` + closePart + `
		IF OBJECT_ID(N'sys.security_predicates') IS NOT NULL BEGIN
			IF EXISTS (SELECT 1 FROM sys.security_predicates AS p
				JOIN sys.security_policies AS y ON y.object_id = p.object_id
				WHERE p.target_object_id = @id AND p.predicate_type = 0 AND y.is_enabled = 1)
					SET @doc = @doc + N',"screened":true';
		END
		DECLARE @temporal int = OBJECTPROPERTY(@id, 'TableTemporalType');
		IF @temporal = 1 OR @part IS NULL BEGIN
			SET @doc = @doc + N',"historyof":';
			` + openPart + `SELECT SCHEMA_NAME(t.schema_id) AS [schema], t.name FROM sys.tables AS t
				WHERE t.history_table_id = @id` + closePart + `
		END
		IF @temporal = 2 BEGIN
			SET @doc = @doc + N',"history":';
			` + openPart + `SELECT t.history_table_id AS id, OBJECT_SCHEMA_NAME(t.history_table_id) AS [schema],
					OBJECT_NAME(t.history_table_id) AS name
				FROM sys.tables AS t WHERE t.object_id = @id` + closePart + `
		END
	END ELSE BEGIN
		SET @part = (SELECT ` + objectColumns + ` FROM sys.views AS o WHERE o.object_id = @id FOR JSON PATH);
		IF @part IS NULL SET @part = (SELECT ` + objectColumns + ` FROM sys.all_objects AS o
			WHERE o.object_id = @id FOR JSON PATH);
		SET @doc = @doc + N',"object":' + ISNULL(@part, N'null') + N',"module":';
		` + openPart + `SELECT m.definition, m.uses_ansi_nulls AS ansinulls, m.uses_quoted_identifier AS quotednames
			FROM sys.sql_modules AS m WHERE m.object_id = @id` + closePart + `
		SET @doc = @doc + N',"synonym":';
		` + openPart + `SELECT y.base_object_name AS target FROM sys.synonyms AS y
			WHERE y.object_id = @id` + closePart + `
	END
END
SET @doc = @doc + N'}';`

// effectsScript lists the foreign keys and enabled triggers of the table or view @name.
const effectsScript = `DECLARE @id int = OBJECT_ID(@name);
SET @doc = N'{"whole":' + CASE WHEN ` + seesDefinitions + ` THEN N'true' ELSE N'false' END + N',"keys":';
` + openPart + `SELECT f.object_id AS id, f.name,
		f.delete_referential_action AS ondelete, f.update_referential_action AS onupdate,
		CASE WHEN f.parent_object_id = @id THEN 1 ELSE 0 END AS outgoing,
		CASE WHEN f.referenced_object_id = @id THEN 1 ELSE 0 END AS incoming,
		OBJECT_SCHEMA_NAME(f.parent_object_id) AS childschema, OBJECT_NAME(f.parent_object_id) AS child,
		COL_NAME(f.parent_object_id, k.parent_column_id) AS childcolumn,
		OBJECT_SCHEMA_NAME(f.referenced_object_id) AS parentschema, OBJECT_NAME(f.referenced_object_id) AS parent,
		COL_NAME(f.referenced_object_id, k.referenced_column_id) AS parentcolumn
	FROM sys.foreign_keys AS f JOIN sys.foreign_key_columns AS k ON k.constraint_object_id = f.object_id
	WHERE (f.parent_object_id = @id OR f.referenced_object_id = @id) AND f.is_disabled = 0
	ORDER BY f.object_id, k.constraint_column_id` + closePart + `
SET @doc = @doc + N',"triggers":';
` + openPart + `SELECT t.name, RTRIM(t.type) AS type, m.definition,
		OBJECTPROPERTY(t.object_id, 'ExecIsInsertTrigger') AS oninsert,
		OBJECTPROPERTY(t.object_id, 'ExecIsUpdateTrigger') AS onupdate,
		OBJECTPROPERTY(t.object_id, 'ExecIsDeleteTrigger') AS ondelete
	FROM sys.triggers AS t LEFT JOIN sys.sql_modules AS m ON m.object_id = t.object_id
	WHERE t.parent_id = @id AND t.is_disabled = 0 ORDER BY t.object_id` + closePart + `
SET @doc = @doc + N'}';`

const seesDefinitions = `(USER_NAME() = N'dbo'
	OR HAS_PERMS_BY_NAME(QUOTENAME(DB_NAME()), 'DATABASE', 'VIEW DEFINITION') = 1)`

// schemaScript gives the catalogue's own name for the schema @name, or for the default one.
const schemaScript = `SET @doc = ISNULL(CASE WHEN @name = N''
	THEN SCHEMA_NAME() ELSE SCHEMA_NAME(SCHEMA_ID(@name)) END, N'');`

// The scripts of claims set @doc to yes when they hold.
const (
	yes = "yes"
	// Joining a name of the catalogue to the text gives it the catalogue's collation.
	sameNameScript = `SET @doc = CASE WHEN EXISTS (SELECT 1 FROM sys.schemas AS s
		WHERE s.name + @name = s.name + @other AND s.schema_id = SCHEMA_ID(N'dbo'))
		THEN N'yes' ELSE N'no' END;`
	thisDatabaseScript = `SET @doc = CASE WHEN DB_ID(@name) = DB_ID() THEN N'yes' ELSE N'no' END;`
	noObjectScript     = `SET @doc = CASE WHEN OBJECT_ID(@name) IS NULL THEN N'yes' ELSE N'no' END;`
)
