package postgres

// The catalogue queries about tables and views. See queries.go.

const (
	descendants = `down (oid) AS (SELECT k.name::pg_catalog.oid
  UNION SELECT i.inhrelid FROM pg_catalog.pg_inherits i, down WHERE i.inhparent = down.oid)`
	inFamily = ` = ANY (ARRAY(SELECT oid FROM down))`
)

// relationNameOf is the JSON of a relationName.
func relationNameOf(relation string) string {
	return `(SELECT json_build_object('schema', ` + schemaOf("x.relnamespace") + `,
  'name', x.relname, 'kind', x.relkind) FROM pg_class x WHERE x.oid = ` + relation + `)`
}

// extensionOf is the name of the extension that owns a table or view, or NULL.
func extensionOf(relation string) string {
	return `(SELECT e.extname FROM pg_depend d JOIN pg_extension e ON e.oid = d.refobjid
  WHERE d.classid = 1259 AND d.objid = ` + relation + ` AND d.deptype = 'e')`
}

// ancestorsOf is the JSON of a table's parents and their parents, or NULL when it has none.
func ancestorsOf(table string) string {
	return `CASE WHEN EXISTS (SELECT FROM pg_inherits WHERE inhrelid = ` + table + `) THEN (
  WITH RECURSIVE up (oid) AS (
    SELECT inhparent FROM pg_inherits WHERE inhrelid = ` + table + `
    UNION SELECT inhparent FROM pg_inherits, up WHERE inhrelid = up.oid)
  SELECT json_agg(` + relationNameOf("up.oid") + ` ORDER BY up.oid) FROM up) END`
}

func columnNames(table, numbers string) string {
	return `ARRAY(SELECT (SELECT attname FROM pg_attribute WHERE attrelid = ` + table + ` AND attnum = n)
  FROM unnest(` + numbers + `) n)`
}

var relationStamp = `SELECT @concat_ws(' ', c.oid, c.xmin,
  CASE WHEN c.relrowsecurity THEN @row_security_active(c.oid) END,
  (SELECT d.refobjid FROM @pg_depend d WHERE d.classid = '1259' AND d.objid = c.oid AND d.deptype = 'e'),
  EXISTS (SELECT FROM @pg_inherits h WHERE h.inhrelid = c.oid),
  (SELECT ` + digest(`a.attnum, a.xmin,
      CASE WHEN a.atttypid >= '16384' THEN (@pg_identify_object('1247', a.atttypid, 0)).identity END`) + `
    FROM @pg_attribute a WHERE a.attrelid = c.oid AND a.attnum >= 1::@int2),
  (SELECT ` + digest(`i.indexrelid, i.xmin, i.indisvalid`) + ` FROM @pg_index i WHERE i.indrelid = c.oid))
FROM @pg_class c WHERE c.relname = k.name::@name AND c.relnamespace = ` + stampSchema

var relationAnswer = `SELECT to_json(r) FROM (SELECT c.oid, c.relkind AS kind, c.reltype AS rowtype,
  c.relpersistence = 't' AS temporary, ` + extensionOf("c.oid") + ` AS extension,
  c.relhassubclass OR c.relispartition OR EXISTS (SELECT FROM pg_inherits WHERE inhrelid = c.oid) AS related,
  has_table_privilege(c.oid, 'SELECT') AND NOT row_security_active(c.oid) AND NOT c.relhasrules AS returns,
  row_security_active(c.oid) AS screened,
  (SELECT json_agg(a ORDER BY a.number) FROM (
    SELECT attnum AS number, attname AS name, atttypid AS typeoid, format_type(atttypid, atttypmod) AS type,
      NOT attnotnull AS nullable, attidentity <> '' AS identity, attgenerated <> '' AS generated,
      CASE WHEN atttypid >= 12000 THEN (SELECT typbasetype FROM pg_type WHERE oid = atttypid) END AS base,
      CASE WHEN atttypid >= 12000 THEN (WITH RECURSIVE parts (oid, depth) AS (SELECT atttypid, 0 UNION ALL
          SELECT CASE WHEN typtype = 'd' THEN typbasetype ELSE typelem END, depth + 1 FROM parts, pg_type t
          WHERE t.oid = parts.oid AND (typtype = 'd' OR typcategory = 'A'))
        SELECT oid FROM parts ORDER BY depth DESC LIMIT 1) END AS core,
      CASE WHEN atttypid >= 12000 THEN (SELECT typcategory FROM pg_type WHERE oid = atttypid) END AS category,
      CASE WHEN attgenerated <> '' THEN
        (SELECT pg_get_expr(adbin, adrelid) FROM pg_attrdef WHERE adrelid = attrelid AND adnum = attnum)
      END AS expression
    FROM pg_attribute WHERE attrelid = c.oid AND attnum > 0 AND NOT attisdropped) a) AS columns,
  (SELECT json_agg((indkey::int2[])[0:indnkeyatts - 1] ORDER BY NOT indisprimary, indnkeyatts, indexrelid)
    FROM pg_index WHERE indrelid = c.oid AND indisunique AND indisvalid AND indpred IS NULL) AS uniques
FROM pg_class c WHERE c.relname = k.name::name AND c.relnamespace = ` + answerSchema + `) r`

