"""A worker's connection to the message broker."""

import time


def reconnect(connect):
    """Call `connect` until it gives a connection, and return that."""
    while True:
        try:
            return connect()
        except ConnectionError:
            time.sleep(1)
