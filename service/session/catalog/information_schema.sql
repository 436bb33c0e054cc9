
-- PostgreSQL leaves materialized views out of the information schema. Here they are all there is, so they are listed.

CREATE VIEW information_schema.schemata AS
  SELECT current_database() AS catalog_name, nspname AS schema_name, pg_get_userbyid(nspowner) AS schema_owner
  FROM pg_namespace;

CREATE VIEW information_schema.tables AS
  SELECT current_database() AS table_catalog, 'public'::name AS table_schema, name AS table_name,
         CASE kind WHEN 'm' THEN 'VIEW' ELSE 'BASE TABLE' END AS table_type, 'NO' AS is_insertable_into,
         'NO' AS is_typed
  FROM viewkeeper_catalog.relations WHERE kind IN ('m', 'r');

CREATE VIEW information_schema.views AS
  SELECT current_database() AS table_catalog, schemaname AS table_schema, matviewname AS table_name,
         definition AS view_definition, 'NONE' AS check_option, 'NO' AS is_updatable, 'NO' AS is_insertable_into
  FROM pg_matviews;

CREATE VIEW information_schema.columns AS
  SELECT current_database() AS table_catalog, 'public'::name AS table_schema, r.name AS table_name,
         a.name AS column_name, a.number::integer AS ordinal_position, NULL::text AS column_default,
         'YES' AS is_nullable,
         CASE t.category WHEN 'A' THEN 'ARRAY' WHEN 'E' THEN 'USER-DEFINED' ELSE format_type(t.oid, NULL) END
           AS data_type,
         CASE WHEN t.category = 'S' THEN nullif(a.modifier, -1) - 4 END AS character_maximum_length,
         CASE t.name WHEN 'numeric' THEN (nullif(a.modifier, -1) - 4) / 65536 WHEN 'float4' THEN 24
                     WHEN 'float8' THEN 53 ELSE CASE WHEN t.category = 'N' THEN 8 * t.length END END
           AS numeric_precision,
         CASE WHEN t.name = 'numeric' THEN (nullif(a.modifier, -1) - 4) % 65536 WHEN t.name LIKE 'int_' THEN 0 END
           AS numeric_scale,
         CASE WHEN t.name = 'date' THEN 0
              WHEN t.category IN ('D', 'T') THEN coalesce(nullif(a.modifier, -1) % 65536, 6) END AS datetime_precision,
         NULL::name AS collation_name, NULL::name AS domain_name, current_database() AS udt_catalog,
         t.namespace::regnamespace::name AS udt_schema, t.name AS udt_name, 'NO' AS is_identity,
         'NEVER' AS is_generated, 'NO' AS is_updatable
  FROM viewkeeper_catalog.relations r
  JOIN viewkeeper_catalog.attributes a ON a.relation = r.oid
  JOIN viewkeeper_catalog.types t ON t.oid = a.type
  WHERE r.kind IN ('m', 'r');

CREATE VIEW information_schema.table_constraints AS
  SELECT current_database() AS constraint_catalog, 'public'::name AS constraint_schema, c.conname AS constraint_name,
         current_database() AS table_catalog, 'public'::name AS table_schema, r.name AS table_name,
         'PRIMARY KEY' AS constraint_type, 'NO' AS is_deferrable, 'NO' AS initially_deferred
  FROM pg_constraint c JOIN viewkeeper_catalog.relations r ON r.oid = c.conrelid;

CREATE VIEW information_schema.key_column_usage AS
  SELECT current_database() AS constraint_catalog, 'public'::name AS constraint_schema, c.conname AS constraint_name,
         current_database() AS table_catalog, 'public'::name AS table_schema, r.name AS table_name,
         a.name AS column_name, a.number::integer AS ordinal_position, NULL::integer AS position_in_unique_constraint
  FROM pg_constraint c
  JOIN viewkeeper_catalog.relations r ON r.oid = c.conrelid
  JOIN viewkeeper_catalog.attributes a ON a.relation = c.conindid;