// rulesStamp covers the rewrite rules of the relations that pass the test. A view's definition is one.
func rulesStamp(test string) string {
	return `SELECT ` + digest(`w.oid, w.xmin, `+namesUsed("2618", "w.oid")) + `
FROM @pg_rewrite w WHERE w.ev_class` + test
}

var viewAnswer = `SELECT json_build_object('text', pg_get_viewdef(w.ev_class),
  'bound', ` + calledBy(`d.classid = 2618 AND d.objid = w.oid`) + `)
FROM pg_rewrite w WHERE w.ev_class = k.name::oid AND w.ev_type = '1'`

var familyStamp = `WITH RECURSIVE ` + descendants + `,
  up (oid) AS (SELECT k.name::@oid UNION SELECT i.inhparent FROM @pg_inherits i, up WHERE i.inhrelid = up.oid)
SELECT ` + digest(`side, oid, (@pg_identify_object('1259', oid, 0)).identity,
  (SELECT @sum(d.oid::@int8) FROM @pg_attrdef d WHERE d.adrelid = family.oid)`) + `
FROM (SELECT 1, oid FROM down UNION ALL SELECT 2, oid FROM up) family (side, oid)`

var familyAnswer = `WITH RECURSIVE ` + descendants + ` SELECT json_build_object(
  'ancestors', ` + ancestorsOf("k.name::oid") + `,
  'computed', (SELECT json_object_agg(attname, expressions) FROM (
    SELECT attname, string_agg(DISTINCT pg_get_expr(adbin, adrelid), ' ') AS expressions
    FROM down, pg_attrdef, pg_attribute
    WHERE down.oid <> k.name::oid AND adrelid = down.oid AND attrelid = adrelid AND attnum = adnum
      AND attgenerated <> ''
    GROUP BY attname) r),
  'descendants', (SELECT json_agg(` + relationNameOf("down.oid") + `) FROM down WHERE oid <> k.name::oid))`

// Each foreign key has triggers on both of its tables.
var effectsStamp = `WITH RECURSIVE ` + descendants + ` SELECT @concat_ws('/',
  (SELECT relowner FROM @pg_class WHERE oid = k.name::@oid),
  (SELECT ` + digest(`t.oid, t.xmin, @pg_get_triggerdef(t.oid), @pg_get_constraintdef(t.tgconstraint),
      CASE WHEN t.tgfoid >= '16384' THEN
        (SELECT @concat_ws(' ', `+routineVersion+`) FROM @pg_proc p WHERE p.oid = t.tgfoid) END`) + `
    FROM @pg_trigger t WHERE t.tgrelid` + inFamily + `),
  (` + rulesStamp(inFamily) + `))`

var effectsAnswer = `WITH RECURSIVE ` + descendants + ` SELECT json_build_object(
  'owner', (SELECT pg_get_userbyid(relowner) FROM pg_class WHERE oid = k.name::oid),
  'partitionkey', (SELECT json_agg(DISTINCT name)
    FROM pg_partitioned_table t, unnest(` + columnNames("t.partrelid", "t.partattrs::int2[]") + `) name
    WHERE t.partrelid` + inFamily + `),
  'referrers', ` + foreignKeys("confrelid", inFamily) + `,
  'references', ` + foreignKeys("conrelid", inFamily) + `,
  'triggers', (SELECT json_agg(r) FROM (
    (` + triggerRows(`t.tgenabled <> 'D' AND t.tgrelid`+inFamily) + ` ORDER BY t.oid)
    UNION ALL ` + ruleRows(`w.ev_enabled <> 'D' AND w.ev_class = k.name::oid`) + `) r))`

