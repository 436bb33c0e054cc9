import signal
import tempfile
from pathlib import Path

import psycopg
import pytest
from harness import Service, viewkeeper
from pg_service import FOLDER, RUNAWAY, PgService


def test_another_database_is_refused(service):
    with pytest.raises(psycopg.OperationalError, match=r'(?s)database "shop" does not exist.*"viewkeeper"'):
        service.session(dbname="shop")


def test_any_user_is_let_in_without_a_password(service):
    with service.session(user="reports") as session:
        assert session.execute("SELECT current_user").fetchone() == ("reports",)


def test_a_password_without_tls(own_service, tmp_path):
    (tmp_path / "password").write_text("pencil-case\r\n")
    service = own_service("--pg-user", "ann", "--pg-password-file", tmp_path / "password")
    with service.session(password="pencil-case") as session:
        assert session.pgconn.used_password and not session.pgconn.ssl_in_use
    with pytest.raises(psycopg.OperationalError, match="no password supplied"):
        service.session()
    for wrong in [{"password": "pencil"}, {"password": "pencil-case", "user": "bob"}]:
        with pytest.raises(psycopg.OperationalError, match="password authentication failed"):
            service.session(**wrong)
    with pytest.raises(psycopg.OperationalError, match="does not support SSL"):
        service.session(password="pencil-case", sslmode="require")
    assert service.metrics()['pg_logins_total{outcome="refused"}'] == 2
    assert "pencil" not in service.log() + service.get("/metrics").text


@pytest.mark.parametrize("binding", ["require", "disable"])
def test_a_password_under_tls(guarded, binding):
    options = {"sslmode": "verify-full", "sslrootcert": guarded.certificate, "channel_binding": binding}
    with guarded.session(password=guarded.password, **options) as session:
        assert session.pgconn.ssl_in_use
        assert len(session.execute("SELECT repeat('x', 100) FROM generate_series(1, 10000)").fetchall()) == 10_000
        session.execute("SET statement_timeout = 10")
        with pytest.raises(psycopg.errors.QueryCanceled):
            session.execute(RUNAWAY)
    with pytest.raises(psycopg.OperationalError, match="password authentication failed"):
        guarded.session(password="pencil", **options)


def test_a_server_with_tls_insists_on_it(guarded):
    with pytest.raises(psycopg.OperationalError, match="only TLS"):
        guarded.session(password=guarded.password, sslmode="disable")


def test_it_is_off_unless_asked_for(service, tmp_path):
    source = ["--schema", str(FOLDER / "schema.sql"), "--brokers", service.broker.address, "--topics", "none"]
    plain = Service(["run", *source, "--data", str(tmp_path / "data")], tmp_path / "service.log")
    plain.stop()
    assert "postgresql://" not in plain.log()


def test_bad_settings_are_refused(service, tmp_path):
    source = ["--schema", str(FOLDER / "schema.sql"), "--brokers", service.broker.address, "--topics", "none"]
    command = ["run", *source, "--data", str(tmp_path / "data"), "--listen", "127.0.0.1:0", "--pg-listen"]
    assert "--pg-password-file" in viewkeeper(*command, "0.0.0.0:0", status=2).stderr
    assert "HOST:PORT" in viewkeeper(*command, "5432", status=2).stderr
    assert "whole number" in viewkeeper(*command, "127.0.0.1:0", "--pg-connections", "0", status=2).stderr
    assert "cannot listen" in viewkeeper(*command, f"127.0.0.1:{service.port}", status=1).stderr
    assert not (tmp_path / "data").exists()


def test_a_unix_socket_serves_and_is_taken_over_only_from_the_dead(tmp_path):
    with tempfile.TemporaryDirectory(suffix=" é@%") as folder:
        address, name = f"{folder}:5433", Path(folder) / ".s.PGSQL.5433"
        for stop in (signal.SIGKILL, signal.SIGTERM):
            (home := tmp_path / stop.name).mkdir()
            service = PgService(home, address=address)
            try:
                assert service.psql("SELECT 6 * 7").stdout.splitlines()[1] == "42"
                source = ["--schema", str(FOLDER / "schema.sql"), "--brokers", service.broker.address, "--topics", "t"]
                command = ["run", *source, "--data", str(home / "other"), "--listen", "127.0.0.1:0", "--pg-listen"]
                assert "another program" in viewkeeper(*command, address, status=1).stderr
                assert "must exist" in viewkeeper(*command, f"{folder}/absent:5433", status=1).stderr
                assert "longer than" in viewkeeper(*command, f"{folder}/{'x' * 100}:5433", status=2).stderr
                with psycopg.connect(host=folder, port=5433, dbname="viewkeeper") as session:
                    assert session.execute("SELECT 1").fetchall() == [(1,)]
                service.stop(stop)
                assert name.exists() == (stop == signal.SIGKILL)
            finally:
                service.close()
