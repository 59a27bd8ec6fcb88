package postgres

import "sync"

// factKind is a question about the catalogue. Its SQL reads k.schema and k.name; a name may be an oid.
type factKind uint8

const (
	sessionFact  factKind = iota // the search path and the account
	usageFact                    // whether a role (in k.schema) may use a schema
	relationFact                 // a table or view, by name
	viewFact                     // a view's definition
	familyFact                   // a table's ancestors and descendants
	effectsFact                  // its foreign keys, triggers and rules
	routinesFact                 // the functions and procedures of a name
	operatorFact                 // the user-defined operators of a name
	castsFact                    // all user-defined casts and sort orders
	typeFact                     // a type, by name
	tablesFact                   // the tables whose row types a type is made of
	carriersFact                 // what a type is made of, and which types hold it
	factKinds
)

type factQueries struct {
	// stamp is NULL for "no such object". In it, @ stands for "pg_catalog.", and the only operators are =, <> and >=.
	stamp string
	// answer gives JSON. Without it, the stamp is the answer.
	answer string
	// rare answers are read only when there is a stamp, which saves most databases the time to plan them.
	rare bool
}

const (
	inSchema = ` = @to_regnamespace(@quote_ident(k.schema))::@oid`
	// digest sums the hashes of rows, so that their order does not matter.
	digest    = `@sum(@hashtextextended(@concat_ws(' ', `
	endDigest = `), 0))`

	// A stored query refers to objects by oid, so its text changes when one of them is renamed.
	namesUsed = `(SELECT ` + digest + `(@pg_identify_object(d.refclassid, d.refobjid, d.refobjsubid)).identity` + endDigest +
		` FROM @pg_depend d WHERE `
	routineStamp = `p.oid, p.xmin, ` + namesUsed + `d.classid = '1255' AND d.objid = p.oid)`

	descendants = `down (oid) AS (SELECT k.name::pg_catalog.oid UNION SELECT i.inhrelid FROM pg_catalog.pg_inherits i, down WHERE i.inhparent = down.oid)`
	ancestors   = `up (oid) AS (SELECT k.name::pg_catalog.oid UNION SELECT i.inhparent FROM pg_catalog.pg_inherits i, up WHERE i.inhrelid = up.oid)`
	inFamily    = ` = ANY (ARRAY(SELECT oid FROM down))`

	schemaOf = `(SELECT nspname FROM pg_namespace WHERE oid = `
	// relationNameOf is the JSON of a relationName, for the oid that follows.
	relationNameOf = `(SELECT json_build_object('schema', ` + schemaOf + `x.relnamespace), 'name', x.relname, 'kind', x.relkind) FROM pg_class x WHERE x.oid = `

	// madeOfCode holds for an aggregate p with a part that is not compiled and immutable.
	madeOfCode = `coalesce((SELECT bool_or((SELECT x.prolang NOT IN (12, 13) OR x.provolatile <> 'i' FROM pg_proc x WHERE x.oid = d.refobjid))
  FROM pg_depend d WHERE d.classid = 1255 AND d.objid = p.oid AND d.refclassid = 1255), false)`

	// headColumns has the columns of a routineHead, from pg_proc p.
	headColumns = `p.oid, ` + schemaOf + `p.pronamespace) AS schema, p.proname AS name, p.prokind AS kind,
  p.provolatile AS volatility, p.prolang IN (12, 13) AND (p.prokind <> 'a' OR p.oid < 16384 OR NOT ` + madeOfCode + `) AS compiled,
  p.prolang = 12 AND p.prosrc ~ '^(multi)?range_constructor' AS constructor, p.proargtypes::oid[] AS parameters,
  p.pronargdefaults AS defaults, p.provariadic AS variadic, p.prorettype || coalesce(p.proallargtypes, '{}') AS results,
  CASE WHEN p.oid >= 16384 THEN (SELECT (SELECT extname FROM pg_extension WHERE oid = d.refobjid) FROM pg_depend d
    WHERE d.classid = 1255 AND d.objid = p.oid AND d.deptype = 'e') END AS extension`
)

