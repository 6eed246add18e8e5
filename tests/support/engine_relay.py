"""A loopback TCP port that leads to the local Docker engine. It plays a remote engine, and one that goes away."""

import select
import socket
import ssl
import threading
from contextlib import suppress


class EngineRelay:
    def __init__(self, path, tls=None):
        self._path = path
        self._tls = tls
        self._listener = socket.create_server(("127.0.0.1", 0))
        self._listener.settimeout(0.05)
        self.url = f"tcp://127.0.0.1:{self._listener.getsockname()[1]}"
        self._is_cut = threading.Event()
        self._threads = [threading.Thread(target=self._accept)]
        self._threads[0].start()

    def close(self):
        """Drops every connection, and takes no more."""
        self._is_cut.set()
        for thread in self._threads:
            thread.join()

    def _accept(self):
        with self._listener:
            while not self._is_cut.is_set():
                with suppress(TimeoutError):
                    thread = threading.Thread(target=self._carry, args=[self._listener.accept()[0]])
                    self._threads.append(thread)
                    thread.start()

    def _carry(self, client):
        with suppress(OSError), client, socket.socket(socket.AF_UNIX) as engine:
            engine.connect(self._path)
            with self._tls.wrap_socket(client, server_side=True) if self._tls else client as near:
                near.settimeout(30)
                while not self._is_cut.is_set() and self._step(near, engine):
                    pass

    def _step(self, near, engine):
        buffered = isinstance(near, ssl.SSLSocket) and near.pending()
        for source in [near] if buffered else select.select([near, engine], [], [], 0.05)[0]:
            data = source.recv(65536)
            if not data:
                return False
            (engine if source is near else near).sendall(data)
        return True