// triggerRows gives triggerRows for the conditions on pg_trigger t. The server's own triggers enforce foreign keys.
func triggerRows(conditions string) string {
	return `SELECT ` + relationNameOf("t.tgrelid") + ` AS on,
  (SELECT reltype FROM pg_class WHERE oid = t.tgrelid) AS rowtype, t.tgname AS name, pg_get_triggerdef(t.oid) AS text,
  ` + calledBy(`d.classid = 2620 AND d.objid = t.oid AND d.refobjid <> t.tgfoid`) + ` AS bound,
  (SELECT to_json(r) FROM (SELECT ` + routineColumns + ` FROM pg_proc p WHERE p.oid = t.tgfoid) r) AS function
FROM pg_trigger t WHERE (NOT t.tgisinternal OR t.tgconstraint = 0 OR t.tgfoid >= 16384) AND ` + conditions
}

// ruleRows gives the same for rewrite rules, from pg_rewrite w.
func ruleRows(conditions string) string {
	return `SELECT ` + relationNameOf("w.ev_class") + ` AS on,
  (SELECT reltype FROM pg_class WHERE oid = w.ev_class) AS rowtype, w.rulename AS name, pg_get_ruledef(w.oid) AS text,
  ` + calledBy(`d.classid = 2618 AND d.objid = w.oid`) + ` AS bound, NULL::json AS function
FROM pg_rewrite w WHERE w.ev_type <> '1' AND ` + conditions
}

// keyComparisons tells how the key c compares a child's columns with its parent's: in the types of its own operator,
// and by the parent's collation where that takes different texts for equal.
const keyComparisons = `LATERAL (SELECT
  array_agg(concat(
    CASE WHEN f.atttypid IN (p.atttypid, o.oprright) OR (SELECT typtype = 'p' FROM pg_type WHERE oid = o.oprright)
      THEN quote_ident(f.attname) ELSE format('CAST(%I AS %s)', f.attname, format_type(o.oprright, -1)) END,
    (SELECT format(' COLLATE %s.%I', collnamespace::regnamespace, collname)
      FROM pg_collation WHERE oid = p.attcollation AND NOT collisdeterministic)) ORDER BY part.n) AS childterms,
  array_agg(CASE WHEN o.oprleft = o.oprright THEN '' ELSE format_type(o.oprleft, -1) END ORDER BY part.n) AS parenttypes
FROM generate_subscripts(c.conkey, 1) part (n), pg_operator o, pg_attribute f, pg_attribute p
WHERE o.oid = c.conpfeqop[part.n] AND f.attrelid = c.conrelid AND f.attnum = c.conkey[part.n]
  AND p.attrelid = c.confrelid AND p.attnum = c.confkey[part.n])`

// foreignKeys is the JSON of the foreignKeyRows whose column (conrelid or confrelid) passes the test, without
// the copies that partitions have.
func foreignKeys(column, test string) string {
	const deleteSets = `translate(to_json(c) ->> 'confdelsetcols', '[]', '{}')::int2[]` // only from version 15
	return `(SELECT json_agg(r ORDER BY r.name) FROM (SELECT c.conname AS name,
  ` + relationNameOf("c.conrelid") + ` AS child, ` + columnNames("c.conrelid", "c.conkey") + ` AS childcolumns,
  ` + relationNameOf("c.confrelid") + ` AS parent, ` + columnNames("c.confrelid", "c.confkey") + ` AS parentcolumns,
  ` + columnNames("c.conrelid", deleteSets) + ` AS deletesets,
  c.confdeltype AS ondelete, c.confupdtype AS onupdate, compared.*
FROM pg_constraint c, ` + keyComparisons + ` compared WHERE c.contype = 'f' AND c.` + column + test + `
  AND NOT EXISTS (SELECT FROM pg_constraint o WHERE o.oid = c.conparentid AND o.` + column + test + `)) r)`
}
