"""A seeded logistics workload, and the order_summary that it must end in."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, ClassVar

from workloads import DAY_US, Change, Row, Transaction, Workload, columns, iso

STATES = ["PICKED_UP", "SHIPPED", "IN_TRANSIT", "AT_HUB", "LATE", "OUT_FOR_DELIVERY", "DELIVERED"]
CITIES = ["São Paulo", "Rio de Janeiro", "Belo Horizonte", "Curitiba", "Goiânia", "Recife", None]
CARRIERS = [{"id": number, "name": f"Carrier {number}"} for number in range(1, 21)]


@dataclass(slots=True)
class Order:
    row: Row
    steps: list[Callable[["Order"], list[Change]]]
    volumes: list[Row] = field(default_factory=list)
    invoices_cdc: list[Row] = field(default_factory=list)
    status_history_cdc: list[Row] = field(default_factory=list)

    def summary(self) -> str:
        """Its row of views/summary.sql as JSON, worked out from its final rows and not from the events."""

        def total(rows: list[Row], column: str, scale: int) -> str:
            whole, fraction = divmod(sum(row[column] for row in rows), 10**scale)
            return f"{whole}.{fraction:0{scale}}" if rows else "null"

        state = at = "null"
        if last := max(self.status_history_cdc, key=lambda row: (row["event_at"], row["id"]), default=None):
            state, at = f'"{last["state"]}"', f'"{iso(last["event_at"])[:-1].rstrip("0").rstrip(".")}+00:00"'
        return (
            '{{"id":{id},"order_number":"{order_number}","client_id":{client_id},"status":"{status}",'.format(
                **self.row
            )
            + f'"volumes":{len(self.volumes) or "null"},"weight_kg":{total(self.volumes, "weight_kg", 3)},'
            f'"invoiced":{total(self.invoices_cdc, "total", 2)},"last_state":{state},"last_event_at":{at}}}'
        )


class Shop(Workload):
    """Each step is one transaction on one of `active` orders. An order has about 15 changes and 10 rows."""

    tables_sql = Path(__file__).resolve().parents[2] / "schemas/logistics/tables.sql"
    tables: ClassVar = {
        "orders": columns(
            "id:int64 order_number:string client_id:int32 carrier_id:int32 status:string freight:numeric(12,2) "
            "destination_zip:string promised_on:date notes:string created_at:timestamptz"
        ),
        "volumes": columns("id:int64 order_id:int64 tracking_code:string weight_kg:numeric(8,3) state:string"),
        "invoices_cdc": columns(
            "id:int64 order_id:int64 volume_id:int64 number:string total:numeric(12,2) issued_on:date"
        ),
        "status_history_cdc": columns(
            "id:int64 order_id:int64 volume_id:int64 state:string location:string event_at:timestamptz"
        ),
    }
    keys: ClassVar = {}
    deleted_share = 0.01  # Of the orders.

    def __init__(self, seed: int, active: int, ids_above: int = 0) -> None:
        super().__init__(seed)
        self.active_max, self.ids_above = active, ids_above
        self.orders: dict[int, Order] = {}
        self.active: list[Order] = []
        self.last_id: dict[str, int] = {}

    def step(self) -> Transaction:
        if len(self.active) < self.active_max:
            order, changes = self.create()
            self.active.append(order)
        else:
            slot = self.pick(0, len(self.active) - 1)
            order = self.active[slot]
            changes = order.steps.pop()(order)
            if not order.steps:
                self.active[slot] = self.active[-1]
                self.active.pop()
        return order.row["id"], changes

    def rows(self, table: str) -> Iterator[tuple[int | None, Row]]:
        for number, order in self.orders.items():
            for row in [order.row] if table == "orders" else getattr(order, table):
                yield number, row

    def forget_finished(self) -> list[Order]:
        """Returns the orders that will change no more, so that a long history need not fit in memory."""
        return [self.orders.pop(number) for number, order in list(self.orders.items()) if not order.steps]

    def new_row(self, table: str, **columns: Any) -> Row:
        self.last_id[table] = self.last_id.get(table, self.ids_above) + 1
        return {"id": self.last_id[table], **columns}

    def create(self) -> tuple[Order, list[Change]]:
        pick, today = self.pick, self.now // DAY_US
        steps: list[Callable[[Order], list[Change]]] = []
        steps += [self.track] * pick(4, 10) + [self.update_volume] * pick(1, 4) + [self.update_order] * pick(1, 3)
        if self.random.random() < 0.22:  # with cascades, about 3% of all events
            steps.append(self.delete_child)
        self.random.shuffle(steps)
        if self.random.random() < self.deleted_share:
            steps[: pick(0, len(steps) - 1)] = [self.delete_order]  # steps are taken from the end
        row = self.new_row(
            "orders", order_number="", client_id=pick(1, 500), carrier_id=pick(1, 20), status="NEW",
            freight=pick(500, 50_000), destination_zip=f"{pick(1000, 99_999):05}-{pick(0, 999):03}",
            promised_on=today + pick(1, 10), notes=None, created_at=self.now,
        )  # fmt: skip
        row["order_number"] = f"PED-{row['id']:06}"
        order = self.orders[row["id"]] = Order(row, steps)
        changes: list[Change] = [("orders", None, row)]
        for _ in range(pick(1, 3)):
            volume = self.new_row(
                "volumes", order_id=row["id"], tracking_code=f"BR{pick(0, 10**9 - 1):09}",
                weight_kg=pick(50, 40_000), state="NEW",
            )  # fmt: skip
            invoice = self.new_row(
                "invoices_cdc", order_id=row["id"], volume_id=volume["id"], number=f"NF-{volume['id']}",
                total=pick(1000, 500_000), issued_on=today,
            )  # fmt: skip
            order.volumes.append(volume)
            order.invoices_cdc.append(invoice)
            changes += [("volumes", None, volume), ("invoices_cdc", None, invoice)]
        return order, changes

    def track(self, order: Order) -> list[Change]:
        if not order.volumes:
            return []
        # Late and tied scans, so that "the last to arrive" is the wrong answer.
        at, chance = self.now, self.random.random()
        if chance < 0.10:
            at -= self.pick(1, 600_000_000)
        elif chance < 0.15 and order.status_history_cdc:
            at = order.status_history_cdc[-1]["event_at"]
        row = self.new_row(
            "status_history_cdc", order_id=order.row["id"], volume_id=self.random.choice(order.volumes)["id"],
            state=self.random.choice(STATES), location=self.random.choice(CITIES), event_at=at,
        )  # fmt: skip
        order.status_history_cdc.append(row)
        return [("status_history_cdc", None, row)]

    def update_volume(self, order: Order) -> list[Change]:
        if not order.volumes:
            return []
        row = self.random.choice(order.volumes)
        before = dict(row)
        row["state"] = self.random.choice(STATES)
        if self.random.random() < 0.3:
            row["weight_kg"] = self.pick(50, 40_000)
        return [("volumes", before, row)]

    def update_order(self, order: Order) -> list[Change]:
        before = dict(order.row)
        order.row["status"] = self.random.choice(STATES)
        return [("orders", before, order.row)]

    def delete_child(self, order: Order) -> list[Change]:
        table = self.random.choice(["volumes", "invoices_cdc", "status_history_cdc"])
        if not getattr(order, table):
            return []
        gone = self.random.choice(getattr(order, table))["id"]
        changes = self.delete(order, table, "id", gone)
        if table == "volumes":
            changes += self.delete(order, "invoices_cdc", "volume_id", gone)
            changes += self.delete(order, "status_history_cdc", "volume_id", gone)
        return changes

    def delete_order(self, order: Order) -> list[Change]:
        del self.orders[order.row["id"]]
        changes: list[Change] = [("orders", order.row, None)]
        for table in ("volumes", "invoices_cdc", "status_history_cdc"):
            changes += self.delete(order, table, "order_id", order.row["id"])
        return changes

    @staticmethod
    def delete(order: Order, table: str, column: str, value: int) -> list[Change]:
        rows = getattr(order, table)
        setattr(order, table, [row for row in rows if row[column] != value])
        return [(table, row, None) for row in rows if row[column] == value]


class UndeletedShop(Shop):
    """So that every read by key must find its row."""

    deleted_share = 0


class ShopWithCarriers(Shop):
    """For the views that join the reference table, which its first transaction fills."""

    tables: ClassVar = {"carriers": columns("id:int32 name:string"), **Shop.tables}

    def step(self) -> Transaction:
        return super().step() if self.events else (None, [("carriers", None, row) for row in CARRIERS])

    def rows(self, table: str) -> Iterator[tuple[int | None, Row]]:
        return ((None, row) for row in CARRIERS) if table == "carriers" else super().rows(table)


def without_order(table: str, row: Row | None) -> Row | None:
    return {name: row[name] for name in row if name != "order_id"} if row and table.endswith("_cdc") else row


class UntouchedShop(Shop):
    """With no triggers: invoices and status events know only their parcel, and no change names a root."""

    tables: ClassVar = {name.removesuffix("_cdc"): without_order(name, kinds) for name, kinds in Shop.tables.items()}

    def step(self) -> Transaction:
        return None, [
            (table.removesuffix("_cdc"), without_order(table, before), without_order(table, after))
            for table, before, after in super().step()[1]
        ]

    def rows(self, table: str) -> Iterator[tuple[int | None, Row]]:
        fed = table if table in Shop.tables else f"{table}_cdc"
        return ((None, without_order(fed, row)) for _, row in super().rows(fed))