// extensionOf is the name of the extension that owns a table or view, or NULL.
func extensionOf(relation string) string {
	return `(SELECT e.extname FROM pg_depend d JOIN pg_extension e ON e.oid = d.refobjid
  WHERE d.classid = 1259 AND d.objid = ` + relation + ` AND d.deptype = 'e')`
}

// calledBy is the JSON of the routines that a stored query is bound to, given the conditions on pg_depend d.
func calledBy(conditions string) string {
	return routineNames(`ARRAY(SELECT CASE d.refclassid WHEN 1255 THEN d.refobjid ELSE (SELECT oprcode::oid FROM pg_operator WHERE oid = d.refobjid) END
  FROM pg_depend d WHERE d.refclassid IN (1255, 2617) AND ` + conditions + `)`)
}

func routineNames(oids string) string {
	return `(SELECT json_agg(json_build_object('oid', x.oid, 'schema', ` + schemaOf + `x.pronamespace), 'name', x.proname))
  FROM pg_proc x WHERE x.oid = ANY (` + oids + `))`
}

// routineColumns are those of a routineRow, from pg_proc p.
func routineColumns() string {
	return headColumns + `, CASE WHEN p.oid >= 16384 THEN json_build_object(
  'signature', pg_get_function_identity_arguments(p.oid), 'owner', pg_get_userbyid(p.proowner), 'definer', p.prosecdef,
  'anonymous', p.prorettype = 2249 AND NOT coalesce(p.proargmodes && '{o,b,t}', false) OR 2249 = ANY (p.proallargtypes),
  'settings', p.proconfig, 'body', p.prosrc, 'text', CASE WHEN p.prokind <> 'a' THEN pg_get_functiondef(p.oid) END,
  'bound', CASE WHEN p.prokind <> 'a' THEN ` + calledBy(`d.classid = 1255 AND d.objid = p.oid`) + ` ELSE ` +
		routineNames(`(SELECT ARRAY[aggtransfn, aggfinalfn, aggcombinefn, aggserialfn, aggdeserialfn, aggmtransfn, aggminvtransfn,
    aggmfinalfn, (SELECT oprcode FROM pg_operator WHERE oid = aggsortop)] FROM pg_aggregate WHERE aggfnoid = p.oid)::oid[]`) + ` END) END AS code`
}

// triggerRows gives triggerRows for the conditions on pg_trigger t. The server's own triggers enforce foreign keys.
func triggerRows(conditions string) string {
	return `SELECT ` + relationNameOf + `t.tgrelid) AS on, (SELECT reltype FROM pg_class WHERE oid = t.tgrelid) AS rowtype,
  t.tgname AS name, pg_get_triggerdef(t.oid) AS text, ` + calledBy(`d.classid = 2620 AND d.objid = t.oid AND d.refobjid <> t.tgfoid`) + ` AS bound,
  (SELECT to_json(r) FROM (SELECT ` + routineColumns() + ` FROM pg_proc p WHERE p.oid = t.tgfoid) r) AS function
FROM pg_trigger t WHERE (NOT t.tgisinternal OR t.tgconstraint = 0 OR t.tgfoid >= 16384) AND ` + conditions
}

// ruleRows gives the same for rewrite rules, from pg_rewrite w.
func ruleRows(conditions string) string {
	return `SELECT ` + relationNameOf + `w.ev_class) AS on, (SELECT reltype FROM pg_class WHERE oid = w.ev_class) AS rowtype,
  w.rulename AS name, pg_get_ruledef(w.oid) AS text, ` + calledBy(`d.classid = 2618 AND d.objid = w.oid`) + ` AS bound, NULL::json AS function
FROM pg_rewrite w WHERE w.ev_type <> '1' AND ` + conditions
}

func columnNames(table, numbers string) string {
	return `ARRAY(SELECT (SELECT attname FROM pg_attribute WHERE attrelid = ` + table + ` AND attnum = n) FROM unnest(` + numbers + `) n)`
}

