-- PostgreSQL's catalog, as far as clients read it. These files are bound like a schema file, but never run.

-- The catalog's types are held as commoner ones. The functions "TYPE in", "TYPE out" and "TYPE subscript" say how they
-- differ.
CREATE DOMAIN pg_catalog.oid AS bigint;
CREATE DOMAIN pg_catalog.name AS text;
CREATE DOMAIN pg_catalog."char" AS text;
CREATE DOMAIN pg_catalog.regclass AS bigint;
CREATE DOMAIN pg_catalog.regtype AS bigint;
CREATE DOMAIN pg_catalog.regnamespace AS bigint;
CREATE DOMAIN pg_catalog.regproc AS text;
CREATE DOMAIN pg_catalog.int2vector AS smallint[];

-- The facts. Their rows come from system_catalog.cc, but for those of `settings`, which are the session's.
CREATE TABLE viewkeeper_catalog.relations (
  oid oid, name name, namespace oid, kind "char", columns smallint, has_index boolean, definition text);
CREATE TABLE viewkeeper_catalog.attributes (
  relation oid, number smallint, name name, type oid, modifier integer, length smallint, dimensions integer);
CREATE TABLE viewkeeper_catalog.indexes (
  oid oid, relation oid, is_key boolean, columns int2vector, options int2vector, column_list text);
CREATE TABLE viewkeeper_catalog.types (
  oid oid, name name, namespace oid, kind "char", category "char", length smallint, element oid, array_type oid,
  before_modifier text, after_modifier text);
CREATE TABLE viewkeeper_catalog.labels (oid oid, type oid, number integer, label name);
CREATE TABLE viewkeeper_catalog.settings (name text, setting text);

-- Their bodies are in execution.cc.
CREATE FUNCTION pg_catalog.current_setting(text, boolean DEFAULT false) RETURNS text LANGUAGE internal AS '';
CREATE FUNCTION pg_catalog.set_config(text, text, boolean) RETURNS text LANGUAGE internal AS '';
CREATE FUNCTION pg_catalog.current_schemas(boolean) RETURNS name[] LANGUAGE internal AS '';
CREATE FUNCTION pg_catalog.pg_backend_pid() RETURNS integer LANGUAGE internal AS '';
CREATE FUNCTION pg_catalog.pg_sleep(double precision) RETURNS text LANGUAGE internal AS '';
CREATE FUNCTION pg_catalog."no such object"(kind text, name text) RETURNS oid LANGUAGE internal AS '';

-- The session.
CREATE FUNCTION pg_catalog.version() RETURNS text
  RETURN 'PostgreSQL ' || current_setting('server_version') || ' (viewkeeper)';
CREATE FUNCTION pg_catalog.current_database() RETURNS name RETURN 'viewkeeper';
CREATE FUNCTION pg_catalog."current_catalog"() RETURNS name RETURN current_database();
CREATE FUNCTION pg_catalog."current_schema"() RETURNS name RETURN (current_schemas(false))[1];
CREATE FUNCTION pg_catalog."session_user"() RETURNS name RETURN current_setting('session_authorization');
CREATE FUNCTION pg_catalog."current_user"() RETURNS name RETURN session_user;
CREATE FUNCTION pg_catalog."current_role"() RETURNS name RETURN session_user;
CREATE FUNCTION pg_catalog."user"() RETURNS name RETURN session_user;
CREATE FUNCTION pg_catalog.pg_is_in_recovery() RETURNS boolean RETURN true;
CREATE FUNCTION pg_catalog.pg_advisory_unlock_all() RETURNS text RETURN '';
CREATE FUNCTION pg_catalog.getdatabaseencoding() RETURNS name RETURN current_setting('server_encoding');
CREATE FUNCTION pg_catalog.pg_client_encoding() RETURNS name RETURN current_setting('client_encoding');
CREATE FUNCTION pg_catalog.pg_encoding_to_char(integer) RETURNS name RETURN CASE $1 WHEN 6 THEN 'UTF8' ELSE '' END;
CREATE FUNCTION pg_catalog.pg_get_userbyid(oid) RETURNS name STRICT RETURN 'viewkeeper';

