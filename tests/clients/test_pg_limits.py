"""No one call or request outlasts its statement's time or outgrows its memory."""

import pytest
from psycopg import errors

LONG = "repeat('a', 4000000)"
HALF = "repeat('a', 2000000)"
NUMBERS = "(SELECT jsonb_agg(n) FROM generate_series(1, 200000) n)"
WORDS = "(SELECT array_agg(n::text) FROM generate_series(1, 200000) n)"

# Each would run for minutes or hours within one row.
ENDLESS = [
    f"{LONG} LIKE '%' || {HALF} || 'b'",
    f"ltrim({LONG}, repeat('b', 2000000) || 'a')",
    f"translate({LONG}, repeat('b', 2000000), '')",
    f"{NUMBERS} @> {NUMBERS}",
    f"{NUMBERS} ?| {WORDS}",
    f"to_jsonb({WORDS}) - {WORDS}",
    f"regexp_count({LONG}, 'a*b|a')",
    "regexp_match(repeat('a', 5000), '(a|b)' || repeat('(a|b)', 4999))",
    "num_nulls(" + ", ".join([f"num_nulls({', '.join(['md5(t)'] * 99)})"] * 99) + f") FROM unnest(ARRAY[{HALF}]) t",
]

# Each would take from 60 MB to more than any machine has.
ENORMOUS = [
    "repeat('x', 60000000)",
    "ROW(" * 60 + "'\"'" + ")" * 60 + "::text",
    f"replace({HALF}, 'a', {HALF})",
    "format('%60000000s', '')",
    "('[' || repeat('1e131000,', 100000) || '1]')::jsonb",
    "('{' || repeat('1e-16000,', 100000) || '1}')::numeric[]",
    "to_json(('{' || repeat('1e-16000,', 100000) || '1}')::numeric[])",
    f"regexp_split_to_array({LONG}, '')",
    "('[' || repeat('0,', 2000000) || '0]')::jsonb - 0",
]


def test_a_dear_call_ends_at_the_statements_time(session):
    session.execute("SET statement_timeout = 100")
    for call in ENDLESS:
        with pytest.raises(errors.QueryCanceled):
            session.execute(f"SELECT {call}")


def test_a_large_value_ends_at_the_statements_memory(own_service):
    service = own_service()
    service.wait_for_ok("/readyz")
    before = service.peak_megabytes()
    with service.session() as session:
        for call in ENORMOUS:
            with pytest.raises(errors.OutOfMemory):
                session.execute(f"SELECT {call}")
            assert service.peak_megabytes() - before < 100, call


def test_searching_takes_linear_time(session):
    sought = f"{HALF} || 'b'"
    assert session.execute(f"SELECT strpos({LONG}, {sought})").fetchone() == (0,)
    assert session.execute(f"SELECT length(replace({LONG}, {sought}, ''))").fetchone() == (4000000,)
    assert session.execute(f"SELECT split_part({LONG}, {sought}, 2)").fetchone() == ("",)