// comparisons tells how the key c compares a child's columns with its parent's: in the types of its own operator,
// and by the parent's collation where that takes different texts for equal.
const comparisons = `LATERAL (SELECT array_agg(concat(
    CASE WHEN f.atttypid IN (p.atttypid, o.oprright) OR (SELECT typtype = 'p' FROM pg_type WHERE oid = o.oprright) THEN quote_ident(f.attname)
      ELSE format('CAST(%I AS %s)', f.attname, format_type(o.oprright, -1)) END,
    (SELECT format(' COLLATE %s.%I', collnamespace::regnamespace, collname) FROM pg_collation WHERE oid = p.attcollation AND NOT collisdeterministic)
    ) ORDER BY part.n) AS childterms,
    array_agg(CASE WHEN o.oprleft = o.oprright THEN '' ELSE format_type(o.oprleft, -1) END ORDER BY part.n) AS parenttypes
  FROM generate_subscripts(c.conkey, 1) part (n), pg_operator o, pg_attribute f, pg_attribute p WHERE o.oid = c.conpfeqop[part.n]
    AND f.attrelid = c.conrelid AND f.attnum = c.conkey[part.n] AND p.attrelid = c.confrelid AND p.attnum = c.confkey[part.n])`

// foreignKeys is the JSON of the foreignKeyRows whose column (conrelid or confrelid) passes the test, without
// the copies that partitions have.
func foreignKeys(column, test string) string {
	return `(SELECT json_agg(r ORDER BY r.name) FROM (SELECT c.conname AS name, ` + relationNameOf + `c.conrelid) AS child, ` +
		relationNameOf + `c.confrelid) AS parent, ` + columnNames("c.conrelid", "c.conkey") + ` AS childcolumns, ` +
		columnNames("c.confrelid", "c.confkey") + ` AS parentcolumns, ` +
		// Only version 15 and later have this column.
		columnNames("c.conrelid", `translate(to_json(c) ->> 'confdelsetcols', '[]', '{}')::int2[]`) + ` AS deletesets, c.confdeltype AS ondelete, c.confupdtype AS onupdate, compared.*
FROM pg_constraint c, ` + comparisons + ` compared WHERE c.contype = 'f' AND c.` + column + test + `
  AND NOT EXISTS (SELECT FROM pg_constraint o WHERE o.oid = c.conparentid AND o.` + column + test + `)) r)`
}

func (k factKind) queries() *factQueries { return &allQueries()[k] }

var allQueries = sync.OnceValue(composeQueries)

