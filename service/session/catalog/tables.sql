
-- OIDs that are PostgreSQL's own: 10 the owner, 11 pg_catalog, 2200 public, 2 heap, 403 btree, 100 the default
-- collation, 1663 the default tablespace.

CREATE VIEW pg_catalog.pg_namespace AS
  SELECT oid::oid, nspname::name, 10::oid AS nspowner, NULL::text[] AS nspacl
  FROM (VALUES (11, 'pg_catalog'), (2200, 'public'), (13000, 'information_schema')) AS schemas (oid, nspname);

CREATE VIEW pg_catalog.pg_database AS
  SELECT 16000::oid AS oid, current_database() AS datname, 10::oid AS datdba, 6 AS encoding,
         'c'::"char" AS datlocprovider, false AS datistemplate, true AS datallowconn, -1 AS datconnlimit,
         1663::oid AS dattablespace, current_setting('lc_collate') AS datcollate,
         current_setting('lc_ctype') AS datctype, NULL::text AS daticulocale, NULL::text[] AS datacl;

CREATE VIEW pg_catalog.pg_roles AS
  SELECT 10::oid AS oid, pg_get_userbyid(10) AS rolname, false AS rolsuper, true AS rolinherit, false AS rolcreaterole,
         false AS rolcreatedb, true AS rolcanlogin, false AS rolreplication, -1 AS rolconnlimit,
         NULL::timestamptz AS rolvaliduntil, false AS rolbypassrls;

CREATE VIEW pg_catalog.pg_tablespace AS SELECT 1663::oid AS oid, 'pg_default'::name AS spcname, 10::oid AS spcowner;

CREATE VIEW pg_catalog.pg_am AS
  SELECT oid::oid, amname::name, amtype::"char"
  FROM (VALUES (2, 'heap', 't'), (403, 'btree', 'i')) AS methods (oid, amname, amtype);

CREATE VIEW pg_catalog.pg_collation AS
  SELECT 100::oid AS oid, 'default'::name AS collname, 11::oid AS collnamespace, 10::oid AS collowner;

CREATE VIEW pg_catalog.pg_settings AS SELECT name, setting FROM viewkeeper_catalog.settings;

CREATE VIEW pg_catalog.pg_class AS
  SELECT oid, name AS relname, namespace AS relnamespace, 0::oid AS reltype, 0::oid AS reloftype, 10::oid AS relowner,
         (CASE kind WHEN 'i' THEN 403 WHEN 'v' THEN 0 ELSE 2 END)::oid AS relam, 0::oid AS reltablespace,
         0 AS relpages, -1::real AS reltuples, 0::oid AS reltoastrelid, has_index AS relhasindex,
         false AS relisshared, 'p'::"char" AS relpersistence, kind AS relkind, columns AS relnatts,
         0::smallint AS relchecks, false AS relhasrules, false AS relhastriggers, false AS relhassubclass,
         false AS relrowsecurity, false AS relforcerowsecurity, true AS relispopulated, 'd'::"char" AS relreplident,
         false AS relispartition, ARRAY['=r/viewkeeper'] AS relacl, NULL::text[] AS reloptions,
         NULL::text AS relpartbound
  FROM viewkeeper_catalog.relations;

CREATE VIEW pg_catalog.pg_attribute AS
  SELECT relation AS attrelid, name AS attname, type AS atttypid, -1 AS attstattarget, length AS attlen,
         number AS attnum, dimensions AS attndims, modifier AS atttypmod,
         (CASE length WHEN -1 THEN 'x' ELSE 'p' END)::"char" AS attstorage, ''::"char" AS attcompression,
         false AS attnotnull, false AS atthasdef, ''::"char" AS attidentity, ''::"char" AS attgenerated,
         false AS attisdropped, true AS attislocal, 0 AS attinhcount, 0::oid AS attcollation, NULL::text[] AS attacl,
         NULL::text[] AS attoptions, NULL::text[] AS attfdwoptions
  FROM viewkeeper_catalog.attributes;

CREATE VIEW pg_catalog.pg_type AS
  SELECT oid, name AS typname, namespace AS typnamespace, 10::oid AS typowner, length AS typlen,
         length IN (1, 2, 4, 8) AS typbyval, kind AS typtype, category AS typcategory, true AS typisdefined,
         ','::"char" AS typdelim, 0::oid AS typrelid, element AS typelem, array_type AS typarray,
         (CASE WHEN category = 'A' THEN 'array_in' WHEN kind = 'e' THEN 'enum_in' ELSE name || 'in' END)::regproc
           AS typinput,
         false AS typnotnull, 0::oid AS typbasetype, -1 AS typtypmod, 0 AS typndims, 0::oid AS typcollation,
         NULL::text AS typdefault, NULL::text[] AS typacl
  FROM viewkeeper_catalog.types;

CREATE VIEW pg_catalog.pg_enum AS
  SELECT oid, type AS enumtypid, number::real AS enumsortorder, label AS enumlabel FROM viewkeeper_catalog.labels;

