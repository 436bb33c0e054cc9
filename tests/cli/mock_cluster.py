"""librdkafka's mock cluster of three brokers, inside this process, with its means of making trouble."""

import ctypes
from ctypes import c_char_p, c_int, c_size_t, c_void_p

BROKERS = (1, 2, 3)
FETCH, LIST_OFFSETS = 1, 2

library = ctypes.CDLL("librdkafka.so.1")
for name in ("conf_new", "new", "mock_cluster_new"):
    getattr(library, f"rd_kafka_{name}").restype = c_void_p
library.rd_kafka_mock_cluster_bootstraps.restype = c_char_p


class MockCluster:
    """It keeps only the last 5 MiB of each partition."""

    def __init__(self) -> None:
        settings = c_void_p(library.rd_kafka_conf_new())
        library.rd_kafka_conf_set(settings, b"log_level", b"0", None, c_size_t(0))
        self._client = c_void_p(library.rd_kafka_new(0, settings, None, c_size_t(0)))
        self._cluster = c_void_p(library.rd_kafka_mock_cluster_new(self._client, len(BROKERS)))
        self.address = library.rd_kafka_mock_cluster_bootstraps(self._cluster).decode()

    def close(self) -> None:
        library.rd_kafka_mock_cluster_destroy(self._cluster)
        library.rd_kafka_destroy(self._client)

    def _do(self, action: str, *arguments: object) -> None:
        assert getattr(library, f"rd_kafka_mock_{action}")(self._cluster, *arguments) == 0

    def create_topic(self, topic: str) -> None:
        """With a partition on each broker."""
        self._do("topic_create", topic.encode(), len(BROKERS), len(BROKERS))
        self.lead(topic, list(BROKERS))

    def lead(self, topic: str, leaders: list[int]) -> None:
        for partition, broker in enumerate(leaders):
            self._do("partition_set_leader", topic.encode(), partition, broker)

    def set_up(self, is_up: bool, *brokers: int) -> None:
        for broker in brokers:
            self._do("broker_set_up" if is_up else "broker_set_down", broker)

    def delay(self, milliseconds: int, *brokers: int) -> None:
        for broker in brokers:
            self._do("broker_set_rtt", broker, milliseconds)

    def fail_next(self, request: int, codes: list[int]) -> None:
        array = (c_int * len(codes))(*codes)
        library.rd_kafka_mock_push_request_errors_array(self._cluster, request, c_size_t(len(codes)), array)
