"""A seeded workload for schemas/cms: stories are written, translated, edited and moved."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any, ClassVar

from workloads import DAY_US, Change, Row, Transaction, Workload, columns

LANGUAGES = ["en", "pt", "ja"]
STAGES = ["draft", "review", "live", "live", "live"]
SECTIONS, WRITERS, TOPICS = 40, 300, 200
RECENT_STORIES = 2000  # Those that are still edited.


class Magazine(Workload):
    tables_sql = Path(__file__).resolve().parents[2] / "schemas/cms/tables.sql"
    tables: ClassVar = {
        "sections": columns("id:int32 parent_id:int32 slug:string"),
        "writers": columns("id:int32 handle:string"),
        "writer_texts": columns("writer_id:int32 language:string name:string"),
        "stories": columns("id:int32 writer_id:int32 section_id:int32 goes_live_at:timestamptz"),
        "story_texts": columns("story_id:int32 language:string stage:string title:string body:string extras:json"),
        "story_topics": columns("story_id:int32 topic:string"),
    }
    keys: ClassVar = {
        "writer_texts": ("writer_id", "language"),
        "story_texts": ("story_id", "language"),
        "story_topics": ("story_id", "topic"),
    }

    def __init__(self, seed: int, active: int) -> None:
        super().__init__(seed)
        self.recent = min(active, RECENT_STORIES)
        self.stored: dict[str, dict[tuple[Any, ...], Row]] = {table: {} for table in self.tables}
        self.words = ["".join(self.random.choices("aeioubcdlmnprstãé", k=self.pick(2, 9))) for _ in range(2000)]

    def rows(self, table: str) -> Iterator[tuple[int | None, Row]]:
        return ((None, row) for row in self.stored[table].values())

    def put(self, table: str, **row: Any) -> Change:
        key = tuple(row[name] for name in self.keys.get(table, ("id",)))
        before = self.stored[table].get(key)
        self.stored[table][key] = row
        return table, before, row

    def prose(self, words: int) -> str:
        return " ".join(self.random.choices(self.words, k=words))

    def step(self) -> Transaction:
        if not self.events:
            return None, self.found()
        stories, chance = len(self.stored["stories"]), self.random.random()
        if chance < 0.15 or not stories:
            story = stories + 1
            return None, [self.place(story), self.write(story, "en"), self.tag(story), self.tag(story)]
        story = self.pick(max(1, stories - self.recent), stories)
        if chance < 0.85:
            return None, [self.write(story, self.random.choice(LANGUAGES))]
        return None, [self.place(story) if chance < 0.92 else self.tag(story)]

    def found(self) -> list[Change]:
        changes = [self.put("sections", id=n, parent_id=n // 4 or None, slug=f"s{n}") for n in range(1, SECTIONS + 1)]
        for n in range(1, WRITERS + 1):
            changes.append(self.put("writers", id=n, handle=f"w{n}"))
            for language in LANGUAGES[: self.pick(1, 3)]:
                changes.append(self.put("writer_texts", writer_id=n, language=language, name=self.prose(2)))
        return changes

    def place(self, story: int) -> Change:
        writer, section, at = self.pick(1, WRITERS), self.pick(1, SECTIONS), self.now + self.pick(0, 6 * DAY_US)
        return self.put("stories", id=story, writer_id=writer, section_id=section, goes_live_at=at)

    def write(self, story: int, language: str) -> Change:
        return self.put(
            "story_texts", story_id=story, language=language, stage=self.random.choice(STAGES), title=self.prose(6),
            body=self.prose(self.pick(50, 250)), extras=json.dumps({"minutes": self.pick(1, 20), "paid": False}),
        )  # fmt: skip

    def tag(self, story: int) -> Change:
        """Adds a topic, or takes it away if the story has it."""
        topic = self.words[self.pick(0, TOPICS - 1)]
        if gone := self.stored["story_topics"].pop((story, topic), None):
            return "story_topics", gone, None
        return self.put("story_topics", story_id=story, topic=topic)