CREATE VIEW pg_catalog.pg_index AS
  SELECT oid AS indexrelid, relation AS indrelid, cardinality(columns)::smallint AS indnatts,
         cardinality(columns)::smallint AS indnkeyatts, is_key AS indisunique, false AS indnullsnotdistinct,
         is_key AS indisprimary, false AS indisexclusion, true AS indimmediate, false AS indisclustered,
         true AS indisvalid, true AS indisready, true AS indislive, false AS indisreplident, columns AS indkey,
         ARRAY(SELECT 0::smallint FROM unnest(columns))::int2vector AS indclass, options AS indoption,
         NULL::text AS indexprs, NULL::text AS indpred
  FROM viewkeeper_catalog.indexes;

CREATE VIEW pg_catalog.pg_constraint AS
  SELECT i.oid, r.name AS conname, r.namespace AS connamespace, 'p'::"char" AS contype, false AS condeferrable,
         false AS condeferred, true AS convalidated, i.relation AS conrelid, 0::oid AS contypid, i.oid AS conindid,
         0::oid AS conparentid, 0::oid AS confrelid, ' '::"char" AS confupdtype, ' '::"char" AS confdeltype,
         ' '::"char" AS confmatchtype, true AS conislocal, true AS connoinherit, i.columns::smallint[] AS conkey,
         NULL::smallint[] AS confkey, NULL::text AS conbin
  FROM viewkeeper_catalog.indexes i JOIN viewkeeper_catalog.relations r ON r.oid = i.oid
  WHERE i.is_key;

CREATE VIEW pg_catalog.pg_matviews AS
  SELECT 'public'::name AS schemaname, name AS matviewname, pg_get_userbyid(10) AS matviewowner,
         NULL::name AS tablespace, has_index AS hasindexes, true AS ispopulated, pg_get_viewdef(oid) AS definition
  FROM viewkeeper_catalog.relations WHERE kind = 'm';

CREATE VIEW pg_catalog.pg_tables AS
  SELECT 'public'::name AS schemaname, name AS tablename, pg_get_userbyid(10) AS tableowner, NULL::name AS tablespace,
         has_index AS hasindexes, false AS hasrules, false AS hastriggers, false AS rowsecurity
  FROM viewkeeper_catalog.relations WHERE kind = 'r';

CREATE VIEW pg_catalog.pg_indexes AS
  SELECT 'public'::name AS schemaname, t.name AS tablename, r.name AS indexname, NULL::name AS tablespace,
         pg_get_indexdef(i.oid) AS indexdef
  FROM viewkeeper_catalog.indexes i
  JOIN viewkeeper_catalog.relations r ON r.oid = i.oid
  JOIN viewkeeper_catalog.relations t ON t.oid = i.relation;

-- Kinds of object of which there are none here.
CREATE TABLE pg_catalog.pg_attrdef (oid oid, adrelid oid, adnum smallint, adbin text);
CREATE TABLE pg_catalog.pg_auth_members (roleid oid, member oid, grantor oid, admin_option boolean);
CREATE TABLE pg_catalog.pg_depend (
  classid oid, objid oid, objsubid integer, refclassid oid, refobjid oid, refobjsubid integer, deptype "char");
CREATE TABLE pg_catalog.pg_description (objoid oid, classoid oid, objsubid integer, description text);
CREATE TABLE pg_catalog.pg_extension (oid oid, extname name, extowner oid, extnamespace oid, extversion text);
CREATE TABLE pg_catalog.pg_inherits (inhrelid oid, inhparent oid, inhseqno integer, inhdetachpending boolean);
CREATE TABLE pg_catalog.pg_opclass (
  oid oid, opcmethod oid, opcname name, opcnamespace oid, opcintype oid, opcdefault boolean);
CREATE TABLE pg_catalog.pg_partitioned_table (partrelid oid, partstrat "char", partnatts smallint);
CREATE TABLE pg_catalog.pg_policy (
  oid oid, polname name, polrelid oid, polcmd "char", polpermissive boolean, polroles oid[], polqual text,
  polwithcheck text);
CREATE TABLE pg_catalog.pg_proc (
  oid oid, proname name, pronamespace oid, proowner oid, prokind "char", proretset boolean, prorettype oid);
CREATE TABLE pg_catalog.pg_publication (oid oid, pubname name, pubowner oid, puballtables boolean);
CREATE TABLE pg_catalog.pg_publication_namespace (oid oid, pnpubid oid, pnnspid oid);
CREATE TABLE pg_catalog.pg_publication_rel (oid oid, prpubid oid, prrelid oid, prqual text, prattrs int2vector);
CREATE TABLE pg_catalog.pg_range (rngtypid oid, rngsubtype oid, rngmultitypid oid);
CREATE TABLE pg_catalog.pg_rewrite (oid oid, rulename name, ev_class oid, ev_type "char", ev_enabled "char");
CREATE TABLE pg_catalog.pg_sequence (
  seqrelid oid, seqtypid oid, seqstart bigint, seqincrement bigint, seqmax bigint, seqmin bigint, seqcache bigint,
  seqcycle boolean);
CREATE TABLE pg_catalog.pg_statistic_ext (
  oid oid, stxrelid oid, stxname name, stxnamespace oid, stxstattarget integer, stxkeys int2vector, stxkind "char"[]);