-- Names of objects.
CREATE FUNCTION pg_catalog."bare name"(text) RETURNS text
  RETURN CASE WHEN $1 LIKE '%"' THEN replace(substring($1 FROM '^(?:[^".]*\.|"public"\.)?"(.*)"$'), '""', '"')
              ELSE regexp_replace(lower($1), '^"?(public|pg_catalog)"?\.', '') END;
CREATE FUNCTION pg_catalog.to_regclass(text) RETURNS regclass
  RETURN (SELECT oid FROM viewkeeper_catalog.relations WHERE name = "bare name"($1) LIMIT 1);
CREATE FUNCTION pg_catalog.to_regtype(text) RETURNS regtype
  RETURN (SELECT oid FROM viewkeeper_catalog.types
          WHERE "bare name"($1) IN (name, before_modifier || after_modifier,
                                    (SELECT e.name || '[]' FROM viewkeeper_catalog.types e WHERE e.oid = types.element),
                                    CASE name WHEN 'int4' THEN 'int' WHEN 'numeric' THEN 'decimal' END) LIMIT 1);
CREATE FUNCTION pg_catalog.to_regnamespace(text) RETURNS regnamespace
  RETURN (SELECT oid FROM pg_namespace WHERE nspname = "bare name"($1));
CREATE FUNCTION pg_catalog."oid or else"(name text, found oid, kind text) RETURNS oid
  RETURN CASE WHEN name ~ '^[0-9]+$' THEN name::bigint ELSE coalesce(found, "no such object"(kind, name)) END;
CREATE FUNCTION pg_catalog."regclass in"(text) RETURNS oid RETURN "oid or else"($1, to_regclass($1), 'relation');
CREATE FUNCTION pg_catalog."regtype in"(text) RETURNS oid RETURN "oid or else"($1, to_regtype($1), 'type');
CREATE FUNCTION pg_catalog."regnamespace in"(text) RETURNS oid RETURN "oid or else"($1, to_regnamespace($1), 'schema');
CREATE FUNCTION pg_catalog."regproc in"(text) RETURNS text RETURN "bare name"($1);
CREATE FUNCTION pg_catalog."regclass out"(oid) RETURNS text
  RETURN coalesce((SELECT quote_ident(name) FROM viewkeeper_catalog.relations WHERE oid = $1), $1::text);
CREATE FUNCTION pg_catalog."regtype out"(oid) RETURNS text
  RETURN CASE $1 WHEN 0 THEN '-' ELSE format_type($1, NULL) END;
CREATE FUNCTION pg_catalog."regnamespace out"(oid) RETURNS text
  RETURN coalesce((SELECT nspname::text FROM pg_namespace WHERE oid = $1), $1::text);
CREATE FUNCTION pg_catalog."int2vector[] out"(smallint[]) RETURNS text RETURN array_to_string($1, ' ');
CREATE FUNCTION pg_catalog."int2vector[] subscript"(integer) RETURNS integer RETURN $1 + 1;

CREATE FUNCTION pg_catalog.format_type(type oid, modifier integer) RETURNS text
  RETURN (SELECT before_modifier || CASE
            WHEN coalesce(modifier, -1) < 0 THEN ''
            WHEN before_modifier = 'numeric'
              THEN format('(%s,%s)', (modifier - 4) / 65536, ((modifier - 4) % 65536 + 1024) % 2048 - 1024)
            WHEN before_modifier LIKE 'character%' THEN format('(%s)', modifier - 4)
            ELSE format('(%s)', modifier % 65536) END || after_modifier
          FROM viewkeeper_catalog.types WHERE oid = type);

CREATE FUNCTION pg_catalog."schema is visible"(oid) RETURNS boolean
  RETURN $1 = 11 OR "regnamespace out"($1) = ANY (current_schemas(false));
CREATE FUNCTION pg_catalog.pg_table_is_visible(oid) RETURNS boolean
  RETURN (SELECT "schema is visible"(namespace) FROM viewkeeper_catalog.relations WHERE oid = $1);
CREATE FUNCTION pg_catalog.pg_type_is_visible(oid) RETURNS boolean
  RETURN (SELECT "schema is visible"(namespace) FROM viewkeeper_catalog.types WHERE oid = $1);
CREATE FUNCTION pg_catalog.pg_collation_is_visible(oid) RETURNS boolean RETURN true;

