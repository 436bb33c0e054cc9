"""The schema of a table's change events, as a JSON schema block and as Confluent's Avro converter registers it."""

from typing import Any

from workloads import columns, precision_and_scale

Schema = dict[str, Any]

NAMED_TYPES = {
    "date": {"type": "int32", "name": "io.debezium.time.Date", "version": 1},
    "timestamptz": {"type": "string", "name": "io.debezium.time.ZonedTimestamp", "version": 1},
    "json": {"type": "string", "name": "io.debezium.data.Json", "version": 1},
    "snapshot": {
        "type": "string", "name": "io.debezium.data.Enum", "version": 1,
        "parameters": {"allowed": "true,first,first_in_data_collection,last_in_data_collection,last,false,incremental"},
    },
}  # fmt: skip
SOURCE = columns(
    "version:string connector:string name:string ts_ms:int64 snapshot:snapshot db:string sequence:string ts_us:int64 "
    "ts_ns:int64 schema:string table:string txId:int64 lsn:int64 xmin:int64 origin:string origin_lsn:int64"
)
TRANSACTION = columns("id:string total_order:int64 data_collection_order:int64")
REQUIRED = {"id", "version", "connector", "db", "schema", "table", "source", "op"}


def field(name: str, kind: str | Schema) -> Schema:
    if isinstance(kind, dict):
        schema = kind
    elif kind.startswith("numeric"):
        precision, scale = precision_and_scale(kind)
        parameters = {"scale": str(scale), "connect.decimal.precision": str(precision)}
        schema = {"type": "bytes", "name": "org.apache.kafka.connect.data.Decimal", "version": 1}
        schema["parameters"] = parameters
    else:
        schema = NAMED_TYPES.get(kind, {"type": kind})
    return schema | {"optional": name not in REQUIRED, "field": name}


def struct(name: str, kinds: dict[str, Any]) -> Schema:
    return {"type": "struct", "fields": [field(*column) for column in kinds.items()], "optional": False, "name": name}


def connect_schema(table: str, kinds: dict[str, str]) -> Schema:
    row = struct(f"shop.public.{table}.Value", kinds)
    members = {
        "before": row,
        "after": row,
        "source": struct("io.debezium.connector.postgresql.Source", SOURCE),
        "transaction": struct("event.block", TRANSACTION),
    }
    return struct(f"shop.public.{table}.Envelope", members | columns("op:string ts_ms:int64 ts_us:int64 ts_ns:int64"))


def avro_schema(envelope: Schema) -> Schema:
    defined = set()

    def convert(schema: Schema) -> Any:
        notes = {f"connect.{key}": schema[key] for key in ("name", "version", "parameters") if key in schema}
        if schema["type"] != "struct":
            kind = {"int32": "int", "int64": "long"}.get(schema["type"], schema["type"])
            return {"type": kind, **notes} if notes else kind
        if schema["name"] in defined:
            return schema["name"]
        defined.add(schema["name"])
        fields = [
            {"name": member["field"], "type": ["null", convert(member)] if member["optional"] else convert(member)}
            for member in schema["fields"]
        ]
        return {"type": "record", "name": schema["name"], "fields": fields, **notes}

    return convert(envelope)
