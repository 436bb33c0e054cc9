#include <gtest/gtest.h>

#include "tests/differential/trial.h"

namespace viewkeeper::differential {
namespace {

constexpr uint64_t kSeeds = 6;

struct Picked {
  const char* name;
  const char* select;
  bool may_fail_either_way = false;
};

// Shapes that the planner treats specially, and those in which random views have found faults.
const std::vector<Picked> kPicked = {
    {"summary_of_children", R"(
      SELECT o.id, v.n, v.total, v.least FROM orders o
      LEFT JOIN (SELECT parent, count(*) n, sum(ratio) total, min(at) least FROM volumes GROUP BY parent) v ON v.parent = o.id)"},
    {"latest_child", R"(
      SELECT o.id, v.label FROM orders o
      LEFT JOIN LATERAL (SELECT label FROM volumes WHERE parent = o.id ORDER BY at DESC, id LIMIT 1) v ON true)"},
    {"flat_left_join",
     "SELECT o.id, o.label, v.id AS volume, v.price FROM orders o LEFT JOIN volumes v ON v.parent = o.id"},
    {"flat_left_joins", R"(
      SELECT o.id, v.id AS volume, s.id AS scan, c.label FROM orders o
      LEFT JOIN volumes v ON v.parent = o.id AND v.flag LEFT JOIN scans s ON s.parent = v.id
      LEFT JOIN carriers c ON c.id = o.parent WHERE s.qty IS NULL OR o.flag)"},
    {"left_join_without_match", "SELECT o.id FROM orders o LEFT JOIN volumes v ON v.parent = o.id WHERE v.id IS NULL"},
    {"left_join_on_unselected_column", R"(
      SELECT o.id, c.label FROM orders o CROSS JOIN (VALUES (1), (2)) wanted(n) LEFT JOIN carriers c ON c.peer = wanted.n)"},
    {"left_join_to_filtered_table", R"(
      SELECT o.id, v.twice, w.one FROM orders o
      LEFT JOIN (SELECT parent, qty * 2 AS twice FROM volumes WHERE flag) v ON v.parent = o.id
      LEFT JOIN (SELECT id, 1 AS one FROM carriers) w ON w.id = o.parent)"},
    {"shared_existence",
     "SELECT id FROM orders o WHERE NOT EXISTS (SELECT FROM scans s WHERE s.ratio = o.ratio AND s.flag)"},
    {"joined_first_rows", R"(
      SELECT o.id, r.id AS volume FROM orders o
      LEFT JOIN (SELECT id, parent, row_number() OVER (PARTITION BY parent ORDER BY at, id) AS n FROM volumes) r
      ON r.parent = o.id AND r.n = 1)"},
    {"window_in_distinct_on", R"(
      SELECT DISTINCT ON (rank() OVER (ORDER BY qty)) id FROM orders ORDER BY rank() OVER (ORDER BY qty), id)"},
    {"subquery_repeated_in_group_by", R"(
      SELECT (SELECT c.mood FROM carriers c WHERE c.id = o.parent) AS mood, count(*) AS n FROM orders o
      GROUP BY (SELECT c.mood FROM carriers c WHERE c.id = o.parent))"},
    {"function_repeated_in_group_by", R"(
      SELECT bounded((SELECT count(*) FROM scans WHERE parent = v.id)) AS scans, count(*) AS n FROM volumes v
      GROUP BY bounded((SELECT count(*) FROM scans WHERE parent = v.id)))"},
    {"subquery_repeated_in_aggregate", R"(
      SELECT array_agg(DISTINCT (SELECT qty FROM orders WHERE id = v.parent) ORDER BY (SELECT qty FROM orders WHERE id = v.parent) DESC)
      FROM volumes v)"},
    {"subqueries_nearly_alike", R"(
      SELECT (SELECT max(qty + 1) FROM scans WHERE parent = v.id) AS a, (SELECT max(qty + 2) FROM scans WHERE parent = v.id) AS b,
             (SELECT max(qty + 1) FROM scans WHERE peer = v.id) AS c, (SELECT max(qty + 1) FROM scans WHERE parent = v.id) AS d
      FROM volumes v)"},
    {"array_of_ids", R"(
      SELECT o.id, c.id AS carrier, ARRAY(SELECT s.label FROM scans s WHERE s.id = ANY (o.tags) ORDER BY s.id) AS labels
      FROM orders o LEFT JOIN carriers c ON c.id = ANY (o.tags) AND c.flag)"},
    {"arrays_that_list_an_id",
     "SELECT c.id, count(o.id) AS n FROM carriers c LEFT JOIN orders o ON c.id = ANY (o.tags) GROUP BY c.id"},
    {"arrays_of_text", R"(
      SELECT o.id, c.id AS carrier, (SELECT count(*) FROM scans s WHERE s.email = ANY (string_to_array(o.email, ',')::citext[])) AS n
      FROM orders o JOIN carriers c ON c.label = ANY (string_to_array(o.label, ' ')))"},
    {"left_join_then_group", R"(
      SELECT o.id, o.label, count(*) AS joined, count(v.id) AS n, count(DISTINCT v.qty) AS kinds, sum(v.price) AS total,
             max(v.at) FILTER (WHERE v.flag) AS last
      FROM orders o LEFT JOIN volumes v ON v.parent = o.id AND v.qty <> 2 GROUP BY o.id)"},
    {"left_join_then_group_of_nulls", R"(
      SELECT o.id, sum(COALESCE(v.qty, 1)) AS total, bool_or(v.id IS NULL) AS is_empty, sum(o.price) AS repeated
      FROM orders o LEFT JOIN volumes v ON v.parent = o.id GROUP BY o.id)"},
    {"join_then_group", R"(
      SELECT o.id, o.label, c.label AS carrier, count(*) AS n, avg(v.price) AS mean
      FROM orders o JOIN volumes v ON v.parent = o.id JOIN carriers c ON c.id = o.parent
      GROUP BY o.id, c.label HAVING min(v.qty) < 4)"},
    {"grandchildren_grouped", R"(
      WITH totals AS (SELECT v.parent, sum(s.price) AS total, count(*) AS n FROM scans s JOIN volumes v ON v.id = s.parent GROUP BY 1)
      SELECT o.id, total, n FROM orders o LEFT JOIN totals ON totals.parent = o.id)"},
    {"grandchildren_correlated", R"(
      SELECT o.id, (SELECT max(s.at) FROM volumes v JOIN scans s ON s.parent = v.id WHERE v.parent = o.id) AS last,
             EXISTS (SELECT FROM volumes v JOIN scans s ON s.parent = v.id WHERE v.parent = o.id AND s.flag) AS flagged
      FROM orders o)"},
    {"spread", R"(
      SELECT mood, stddev(price) AS a, var_pop(qty) AS b, variance(ratio) AS c, stddev_pop(DISTINCT qty) AS d,
             var_samp(id) FILTER (WHERE flag) AS e FROM volumes GROUP BY mood)"},
    {"distinct_lists", R"(
      SELECT mood, count(*) AS n, array_agg(DISTINCT qty) AS a, string_agg(DISTINCT label, ',' ORDER BY label DESC) AS b
      FROM volumes GROUP BY mood)"},
    {"top_ranks", R"(
      SELECT * FROM (SELECT id, parent, rank() OVER w AS place, dense_rank() OVER w AS dense FROM volumes
                     WINDOW w AS (PARTITION BY parent ORDER BY qty DESC)) ranked WHERE place <= 2)"},
    {"top_dense_ranks",
     "SELECT * FROM (SELECT id, dense_rank() OVER (ORDER BY price) AS place FROM scans) r WHERE 3 > place"},
    {"with_ties", "SELECT id, qty FROM volumes ORDER BY qty DESC, flag FETCH FIRST 3 ROWS WITH TIES"},
    {"with_ties_of_groups", R"(
      SELECT parent FROM volumes GROUP BY parent ORDER BY count(*) DESC FETCH FIRST ROW WITH TIES)"},
    {"with_ties_after_offset", R"(
      SELECT qty FROM scans UNION ALL SELECT qty FROM orders ORDER BY 1 OFFSET 4 FETCH FIRST 2 ROWS WITH TIES)"},
    {"with_ties_for_each_row", R"(
      SELECT o.id, v.id AS volume, ARRAY(SELECT DISTINCT qty FROM scans WHERE peer = o.id ORDER BY qty DESC FETCH FIRST 2 ROWS WITH TIES) AS top
      FROM orders o LEFT JOIN LATERAL (SELECT id FROM volumes WHERE parent = o.id ORDER BY mood FETCH FIRST 1 ROW WITH TIES) v ON true)"},
    {"hypothetical_ranks", R"(
      SELECT parent, rank(2.5) WITHIN GROUP (ORDER BY qty) AS a, dense_rank('ok', 2) WITHIN GROUP (ORDER BY mood DESC, ratio) AS b,
             percent_rank('b') WITHIN GROUP (ORDER BY label NULLS FIRST) FILTER (WHERE flag) AS c,
             cume_dist(NULL, 'B@x') WITHIN GROUP (ORDER BY qty, email DESC NULLS LAST) AS d,
             dense_rank(1) WITHIN GROUP (ORDER BY ratio DESC) AS e, cume_dist(2.499) WITHIN GROUP (ORDER BY price) AS f
      FROM volumes GROUP BY parent)"},
    {"json_paths", R"sql(
      SELECT id, item, doc @@ '$.k > 1'::jsonpath AS large, jsonb_path_query_first(doc, 'strict $.s', silent => true) AS s,
             jsonb_path_query_array(doc, '$.l[*] ? (@ >= $least)'::jsonpath, jsonb_build_object('least', qty)) AS l
      FROM volumes LEFT JOIN LATERAL jsonb_path_query(doc, '$.*[*]') item ON true WHERE doc @? '$.k' OR flag)sql"},
    {"populated_records", R"(
      SELECT v.id, r.qty, r.price, r.mood, r.tags, r.label, (jsonb_populate_record(v, '{"qty": null, "day": "2026-01-02"}')).day,
             (json_populate_record(v, '{"qty": 7}')).price AS kept, jsonb_populate_record(NULL::scans, v.doc -> 'none') IS NULL AS absent
      FROM volumes v, jsonb_populate_record(NULL::orders, to_jsonb(v) - 'label' || '{"price": 1.005, "other": 1}') r)"},
    {"populated_record_sets", R"(
      SELECT v.id, r.id AS given, r.at, r.doc, s.label, s.qty FROM volumes v,
      jsonb_populate_recordset(NULL::scans, jsonb_build_array(to_jsonb(v), '{}'::jsonb)) r,
      json_populate_recordset(v, '[{"qty": "3"}, {"label": null}]') s)"},
    {"filter_on_grouped_subquery", R"(
      SELECT c.id, t.n FROM carriers c JOIN (SELECT peer, mood, count(*) AS n FROM orders GROUP BY 1, 2) t ON t.peer = c.id
      WHERE t.mood <> 'sad')"},
    {"filter_on_spelling", R"(
      SELECT count(*) AS n FROM (SELECT DISTINCT ON (ratio) ratio FROM volumes ORDER BY ratio, id LIMIT 99) r
      WHERE ratio::text = '1.0')"},
    {"exists_beyond_a_bound", R"(
      SELECT o.id FROM orders o WHERE EXISTS (SELECT FROM volumes v WHERE v.parent = o.id AND v.at > o.at))"},
    {"rows_in_a_period",
     "SELECT parent, count(*) AS n FROM volumes WHERE at > now() - interval '1 day' GROUP BY parent"},
    {"failing_sum", "SELECT parent, sum(24 / (qty - 13)) AS total FROM volumes GROUP BY parent"},
    {"guarded_by_where", "SELECT id FROM volumes WHERE qty <> 13 AND 24 / (qty - 13) < -1"},
    {"guarded_by_subquery", R"(
      SELECT o.id, v.id AS volume FROM orders o JOIN (SELECT * FROM volumes WHERE qty <> 13) v ON 24 / (v.qty - 13) = -o.id)"},
    {"guarded_by_join", R"(
      SELECT o.id, sum(24 / (v.qty - 13)) AS total FROM orders o JOIN volumes v ON v.parent = o.id WHERE o.id > 99 GROUP BY o.id)"},
    {"guarded_by_outer_row", R"(
      SELECT (SELECT count(*) FROM volumes v JOIN scans s ON s.parent = v.id WHERE v.parent = o.id AND 24 / (s.qty - 13) < 0) AS n,
             EXISTS (SELECT FROM scans s WHERE s.mood = o.mood AND replace(s.qty::text, '13', 'x')::int = 9) AS found
      FROM orders o WHERE o.id > 99)"},
    {"failing_join", "SELECT o.id, v.id AS volume FROM orders o JOIN volumes v ON 24 / (v.qty - 13) = -o.id", true},
};

TEST(PickedViews, EqualPostgres) {
  Postgres postgres;
  Counters counters;
  for (uint64_t seed = 1; seed <= kSeeds; ++seed) {
    Trial trial(postgres, seed, true, counters);
    for (const auto& [name, select, may_fail_either_way] : kPicked) {
      std::string reason;
      const TrialView view{name, fmt::format("CREATE MATERIALIZED VIEW {} AS {};\n", name, select),
                           may_fail_either_way};
      ASSERT_EQ(trial.Add(view, reason), Trial::Verdict::kAdded) << name << ": " << reason;
    }
    EXPECT_EQ(trial.Run(), kPicked.size());
  }
  EXPECT_GT(counters["plan: summary of a large group"], 0);
  EXPECT_GT(counters["plan: ordered index of a large group"], 0);
}

}  // namespace
}  // namespace viewkeeper::differential