func composeQueries() *[factKinds]factQueries {
	return &[factKinds]factQueries{
		// Each connection's temporary schema has another name, and holds nothing of ours.
		sessionFact: {stamp: `SELECT @json_build_object('user', CURRENT_USER, 'setting', @current_setting('search_path'),
  'schemas', @array_remove(@current_schemas(true), @pg_my_temp_schema()::@regnamespace::@name),
  'started', @date_part('epoch', @pg_postmaster_start_time()))`},

		usageFact: {stamp: `SELECT @has_schema_privilege(@to_regrole(@quote_ident(k.schema))::@oid, @to_regnamespace(@quote_ident(k.name))::@oid, 'USAGE')`},

		relationFact: {
			stamp: `SELECT @concat_ws(' ', c.oid, c.xmin, CASE WHEN c.relrowsecurity THEN @row_security_active(c.oid) END,
    (SELECT d.refobjid FROM @pg_depend d WHERE d.classid = '1259' AND d.objid = c.oid AND d.deptype = 'e'),
    EXISTS (SELECT FROM @pg_inherits h WHERE h.inhrelid = c.oid),
    (SELECT ` + digest + `a.attnum, a.xmin,
      CASE WHEN a.atttypid >= '16384' THEN (@pg_identify_object('1247', a.atttypid, 0)).identity END` + endDigest + ` FROM @pg_attribute a WHERE a.attrelid = c.oid AND a.attnum >= 1::@int2),
    (SELECT ` + digest + `i.indexrelid, i.xmin, i.indisvalid` + endDigest + ` FROM @pg_index i WHERE i.indrelid = c.oid))
  FROM @pg_class c WHERE c.relname = k.name::@name AND c.relnamespace` + inSchema,
			answer: `SELECT to_json(r) FROM (SELECT c.oid, c.relkind AS kind, c.reltype AS rowtype, c.relpersistence = 't' AS temporary,
    ` + extensionOf("c.oid") + ` AS extension,
    c.relhassubclass OR c.relispartition OR EXISTS (SELECT FROM pg_inherits WHERE inhrelid = c.oid) AS related,
    has_table_privilege(c.oid, 'SELECT') AND NOT row_security_active(c.oid) AND NOT c.relhasrules AS returns, row_security_active(c.oid) AS screened,
    (SELECT json_agg(a ORDER BY a.number) FROM (SELECT attnum AS number, attname AS name, atttypid AS typeoid,
        format_type(atttypid, atttypmod) AS type, NOT attnotnull AS nullable, attidentity <> '' AS identity, attgenerated <> '' AS generated,
        CASE WHEN atttypid >= 12000 THEN (SELECT typbasetype FROM pg_type WHERE oid = atttypid) END AS base,
        CASE WHEN atttypid >= 12000 THEN (WITH RECURSIVE parts (oid, depth) AS (SELECT atttypid, 0 UNION ALL
            SELECT CASE WHEN typtype = 'd' THEN typbasetype ELSE typelem END, depth + 1 FROM parts, pg_type t
            WHERE t.oid = parts.oid AND (typtype = 'd' OR typcategory = 'A'))
          SELECT oid FROM parts ORDER BY depth DESC LIMIT 1) END AS core,
        CASE WHEN atttypid >= 12000 THEN (SELECT typcategory FROM pg_type WHERE oid = atttypid) END AS category,
        CASE WHEN attgenerated <> '' THEN (SELECT pg_get_expr(adbin, adrelid) FROM pg_attrdef WHERE adrelid = attrelid AND adnum = attnum) END AS expression
      FROM pg_attribute WHERE attrelid = c.oid AND attnum > 0 AND NOT attisdropped) a) AS columns,
    (SELECT json_agg((indkey::int2[])[0:indnkeyatts - 1] ORDER BY NOT indisprimary, indnkeyatts, indexrelid) FROM pg_index
      WHERE indrelid = c.oid AND indisunique AND indisvalid AND indpred IS NULL) AS uniques
  FROM pg_class c WHERE c.relname = k.name::name AND c.relnamespace = to_regnamespace(quote_ident(k.schema))::oid) r`,
		},

		viewFact: {
			stamp: `SELECT ` + digest + `w.oid, w.xmin, ` + namesUsed + `d.classid = '2618' AND d.objid = w.oid)` + endDigest +
				` FROM @pg_rewrite w WHERE w.ev_class = k.name::@oid`,
			answer: `SELECT json_build_object('text', pg_get_viewdef(w.ev_class), 'bound', ` + calledBy(`d.classid = 2618 AND d.objid = w.oid`) + `)
  FROM pg_rewrite w WHERE w.ev_class = k.name::oid AND w.ev_type = '1'`,
		},

		familyFact: {
			stamp: `WITH RECURSIVE ` + descendants + `, ` + ancestors + ` SELECT ` + digest + `side, oid, (@pg_identify_object('1259', oid, 0)).identity,
    (SELECT @sum(d.oid::@int8) FROM @pg_attrdef d WHERE d.adrelid = family.oid)` + endDigest +
				` FROM (SELECT 1, oid FROM down UNION ALL SELECT 2, oid FROM up) family (side, oid)`,
			answer: `WITH RECURSIVE ` + descendants + ` SELECT json_build_object(
  'ancestors', ` + ancestorsOf("k.name::oid") + `,
  'computed', (SELECT json_object_agg(attname, expressions) FROM (SELECT attname, string_agg(DISTINCT pg_get_expr(adbin, adrelid), ' ') AS expressions
    FROM down, pg_attrdef, pg_attribute WHERE down.oid <> k.name::oid AND adrelid = down.oid AND attrelid = adrelid AND attnum = adnum AND attgenerated <> ''
    GROUP BY attname) r),
  'descendants', (SELECT json_agg(` + relationNameOf + `down.oid)) FROM down WHERE oid <> k.name::oid))`,
		},

		effectsFact: {
			// Each foreign key has triggers on both of its tables.
			stamp: `WITH RECURSIVE ` + descendants + ` SELECT @concat_ws('/', (SELECT relowner FROM @pg_class WHERE oid = k.name::@oid),
  (SELECT ` + digest + `t.oid, t.xmin, @pg_get_triggerdef(t.oid), @pg_get_constraintdef(t.tgconstraint),
      CASE WHEN t.tgfoid >= '16384' THEN (SELECT @concat_ws(' ', ` + routineStamp + `) FROM @pg_proc p WHERE p.oid = t.tgfoid) END` + endDigest + `
    FROM @pg_trigger t WHERE t.tgrelid` + inFamily + `),
  (SELECT ` + digest + `w.oid, w.xmin, ` + namesUsed + `d.classid = '2618' AND d.objid = w.oid)` + endDigest + `
    FROM @pg_rewrite w WHERE w.ev_class` + inFamily + `))`,
			answer: `WITH RECURSIVE ` + descendants + ` SELECT json_build_object(
  'owner', (SELECT pg_get_userbyid(relowner) FROM pg_class WHERE oid = k.name::oid),
  'partitionkey', (SELECT json_agg(DISTINCT name) FROM pg_partitioned_table t, unnest(` + columnNames("t.partrelid", "t.partattrs::int2[]") + `) name
    WHERE t.partrelid` + inFamily + `),
  'referrers', ` + foreignKeys("confrelid", inFamily) + `, 'references', ` + foreignKeys("conrelid", inFamily) + `,
  'triggers', (SELECT json_agg(r) FROM ((` + triggerRows(`t.tgenabled <> 'D' AND t.tgrelid`+inFamily) + ` ORDER BY t.oid) UNION ALL ` +
				ruleRows(`w.ev_enabled <> 'D' AND w.ev_class = k.name::oid`) + `) r))`,
		},

		routinesFact: {
			stamp: `SELECT ` + digest + routineStamp + endDigest + ` FROM @pg_proc p
  WHERE p.proname = k.name::@name AND p.oid >= '16384' AND p.pronamespace` + inSchema,
			answer: `SELECT json_agg(r ORDER BY r.oid) FROM (SELECT ` + routineColumns() + ` FROM pg_proc p
  WHERE p.proname = k.name::name AND p.pronamespace = to_regnamespace(quote_ident(k.schema))::oid) r`,
		},

		operatorFact: {
			stamp: `SELECT ` + digest + `o.oid, o.xmin` + endDigest + ` FROM @pg_operator o
  WHERE o.oprname = k.name::@name AND o.oid >= '16384' AND o.oprnamespace` + inSchema,
			// The planner may put an operator's commutator or negator in its place.
			answer: `SELECT json_agg(r) FROM (SELECT array_remove(ARRAY[o.oprleft, o.oprright], 0::oid) AS operands,
    (SELECT json_agg(h) FROM (SELECT ` + headColumns + ` FROM pg_proc p WHERE p.oid = ANY (ARRAY(
      SELECT oprcode::oid FROM pg_operator WHERE oid IN (o.oid, o.oprcom, o.oprnegate)))) h) AS routines
  FROM pg_operator o WHERE o.oprname = k.name::name AND o.oid >= 16384 AND o.oprnamespace = to_regnamespace(quote_ident(k.schema))::oid) r`,
			rare: true,
		},

		castsFact: {
			stamp: `SELECT @sum(oid::@int8) FROM (SELECT oid FROM @pg_cast WHERE oid >= '16384'
  UNION ALL SELECT oid FROM @pg_amproc WHERE oid >= '16384' UNION ALL SELECT oid FROM @pg_amop WHERE oid >= '16384') made`,
			// Sorting, grouping and hashing run the functions of a type's operator class, as an implicit cast would.
			answer: `SELECT json_agg(r) FROM (SELECT source, target, context, (SELECT to_json(h) FROM (SELECT ` + headColumns + ` FROM pg_proc p WHERE p.oid = made.function) h) AS routine
  FROM (SELECT castsource, casttarget, castcontext::text, castfunc FROM pg_cast WHERE oid >= 16384
    UNION ALL SELECT one, other, 's', code FROM (SELECT amproclefttype, amprocrighttype, amproc::oid FROM pg_amproc WHERE oid >= 16384
      UNION SELECT amoplefttype, amoprighttype, (SELECT oprcode::oid FROM pg_operator WHERE oid = amopopr) FROM pg_amop
        WHERE oid >= 16384 AND amopmethod IN (403, 405)) member (one, other, code)
    WHERE (one >= 16384 OR other >= 16384) AND (SELECT prolang NOT IN (12, 13) FROM pg_proc WHERE oid = code)
  ) made (source, target, context, function)) r`,
			rare: true,
		},

		typeFact: {stamp: `SELECT @json_build_object('oid', t.oid, 'kind', t.typtype, 'element', (SELECT e.typtype FROM @pg_type e WHERE e.oid = t.typelem))
  FROM @pg_type t WHERE t.typname = k.name::@name AND t.typnamespace` + inSchema},

		// A range depends on its subtype, and a multirange on its range.
		tablesFact: {stamp: `WITH RECURSIVE parts (oid) AS (SELECT k.name::@oid UNION SELECT next.oid FROM parts, @pg_type t, LATERAL (
    SELECT t.typbasetype UNION ALL SELECT t.typelem
    UNION ALL SELECT d.refobjid FROM @pg_depend d WHERE d.classid = '1247' AND d.objid = t.oid AND d.refclassid = '1247'
    UNION ALL SELECT a.atttypid FROM @pg_class c, @pg_attribute a WHERE c.oid = t.typrelid AND c.relkind = 'c' AND a.attrelid = c.oid
  ) next (oid) WHERE t.oid = parts.oid)
SELECT @json_agg(@json_build_object('oid', t.oid, 'schema', n.nspname, 'name', c.relname) ORDER BY t.oid)
  FROM parts, @pg_type t, @pg_class c, @pg_namespace n WHERE t.oid = parts.oid AND c.oid = t.typrelid AND c.relkind <> 'c' AND n.oid = c.relnamespace`},

		// A table's row type carries the types of its columns, and a child's stands in for its parent's.
		carriersFact: {stamp: `WITH RECURSIVE parts (oid, depth, arrayed) AS (SELECT k.name::@oid, 0, false UNION ALL
    SELECT CASE WHEN t.typtype = 'd' THEN t.typbasetype ELSE t.typelem END, @int4pl(depth, 1), arrayed OR t.typtype <> 'd'
    FROM parts, @pg_type t WHERE t.oid = parts.oid AND (t.typtype = 'd' OR t.typcategory = 'A')),
  core AS (SELECT * FROM parts ORDER BY depth DESC LIMIT 1),
  carriers (oid) AS (SELECT oid FROM core WHERE oid >= '16384' UNION SELECT next.oid FROM carriers, LATERAL (
    SELECT CASE WHEN d.classid = '1247' THEN d.objid ELSE (SELECT reltype FROM @pg_class WHERE oid = d.objid) END
      FROM @pg_depend d WHERE d.refclassid = '1247' AND d.refobjid = carriers.oid AND (d.classid = '1247' OR d.classid = '1259')
    UNION ALL SELECT c.reltype FROM @pg_type t, @pg_inherits i, @pg_class c
      WHERE t.oid = carriers.oid AND i.inhparent = t.typrelid AND c.oid = i.inhrelid) next (oid) WHERE next.oid <> '0')
SELECT @json_build_object('core', core.oid, 'array', core.arrayed, 'kind', t.typtype, 'category', t.typcategory,
  'carriers', ARRAY(SELECT oid FROM carriers ORDER BY oid)) FROM core, @pg_type t WHERE t.oid = core.oid`},
	}
}
