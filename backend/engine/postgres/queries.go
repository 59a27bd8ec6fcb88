package postgres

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
	// stamp is NULL for "no such object". It goes through qualify: @ stands for "pg_catalog.", and the only
	// operators are =, <> and >=, with a space on each side.
	stamp string
	// answer gives JSON. Without it, the stamp is the answer.
	answer string
	// rare answers are read only when there is a stamp, which saves most databases the time to plan them.
	rare bool
}

func (k factKind) queries() *factQueries { return &allQueries[k] }

// The numbers in the SQL are the oids of catalogues: 1247 is pg_type, 1255 pg_proc, 1259 pg_class, 2617 pg_operator,
// 2618 pg_rewrite and 2620 pg_trigger. A user's objects start at 16384.
var allQueries = [factKinds]factQueries{
	// Each connection's temporary schema has another name, and holds nothing of ours.
	sessionFact: {stamp: `SELECT @json_build_object('user', CURRENT_USER, 'setting', @current_setting('search_path'),
  'schemas', @array_remove(@current_schemas(true), @pg_my_temp_schema()::@regnamespace::@name),
  'started', @date_part('epoch', @pg_postmaster_start_time()))`},

	usageFact: {stamp: `SELECT @has_schema_privilege(@to_regrole(@quote_ident(k.schema))::@oid,
  @to_regnamespace(@quote_ident(k.name))::@oid, 'USAGE')`},

	relationFact: {stamp: relationStamp, answer: relationAnswer},
	viewFact:     {stamp: rulesStamp(" = k.name::@oid"), answer: viewAnswer},
	familyFact:   {stamp: familyStamp, answer: familyAnswer},
	effectsFact:  {stamp: effectsStamp, answer: effectsAnswer},
	routinesFact: {stamp: routinesStamp, answer: routinesAnswer},
	operatorFact: {stamp: operatorStamp, answer: operatorAnswer, rare: true},
	castsFact:    {stamp: castsStamp, answer: castsAnswer, rare: true},
	typeFact:     {stamp: typeStamp},
	tablesFact:   {stamp: tablesStamp},
	carriersFact: {stamp: carriersStamp},
}

// The schema k.schema, in a stamp and in an answer.
const (
	stampSchema  = `@to_regnamespace(@quote_ident(k.schema))::@oid`
	answerSchema = `to_regnamespace(quote_ident(k.schema))::oid`
)

// digest sums the hashes of rows, so that their order does not matter.
func digest(columns string) string {
	return `@sum(@hashtextextended(@concat_ws(' ', ` + columns + `), 0))`
}

// namesUsed is a digest of the names that stored code refers to. It does so by oid, so its text changes when one of
// them is renamed.
func namesUsed(catalogue, id string) string {
	return `(SELECT ` + digest(`(@pg_identify_object(d.refclassid, d.refobjid, d.refobjsubid)).identity`) + `
  FROM @pg_depend d WHERE d.classid = '` + catalogue + `' AND d.objid = ` + id + `)`
}

func schemaOf(id string) string { return `(SELECT nspname FROM pg_namespace WHERE oid = ` + id + `)` }

const typeStamp = `SELECT @json_build_object('oid', t.oid, 'kind', t.typtype,
  'element', (SELECT e.typtype FROM @pg_type e WHERE e.oid = t.typelem))
FROM @pg_type t WHERE t.typname = k.name::@name AND t.typnamespace = ` + stampSchema

// A range depends on its subtype, and a multirange on its range.
const tablesStamp = `WITH RECURSIVE parts (oid) AS (
  SELECT k.name::@oid UNION SELECT next.oid FROM parts, @pg_type t, LATERAL (
    SELECT t.typbasetype UNION ALL SELECT t.typelem
    UNION ALL SELECT d.refobjid FROM @pg_depend d WHERE d.classid = '1247' AND d.objid = t.oid AND d.refclassid = '1247'
    UNION ALL SELECT a.atttypid FROM @pg_class c, @pg_attribute a
      WHERE c.oid = t.typrelid AND c.relkind = 'c' AND a.attrelid = c.oid
  ) next (oid) WHERE t.oid = parts.oid)
SELECT @json_agg(@json_build_object('oid', t.oid, 'schema', n.nspname, 'name', c.relname) ORDER BY t.oid)
FROM parts, @pg_type t, @pg_class c, @pg_namespace n
WHERE t.oid = parts.oid AND c.oid = t.typrelid AND c.relkind <> 'c' AND n.oid = c.relnamespace`

// A table's row type carries the types of its columns, and a child's stands in for its parent's.
const carriersStamp = `WITH RECURSIVE parts (oid, depth, arrayed) AS (
    SELECT k.name::@oid, 0, false
    UNION ALL SELECT CASE WHEN t.typtype = 'd' THEN t.typbasetype ELSE t.typelem END,
      @int4pl(depth, 1), arrayed OR t.typtype <> 'd'
    FROM parts, @pg_type t WHERE t.oid = parts.oid AND (t.typtype = 'd' OR t.typcategory = 'A')),
  core AS (SELECT * FROM parts ORDER BY depth DESC LIMIT 1),
  carriers (oid) AS (SELECT oid FROM core WHERE oid >= '16384' UNION SELECT next.oid FROM carriers, LATERAL (
    SELECT CASE WHEN d.classid = '1247' THEN d.objid ELSE (SELECT reltype FROM @pg_class WHERE oid = d.objid) END
      FROM @pg_depend d
      WHERE d.refclassid = '1247' AND d.refobjid = carriers.oid AND (d.classid = '1247' OR d.classid = '1259')
    UNION ALL SELECT c.reltype FROM @pg_type t, @pg_inherits i, @pg_class c
      WHERE t.oid = carriers.oid AND i.inhparent = t.typrelid AND c.oid = i.inhrelid) next (oid) WHERE next.oid <> '0')
SELECT @json_build_object('core', core.oid, 'array', core.arrayed, 'kind', t.typtype, 'category', t.typcategory,
  'carriers', ARRAY(SELECT oid FROM carriers ORDER BY oid)) FROM core, @pg_type t WHERE t.oid = core.oid`
