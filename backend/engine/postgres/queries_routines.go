package postgres

// The catalogue queries about functions, operators and casts. See queries.go. Languages 12 and 13 are internal and C.

// routineVersion is the columns that change with the routine p.
var routineVersion = `p.oid, p.xmin, ` + namesUsed("1255", "p.oid")

// madeOfCode holds for an aggregate p with a part that is not compiled and immutable.
const madeOfCode = `coalesce((SELECT bool_or(
    (SELECT x.prolang NOT IN (12, 13) OR x.provolatile <> 'i' FROM pg_proc x WHERE x.oid = d.refobjid))
  FROM pg_depend d WHERE d.classid = 1255 AND d.objid = p.oid AND d.refclassid = 1255), false)`

// headColumns are those of a routineHead, from pg_proc p.
var headColumns = `p.oid, ` + schemaOf("p.pronamespace") + ` AS schema, p.proname AS name, p.prokind AS kind,
  p.provolatile AS volatility,
  p.prolang IN (12, 13) AND (p.prokind <> 'a' OR p.oid < 16384 OR NOT ` + madeOfCode + `) AS compiled,
  p.prolang = 12 AND p.prosrc ~ '^(multi)?range_constructor' AS constructor, p.proargtypes::oid[] AS parameters,
  p.pronargdefaults AS defaults, p.provariadic AS variadic, p.prorettype || coalesce(p.proallargtypes, '{}') AS results,
  CASE WHEN p.oid >= 16384 THEN (SELECT (SELECT extname FROM pg_extension WHERE oid = d.refobjid) FROM pg_depend d
    WHERE d.classid = 1255 AND d.objid = p.oid AND d.deptype = 'e') END AS extension`

// aggregateParts is an array of the functions that the aggregate p is made of.
const aggregateParts = `(SELECT ARRAY[aggtransfn, aggfinalfn, aggcombinefn, aggserialfn, aggdeserialfn,
    aggmtransfn, aggminvtransfn, aggmfinalfn, (SELECT oprcode FROM pg_operator WHERE oid = aggsortop)]
  FROM pg_aggregate WHERE aggfnoid = p.oid)::oid[]`

// routineColumns are those of a routineRow, from pg_proc p.
var routineColumns = headColumns + `, CASE WHEN p.oid >= 16384 THEN json_build_object(
  'signature', pg_get_function_identity_arguments(p.oid), 'owner', pg_get_userbyid(p.proowner), 'definer', p.prosecdef,
  'anonymous', p.prorettype = 2249 AND NOT coalesce(p.proargmodes && '{o,b,t}', false) OR 2249 = ANY (p.proallargtypes),
  'settings', p.proconfig, 'body', p.prosrc, 'text', CASE WHEN p.prokind <> 'a' THEN pg_get_functiondef(p.oid) END,
  'bound', CASE WHEN p.prokind <> 'a' THEN ` + calledBy(`d.classid = 1255 AND d.objid = p.oid`) + `
    ELSE ` + routineNames(aggregateParts) + ` END) END AS code`

// calledBy is the JSON of the routines that a stored query is bound to, given the conditions on pg_depend d.
func calledBy(conditions string) string {
	return routineNames(`ARRAY(SELECT CASE d.refclassid WHEN 1255 THEN d.refobjid
    ELSE (SELECT oprcode::oid FROM pg_operator WHERE oid = d.refobjid) END
  FROM pg_depend d WHERE d.refclassid IN (1255, 2617) AND ` + conditions + `)`)
}

func routineNames(oids string) string {
	return `(SELECT json_agg(
    json_build_object('oid', x.oid, 'schema', ` + schemaOf("x.pronamespace") + `, 'name', x.proname))
  FROM pg_proc x WHERE x.oid = ANY (` + oids + `))`
}

var routinesStamp = `SELECT ` + digest(routineVersion) + ` FROM @pg_proc p
WHERE p.proname = k.name::@name AND p.oid >= '16384' AND p.pronamespace = ` + stampSchema

var routinesAnswer = `SELECT json_agg(r ORDER BY r.oid) FROM (SELECT ` + routineColumns + ` FROM pg_proc p
WHERE p.proname = k.name::name AND p.pronamespace = ` + answerSchema + `) r`

var operatorStamp = `SELECT ` + digest(`o.oid, o.xmin`) + ` FROM @pg_operator o
WHERE o.oprname = k.name::@name AND o.oid >= '16384' AND o.oprnamespace = ` + stampSchema

// The planner may put an operator's commutator or negator in its place.
var operatorAnswer = `SELECT json_agg(r) FROM (SELECT array_remove(ARRAY[o.oprleft, o.oprright], 0::oid) AS operands,
  (SELECT json_agg(h) FROM (SELECT ` + headColumns + ` FROM pg_proc p WHERE p.oid = ANY (ARRAY(
    SELECT oprcode::oid FROM pg_operator WHERE oid IN (o.oid, o.oprcom, o.oprnegate)))) h) AS routines
FROM pg_operator o WHERE o.oprname = k.name::name AND o.oid >= 16384 AND o.oprnamespace = ` + answerSchema + `) r`

const castsStamp = `SELECT @sum(oid::@int8) FROM (SELECT oid FROM @pg_cast WHERE oid >= '16384'
  UNION ALL SELECT oid FROM @pg_amproc WHERE oid >= '16384'
  UNION ALL SELECT oid FROM @pg_amop WHERE oid >= '16384') made`

// Sorting, grouping and hashing run the functions of a type's operator class, as an implicit cast would.
var castsAnswer = `SELECT json_agg(r) FROM (SELECT source, target, context,
  (SELECT to_json(h) FROM (SELECT ` + headColumns + ` FROM pg_proc p WHERE p.oid = made.function) h) AS routine
FROM (SELECT castsource, casttarget, castcontext::text, castfunc FROM pg_cast WHERE oid >= 16384
  UNION ALL SELECT one, other, 's', code FROM (
    SELECT amproclefttype, amprocrighttype, amproc::oid FROM pg_amproc WHERE oid >= 16384
    UNION SELECT amoplefttype, amoprighttype, (SELECT oprcode::oid FROM pg_operator WHERE oid = amopopr)
      FROM pg_amop WHERE oid >= 16384 AND amopmethod IN (403, 405)) member (one, other, code)
  WHERE (one >= 16384 OR other >= 16384) AND (SELECT prolang NOT IN (12, 13) FROM pg_proc WHERE oid = code)
) made (source, target, context, function)) r`
