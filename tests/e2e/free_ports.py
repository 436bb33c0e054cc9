"""Finds ports for deploy/stack. Run as a program, it prints the first."""

import random
import socket

STACK_PORTS = 7


def is_free(port: int) -> bool:
    try:
        socket.create_server(("127.0.0.1", port)).close()
    except OSError:
        return False
    return True


def free_ports(count: int = STACK_PORTS) -> int:
    """Returns the first of `count` free ports in a row, below the range that outgoing connections draw from."""
    for first in random.sample(range(20000, 32000), 100):
        if all(is_free(first + i) for i in range(count)):
            return first
    raise RuntimeError("found no free ports on loopback")


if __name__ == "__main__":
    print(free_ports())