-- Definitions. A view's key is presented as a primary key.
CREATE FUNCTION pg_catalog.pg_get_viewdef(oid, pretty boolean DEFAULT false) RETURNS text
  RETURN (SELECT definition || ';' FROM viewkeeper_catalog.relations WHERE oid = $1);
CREATE FUNCTION pg_catalog.pg_get_indexdef(oid, part integer DEFAULT 0, pretty boolean DEFAULT false) RETURNS text
  RETURN (SELECT CASE part
            WHEN 0 THEN format('CREATE %sINDEX %s ON %s%s USING btree (%s)', CASE WHEN is_key THEN 'UNIQUE ' END,
                               oid::regclass::text, CASE WHEN NOT pretty THEN 'public.' END, relation::regclass::text,
                               column_list)
            ELSE (SELECT quote_ident(a.name) FROM viewkeeper_catalog.attributes a
                  WHERE a.relation = $1 AND a.number = part) END
          FROM viewkeeper_catalog.indexes WHERE oid = $1);
CREATE FUNCTION pg_catalog.pg_get_constraintdef(oid, pretty boolean DEFAULT false) RETURNS text
  RETURN (SELECT format('PRIMARY KEY (%s)', column_list) FROM viewkeeper_catalog.indexes WHERE oid = $1 AND is_key);
CREATE FUNCTION pg_catalog.pg_get_expr(text, oid, pretty boolean DEFAULT false) RETURNS text RETURN $1;

-- Whoever may connect may read everything, and write nothing.
CREATE FUNCTION pg_catalog.has_table_privilege(oid, text) RETURNS boolean RETURN $2 ILIKE '%select%';
CREATE FUNCTION pg_catalog.has_schema_privilege(oid, text) RETURNS boolean RETURN $2 ILIKE '%usage%';
CREATE FUNCTION pg_catalog.has_database_privilege(text, text) RETURNS boolean RETURN $2 ILIKE '%connect%';
CREATE FUNCTION pg_catalog.pg_has_role(name, text) RETURNS boolean RETURN $1 = current_user;

-- What no object here has, or is not known.
CREATE FUNCTION pg_catalog.obj_description(oid, name DEFAULT '') RETURNS text RETURN NULL;
CREATE FUNCTION pg_catalog.shobj_description(oid, name) RETURNS text RETURN NULL;
CREATE FUNCTION pg_catalog.col_description(oid, integer) RETURNS text RETURN NULL;
CREATE FUNCTION pg_catalog.pg_get_serial_sequence(text, text) RETURNS text RETURN NULL;
CREATE FUNCTION pg_catalog.pg_get_ruledef(oid, pretty boolean DEFAULT false) RETURNS text RETURN NULL;
CREATE FUNCTION pg_catalog.pg_get_statisticsobjdef_columns(oid) RETURNS text RETURN NULL;
CREATE FUNCTION pg_catalog.pg_relation_is_publishable(oid) RETURNS boolean RETURN false;
CREATE FUNCTION pg_catalog.pg_table_size(oid) RETURNS bigint RETURN NULL;
CREATE FUNCTION pg_catalog.pg_database_size(name) RETURNS bigint RETURN NULL;
CREATE FUNCTION pg_catalog.pg_size_pretty(bigint) RETURNS text
  RETURN CASE WHEN abs($1) < 10240 THEN $1 || ' bytes'
              WHEN abs($1) < 10485248 THEN round($1 / 1024.0) || ' kB'
              WHEN abs($1) < 10736893952 THEN round($1 / 1048576.0) || ' MB'
              ELSE round($1 / 1073741824.0) || ' GB' END;
CREATE FUNCTION pg_catalog.pg_get_function_arguments(oid) RETURNS text RETURN NULL;
CREATE FUNCTION pg_catalog.pg_get_function_result(oid) RETURNS text RETURN NULL;
CREATE FUNCTION pg_catalog.pg_function_is_visible(oid) RETURNS boolean RETURN NULL;

-- Only the reserved words that the SQL standard does not have, which is what JDBC asks for.
CREATE FUNCTION pg_catalog.pg_get_keywords() RETURNS TABLE (word text) BEGIN ATOMIC
  SELECT unnest(ARRAY['analyse', 'analyze', 'concurrently', 'do', 'freeze', 'ilike', 'isnull', 'limit', 'notnull',
                      'offset', 'placing', 'returning', 'variadic', 'verbose']);
END;
