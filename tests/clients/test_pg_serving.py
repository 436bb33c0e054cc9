import contextlib
import itertools
import os
import re
from pathlib import Path

import psycopg
import pytest
from harness import event, eventually
from pg_service import FLOOD, RUNAWAY
from psycopg import errors


def status_of(session, order):
    return session.execute("SELECT status FROM order_list WHERE id = %s", [order]).fetchone()


def wait_for_connections(service, count):
    eventually(lambda: service.metrics()["pg_connections"] == count)


def count_threads(service):
    return len(os.listdir(f"/proc/{service.popen.pid}/task"))


@pytest.mark.parametrize("store", ["rocksdb", "sqlite"])
def test_a_transaction_keeps_its_snapshot(own_service, store):
    service = own_service("--store", store)
    service.wait_for_ok("/readyz")
    with service.session(autocommit=False) as held, service.session() as live:
        assert status_of(held, 1) == ("NEW",)
        service.broker.produce([event(1, 20, op="u", status="LOST", parcels=9), event(4, 21)])
        eventually(lambda: status_of(live, 4))
        assert status_of(live, 1) == ("LOST",)
        assert status_of(held, 1) == ("NEW",)
        assert held.execute("SELECT count(*), sum(parcels) FROM order_details").fetchone() == (3, 5)
        held.commit()
        assert status_of(held, 1) == ("LOST",)


def test_slow_readers_and_runaways_hold_back_nobody_and_end_with_their_clients(own_service):
    service = own_service()
    service.wait_for_ok("/readyz")
    hogs = [service.ask_and_read_nothing(sql) for sql in [FLOOD] * 12 + [RUNAWAY] * 2]
    wait_for_connections(service, len(hogs))
    service.broker.produce([event(4, 20)])
    with service.session() as session:
        eventually(lambda: status_of(session, 4))
        assert session.execute("SELECT count(*) FROM order_list").fetchone() == (4,)
    received = 0
    while received < 20 << 20:
        chunk = hogs[0].recv(1 << 20)
        assert chunk
        received += len(chunk)
    assert service.peak_megabytes() < 256
    threads = count_threads(service)
    for hog in hogs:
        hog.close()
    wait_for_connections(service, 0)
    eventually(lambda: count_threads(service) <= threads - len(hogs))


def test_idling_in_a_transaction_or_in_mid_result_ends_the_connection(own_service):
    service = own_service("--pg-idle-time", 1)
    with service.session() as resting, service.session() as holding, service.ask_and_read_nothing(FLOOD) as stalled:
        assert stalled.recv(1) == b"R"
        holding.execute("BEGIN")
        wait_for_connections(service, 1)
        with pytest.raises(errors.IdleInTransactionSessionTimeout):
            holding.execute("SELECT 1")
        assert resting.execute("SELECT 1").fetchone() == (1,)
    assert service.metrics()["pg_connections_terminated_total"] == 1


def test_the_connection_limit(own_service):
    service = own_service("--pg-connections", 2)
    with service.session(), service.session(), pytest.raises(psycopg.OperationalError, match="too many clients"):
        service.session()

    def connects():
        try:
            service.session().close()
        except psycopg.OperationalError:
            return False
        return True

    eventually(connects)


def test_an_oversized_message_fails_only_its_statement(session):
    with pytest.raises(errors.ProgramLimitExceeded):
        session.execute("SELECT length(%s)", ["x" * (5 << 20)])
    assert session.execute("SELECT length(%s)", ["x" * (1 << 20)]).fetchone() == (1 << 20,)


def test_metrics_count_queries(service, session):
    before = service.metrics()
    session.execute("SELECT * FROM order_list")
    with pytest.raises(errors.SyntaxError):
        session.execute("SELEC")
    after = service.metrics()
    counters = ['pg_queries_total{outcome="ok"}', 'pg_queries_total{outcome="error"}', "pg_rows_total"]
    assert [after[name] - before[name] for name in counters] == [1, 1, 3]


def test_sigterm_tells_the_clients_and_waits_for_none(own_service):
    service = own_service()
    with service.session() as session, service.ask_and_read_nothing(FLOOD), service.ask_and_read_nothing(RUNAWAY):
        session.execute("BEGIN; SELECT * FROM order_list")
        wait_for_connections(service, 3)
        assert service.stop() == 0
        with pytest.raises(errors.AdminShutdown):
            session.execute("SELECT 1")


def switches_of(thread):
    status = Path(f"/proc/{thread}/status").read_text()
    return sum(map(int, re.findall(r"ctxt_switches:\s+(\d+)", status)))


def test_sessions_follow_their_client_from_processor_to_processor(own_service):
    allowed = os.sched_getaffinity(0)
    if len(allowed) < 2:
        pytest.skip("there is only one processor")
    processors = sorted(allowed)[:2]
    service = own_service()
    service.wait_for_ok("/readyz")
    # The network threads were started one after the other, and take new sessions in turn.
    threads = sorted(map(int, os.listdir(f"/proc/{service.popen.pid}/task")))
    homes = dict(zip(threads, itertools.cycle(processors)))
    for thread, processor in homes.items():
        with contextlib.suppress(ProcessLookupError):
            os.sched_setaffinity(thread, {processor})
    with service.session() as first, service.session() as second:
        first.execute("SET application_name = 'wanderer'")
        try:
            for processor in processors:
                os.sched_setaffinity(0, {processor})
                for turn, session in enumerate([first, second] * 200):
                    assert status_of(session, 1) == ("NEW",)
                    # A worker answers this one, and must wake the thread that has the connection by now.
                    assert session.execute("SELECT count(*) + %s FROM order_list", [turn]).fetchone() == (3 + turn,)
                elsewhere = [t for t in threads if homes[t] != processor and os.path.exists(f"/proc/{t}")]
                before = sum(map(switches_of, elsewhere))
                for session in [first, second] * 2000:
                    status_of(session, 1)
                assert sum(map(switches_of, elsewhere)) - before < 1000
        finally:
            os.sched_setaffinity(0, allowed)
        assert first.execute("SHOW application_name").fetchone() == ("wanderer",)
