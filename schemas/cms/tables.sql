-- A magazine in several languages. What is the same in all of them lies apart from its translations.

CREATE TYPE stage AS ENUM ('draft', 'review', 'live');

CREATE TABLE sections (
  id integer PRIMARY KEY,
  parent_id integer REFERENCES sections,
  slug text NOT NULL
);

CREATE TABLE writers (
  id integer PRIMARY KEY,
  handle text NOT NULL
);

CREATE TABLE writer_texts (
  writer_id integer REFERENCES writers ON DELETE CASCADE,
  language text,
  name text NOT NULL,
  PRIMARY KEY (writer_id, language)
);

CREATE TABLE stories (
  id integer PRIMARY KEY,
  writer_id integer REFERENCES writers,
  section_id integer REFERENCES sections,
  goes_live_at timestamptz
);

CREATE TABLE story_texts (
  story_id integer REFERENCES stories ON DELETE CASCADE,
  language text,
  stage stage NOT NULL,
  title text NOT NULL,
  body text NOT NULL,
  extras jsonb NOT NULL,
  PRIMARY KEY (story_id, language)
);

CREATE TABLE story_topics (
  story_id integer REFERENCES stories ON DELETE CASCADE,
  topic text,
  PRIMARY KEY (story_id, topic)
);
