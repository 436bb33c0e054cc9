#include <gtest/gtest.h>

#include "tests/unit/sql/support.h"

namespace viewkeeper {
namespace {

using Columns = std::vector<uint32_t>;
using Texts = std::vector<std::string>;

Catalog Load(const std::string& text) { return LoadSchema({{"s.sql", text}}, Conventions()).OrThrow(); }

TEST(Ddl, ColumnsHaveTheirDeclaredTypes) {
  const Catalog catalog = Load(R"(
    CREATE TYPE mood AS ENUM ('sad', 'happy');
    ALTER TYPE mood ADD VALUE 'calm' BEFORE 'happy';
    ALTER TYPE mood ADD VALUE IF NOT EXISTS 'sad';
    CREATE DOMAIN money2 AS numeric(14,2);
    CREATE DOMAIN price AS money2 CHECK (VALUE > 0);
    CREATE TABLE t (a bigserial, b mood[], c price, d public.citext, e char, f timestamp(3), g float(10), h geometry(Point),
                    i int GENERATED ALWAYS AS IDENTITY, j int GENERATED ALWAYS AS (i + 1) STORED, k text DEFAULT '');
    ALTER TABLE t ADD COLUMN l interval, ALTER k TYPE varchar(5), ALTER k DROP DEFAULT, ALTER e SET NOT NULL;)");
  const std::vector<Column>& columns = catalog.tables.at(0).columns;
  EXPECT_EQ(Listing(columns),
            "a bigint, b mood[], c numeric(14,2), d citext, e character(1), f timestamp(3) without time zone, g real, "
            "h geometry, i integer, j integer, k character varying(5), l interval");
  EXPECT_EQ(columns[1].type.detail->labels, (Texts{"sad", "calm", "happy"}));
  std::string flags;
  for (const Column& column : columns) {
    if (column.not_null) flags += column.name + ":not-null ";
    if (column.has_default) flags += column.name + ":default ";
    if (column.generated) flags += column.name + ":generated ";
  }
  EXPECT_EQ(flags, "a:not-null a:default e:not-null i:not-null i:default j:generated ");
}

TEST(Ddl, KeysComeFromEachFormOfDeclaration) {
  const std::pair<const char*, Columns> cases[] = {
      {"(a int, b int PRIMARY KEY)", {1}},
      {"(PRIMARY KEY (b, a), a int, b int)", {1, 0}},
      {"(a int, b int); ALTER TABLE ONLY t ADD CONSTRAINT k PRIMARY KEY (a)", {0}},
      {"(a int, b int); CREATE UNIQUE INDEX i ON t (b); ALTER TABLE t ADD PRIMARY KEY USING INDEX i", {1}},
      {"(a int PRIMARY KEY, b int); ALTER TABLE t DROP CONSTRAINT t_pkey, ADD PRIMARY KEY (b)", {1}},
      {"(a int, b int NOT NULL UNIQUE); ALTER TABLE t REPLICA IDENTITY USING INDEX t_b_key", {1}},
      {"(a int NOT NULL); CREATE UNIQUE INDEX ON t (a); ALTER TABLE t REPLICA IDENTITY USING INDEX t_a_idx", {0}},
      {"(a int PRIMARY KEY, b int NOT NULL UNIQUE); ALTER TABLE t REPLICA IDENTITY USING INDEX t_b_key", {0}},
      {"(a int PRIMARY KEY UNIQUE DEFERRABLE)", {0}},
      {"(a int, LIKE model INCLUDING ALL)", {1}},
  };
  for (const auto& [ddl, key] : cases) {
    const Catalog catalog = Load(
        std::string("CREATE TABLE model (m int PRIMARY KEY); CREATE MATERIALIZED VIEW v AS TABLE t; CREATE TABLE t ") +
        ddl);
    EXPECT_EQ(catalog.tables.at(1).key, key) << ddl;
  }
}

TEST(Ddl, ReadsADump) {
  const Catalog catalog = Load(R"sql(--
\restrict it's-a-key
SET standard_conforming_strings = on;
SELECT pg_catalog.set_config('search_path', '', false);
ALTER TABLE ONLY shop.events DROP CONSTRAINT events_pkey;
DROP TABLE shop.events;
CREATE SCHEMA shop;
CREATE FUNCTION public.touch() RETURNS trigger LANGUAGE plpgsql AS $_$ BEGIN RETURN $$;$$; END $_$;
CREATE TABLE public.orders (id bigint NOT NULL, parent bigint, words tsvector);
COMMENT ON TABLE public.orders IS E'it\'s; /* not a comment';
CREATE SEQUENCE public.orders_id_seq; /* a /* nested; */ comment */
ALTER TABLE public.orders_id_seq OWNER TO postgres;
CREATE TABLE shop.events (id int NOT NULL, order_id bigint) PARTITION BY RANGE (id);
CREATE TABLE shop.old (id int NOT NULL, order_id bigint) PARTITION BY HASH (id);
CREATE TABLE shop.older PARTITION OF shop.old FOR VALUES WITH (MODULUS 1, REMAINDER 0);
CREATE VIEW public.unused AS SELECT ts_rank(words, 'x') FROM public.orders;
CREATE VIEW public.live AS SELECT NULL::bigint AS id;
CREATE MATERIALIZED VIEW shop."Totals" AS
 SELECT live.id FROM public.live
  WITH NO DATA;
COPY public.orders (id) FROM stdin;
1	it's
\.
ALTER TABLE ONLY shop.events ATTACH PARTITION shop.old FOR VALUES FROM (0) TO (10);
ALTER TABLE ONLY public.orders ADD CONSTRAINT orders_pkey PRIMARY KEY (id);
ALTER TABLE ONLY shop.events REPLICA IDENTITY FULL;
CREATE OR REPLACE VIEW public.live AS SELECT orders.* FROM public.orders GROUP BY id WITH LOCAL CHECK OPTION;
CREATE TRIGGER t BEFORE UPDATE ON public.orders FOR EACH ROW EXECUTE FUNCTION public.touch();
ALTER TABLE shop.events ADD FOREIGN KEY (order_id) REFERENCES public.orders ON DELETE CASCADE;
ALTER TABLE public.orders ADD FOREIGN KEY (parent) REFERENCES elsewhere (id);
GRANT SELECT ON public.orders TO reader;
\unrestrict key
)sql");
  ASSERT_EQ(catalog.tables.size(), 2);
  const Table& events = catalog.tables[1];
  EXPECT_EQ(events.QualifiedName(), "shop.events");
  EXPECT_EQ(events.place, "s.sql:13:14");
  EXPECT_EQ(events.partitions, (Texts{"shop.old", "shop.older"}));
  EXPECT_EQ(events.replica_identity, ReplicaIdentity::kFull);
  ASSERT_EQ(events.foreign_keys.size(), 1);
  EXPECT_EQ(events.foreign_keys[0].columns, Columns{1});
  EXPECT_EQ(events.foreign_keys[0].parent_columns, Columns{0});
  EXPECT_TRUE(events.foreign_keys[0].cascades);
  EXPECT_EQ(catalog.views.at(0).name, "Totals");
  EXPECT_EQ(catalog.views[0].select_sql, "SELECT live.id FROM public.live");
  EXPECT_EQ(catalog.named_queries,
            (decltype(catalog.named_queries){{"live", "SELECT orders.* FROM public.orders GROUP BY id"}}));
  EXPECT_EQ(catalog.notes,
            Texts{"s.sql:30:31: the foreign key to elsewhere is passed over, since that is not a source table here"});
}

TEST(Ddl, FilesMayComeInAnyOrder) {
  std::vector<SchemaFile> files = {
      {"a.sql", "CREATE MATERIALIZED VIEW top (n) AS SELECT * FROM base; CREATE UNIQUE INDEX ON base (m)"},
      {"b.sql", "ALTER TABLE IF EXISTS gone ADD x int; ALTER TABLE IF EXISTS t ADD PRIMARY KEY (m)"},
      {"c.sql", "CREATE TABLE t (m mood); CREATE MATERIALIZED VIEW base AS SELECT m FROM t"},
      {"d.sql", "CREATE TYPE mood AS ENUM ('ok')"}};
  const auto by_path = [](const SchemaFile& left, const SchemaFile& right) { return left.path < right.path; };
  do {
    const Catalog catalog = LoadSchema(files, Conventions()).OrThrow();
    ASSERT_EQ(catalog.views.size(), 2);
    EXPECT_EQ(catalog.views[0].declared_key, Columns{0});
    EXPECT_EQ(Listing(catalog.views[1].columns), "n mood");
    EXPECT_EQ(catalog.views[1].query->sources.at(0).kind, Source::Kind::kView);
    EXPECT_EQ(catalog.views[1].select_sql, R"(SELECT * FROM (SELECT * FROM base) AS "top" ("n"))");
  } while (std::next_permutation(files.begin(), files.end(), by_path));
}

TEST(Ddl, AByteOrderMarkAndCrlfChangeNothing) {
  const Catalog catalog =
      Load("\xef\xbb\xbf\\set x 1\r\n-- note\r\nCREATE MATERIALIZED VIEW v AS SELECT 'a\r\nb';\r\n");
  EXPECT_EQ(catalog.views.at(0).place, "s.sql:3:26");
  EXPECT_EQ(catalog.views[0].query->outputs[0]->constant.bytes(), "a\nb");
}

TEST(Ddl, TheSearchPathPlacesAndFindsNames) {
  const Catalog catalog = Load(R"(
    CREATE TABLE t (a int PRIMARY KEY);
    SET search_path TO "$user", shop, public;
    CREATE TABLE t (b int PRIMARY KEY);
    CREATE MATERIALIZED VIEW v AS SELECT * FROM t, public.t;)");
  EXPECT_EQ(catalog.tables.at(1).QualifiedName(), "shop.t");
  EXPECT_EQ(Listing(catalog.views.at(0).columns), "b integer, a integer");
}

TEST(Ddl, AStarLeavesOutColumnsAddedAfterTheView) {
  const Catalog catalog = Load(R"(
    CREATE TABLE t (a int PRIMARY KEY);
    CREATE MATERIALIZED VIEW early AS TABLE t;
    ALTER TABLE t ADD b text;
    CREATE MATERIALIZED VIEW late AS TABLE t;)");
  EXPECT_EQ(Listing(catalog.views.at(0).columns), "a integer");
  EXPECT_EQ(Listing(catalog.views.at(1).columns), "a integer, b text");
}

TEST(Ddl, IndexesGiveAKeyLookupPathsOrNotes) {
  const Catalog catalog = LoadWithTables(R"(CREATE MATERIALIZED VIEW v AS SELECT id, code, client, tags FROM orders;
CREATE UNIQUE INDEX ON v (code) WHERE client > 0;
CREATE UNIQUE INDEX ON v (client, lower(code));
CREATE UNIQUE INDEX ON v (client, id) INCLUDE (code);
CREATE INDEX ON v (code DESC, id DESC NULLS LAST);
CREATE INDEX ON v USING gin (tags);
CREATE UNIQUE INDEX ON v (code);)")
                              .OrThrow();
  const View& view = catalog.views.at(0);
  EXPECT_EQ(view.declared_key, (Columns{2, 0}));
  Texts names;
  for (const ViewIndex& index : view.indexes) names.push_back(index.name);
  ASSERT_EQ(names, (Texts{"v_code_idx", "v_client_lower_idx", "v_code_id_idx", "v_code_idx1"}));
  EXPECT_EQ(view.indexes[1].columns, (std::vector<IndexColumn>{{2}}));
  EXPECT_EQ(view.indexes[2].columns, (std::vector<IndexColumn>{{1, {true, true}}, {0, {true, false}}}));
  ASSERT_EQ(catalog.notes.size(), 2);
  EXPECT_TRUE(catalog.notes[0].starts_with("s.sql:3:24: index v_client_lower_idx is kept only up to an expression"));
  EXPECT_EQ(catalog.notes[1], "s.sql:6:17: index v_tags_idx is passed over: gin indexes are not supported");
}

TEST(Ddl, TextTakesTheLocaleUnlessItNamesACollation) {
  const Catalog catalog = LoadSchema({{"s.sql", R"(
    CREATE COLLATION german (provider = icu, locale = 'de');
    CREATE TABLE t (a text PRIMARY KEY, b text COLLATE german);
    CREATE MATERIALIZED VIEW v AS SELECT a, b, a || b AS c, b COLLATE "C" AS d, 'x' AS e FROM t)"}},
                                     Conventions::Make("UTC", "sv-x-icu").OrThrow())
                              .OrThrow();
  Texts collations;
  for (const Field& column : catalog.views.at(0).columns) collations.push_back(column.type.detail->collation);
  EXPECT_EQ(collations, (Texts{"sv", "de", "de", "C", "sv"}));
}

TEST(Ddl, ARetentionRuleReadsItsTablesColumnsByPosition) {
  const Catalog catalog =
      LoadWithTables("CREATE MATERIALIZED VIEW v AS TABLE orders", {" Volumes = order_id = 5 -- five"}).OrThrow();
  const Retention& rule = catalog.retention.at(0);
  EXPECT_EQ(rule.table, 1);
  EXPECT_EQ(rule.predicate_sql, " order_id = 5");
  EXPECT_EQ(rule.predicate->args.at(0)->slot, 1);
}

}  // namespace
}  // namespace viewkeeper
