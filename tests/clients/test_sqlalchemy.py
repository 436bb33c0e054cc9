from decimal import Decimal

import pytest
import sqlalchemy as sa
from sqlalchemy import orm


@pytest.fixture
def engine(service):
    engine = sa.create_engine(service.pg_url.replace("postgresql:", "postgresql+psycopg:"), pool_pre_ping=True)
    yield engine
    engine.dispose()


def test_inspection(engine):
    inspector = sa.inspect(engine)
    assert inspector.default_schema_name == "public"
    assert sorted(inspector.get_materialized_view_names()) == ["order_details", "order_list"]
    assert inspector.has_table("order_list") and not inspector.has_table("nothing")
    indexes = [(index["name"], index["column_names"], index["unique"]) for index in inspector.get_indexes("order_list")]
    assert indexes == [("order_list_status", ["status"], False)]
    assert inspector.get_pk_constraint("order_list")["constrained_columns"] == ["id"]


def test_a_reflected_view_can_be_queried(engine):
    details = sa.Table("order_details", sa.MetaData(), autoload_with=engine)
    types = {column.name: column.type.compile(engine.dialect) for column in details.columns}
    expected = {"id": "BIGINT", "total": "NUMERIC(10, 2)", "client": "VARCHAR(20)", "codes": "INTEGER[]"}
    assert expected.items() <= types.items()
    query = sa.select(details.c.id, details.c.total).where(details.c.document["status"].astext == "SENT")
    with engine.connect() as connection:
        assert connection.execute(query).all() == [(2, Decimal("37.50"))]


def test_mapped_classes(engine):
    class Base(orm.DeclarativeBase):
        pass

    class Order(Base):
        __tablename__ = "order_list"
        id: orm.Mapped[int] = orm.mapped_column(primary_key=True)
        client: orm.Mapped[str | None]
        status: orm.Mapped[str]

    with orm.Session(engine.execution_options(isolation_level="REPEATABLE READ")) as session:
        assert session.get(Order, 2).client == "joão"
        page = sa.select(Order.id).where(Order.status.in_(["NEW", "LOST"])).order_by(Order.id.desc()).limit(1).offset(1)
        assert session.scalars(page).all() == [1]
        assert session.query(Order).count() == 3
        session.add(Order(id=9, status="NEW"))
        with pytest.raises(sa.exc.InternalError, match="read-only"):
            session.flush()
