-- What the magazine's site and its editors read.

CREATE MATERIALIZED VIEW section_paths AS
WITH RECURSIVE tree AS (
  SELECT id, '/' || slug AS path FROM sections WHERE parent_id IS NULL
  UNION ALL
  SELECT s.id, tree.path || '/' || s.slug FROM tree JOIN sections s ON s.parent_id = tree.id)
SELECT * FROM tree;
CREATE UNIQUE INDEX ON section_paths (id);

-- A story appears at its hour, with no event.
CREATE VIEW live_texts AS
SELECT t.*, s.writer_id, s.section_id, s.goes_live_at
FROM story_texts t JOIN stories s ON s.id = t.story_id
WHERE t.stage = 'live' AND s.goes_live_at <= now();

CREATE MATERIALIZED VIEW story_page AS
SELECT t.story_id, t.language, p.path AS section,
       t.extras || jsonb_build_object(
         'title', t.title,
         'body', t.body,
         'writer', (SELECT w.name FROM writer_texts w WHERE w.writer_id = t.writer_id AND w.language IN (t.language, 'en')
                    ORDER BY w.language <> t.language LIMIT 1),
         'topics', ARRAY(SELECT topic FROM story_topics x WHERE x.story_id = t.story_id ORDER BY topic)) AS document
FROM live_texts t LEFT JOIN section_paths p ON p.id = t.section_id;
CREATE UNIQUE INDEX ON story_page (story_id, language);

-- Giving a story to another writer changes both writers' pages in each language, and the story's own.
CREATE MATERIALIZED VIEW writer_page AS
SELECT w.writer_id, w.language, w.name,
       ARRAY(SELECT t.title FROM live_texts t WHERE t.writer_id = w.writer_id AND t.language = w.language
             ORDER BY t.goes_live_at DESC, t.story_id LIMIT 20) AS latest
FROM writer_texts w;

CREATE MATERIALIZED VIEW translation_queue AS
SELECT s.id AS story_id, wanted.language, coalesce(t.stage::text, 'missing') AS stage
FROM stories s
CROSS JOIN (VALUES ('en'), ('pt'), ('ja')) wanted (language)
LEFT JOIN story_texts t ON t.story_id = s.id AND t.language = wanted.language
WHERE t.stage IS DISTINCT FROM 'live';
CREATE UNIQUE INDEX ON translation_queue (story_id, language);
CREATE INDEX ON translation_queue (language, stage);

CREATE MATERIALIZED VIEW topic_sizes AS
SELECT t.language, x.topic, count(*) AS stories FROM live_texts t JOIN story_topics x USING (story_id) GROUP BY 1, 2;
