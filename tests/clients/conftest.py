import pytest

pytest.register_assert_rewrite("pg_service")

from pg_service import PgService, run  # noqa: E402


@pytest.fixture(scope="session")
def service(tmp_path_factory):
    """Shared, so no test may change its rows."""
    shared = PgService(tmp_path_factory.mktemp("service"))
    try:
        shared.wait_for_ok("/readyz")
        yield shared
    finally:
        shared.close()


@pytest.fixture
def session(service):
    with service.session() as connection:
        yield connection


@pytest.fixture
def own_service(tmp_path):
    started = []

    def start(*arguments):
        started.append(PgService(tmp_path, *arguments))
        return started[-1]

    yield start
    for service in started:
        service.close()


@pytest.fixture(scope="session")
def guarded(tmp_path_factory):
    """With a password and TLS. SASLprep changes the password's first three characters."""
    folder = tmp_path_factory.mktemp("guarded")
    certificate, key, password = folder / "cert.pem", folder / "key.pem", folder / "password"
    request = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -sha384 -nodes -subj /CN=viewkeeper"
    run(*request.split(), "-addext", "subjectAltName=IP:127.0.0.1", "-out", certificate, "-keyout", key)
    password.write_text("\u2168e\u0301-pencil\n")
    service = PgService(folder, "--tls-cert-file", certificate, "--tls-key-file", key, "--pg-password-file", password)
    service.certificate, service.password = str(certificate), password.read_text().strip()
    yield service
    service.close()
