"""Runs a user's own agent, and carries its HTTP requests to the host over this process's stdin and stdout.

It holds no key and decides nothing: the host takes all that comes from here as untrusted. Python 3.6 or later.

arguments:  the two halves of the mark, and the JSON file of the agent's command and environment
stdout:     a request's JSON head, a newline, its body, and `MARK request`; at the end, the agent's output and
            `MARK done STATUS`
stdin:      `#head ID STATUS TYPE`, `#data ID BASE64`, `#end ID`, `#abort ID` and `#stop`. To the shell, which gets
            any that we leave unread, they are comments
"""

import base64
import contextlib
import itertools
import json
import os
import queue
import signal
import socketserver
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler
from typing import Any, Dict, List  # noqa: UP035

MARK = (sys.argv[1] + sys.argv[2]).encode()
with open(sys.argv[3], encoding="utf-8") as _file:
    SETTINGS = json.load(_file)
KEPT_BYTES = 8192
PR_SET_DUMPABLE = 4

answers: "Dict[str, queue.Queue[List[bytes]]]" = {}  # noqa: UP006
ids = itertools.count(1)
writing = threading.Lock()


def tell_host(data: bytes, report: str) -> None:
    with writing:
        sys.stdout.buffer.write(data + MARK + b" " + report.encode() + b"\n")
        sys.stdout.buffer.flush()


class Server(socketserver.ThreadingTCPServer):
    daemon_threads = True


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def relay(self) -> None:
        body = self.read_body()
        if len(body) > SETTINGS["most_bytes"]:
            self.send_error(413)
            return
        id_ = str(next(ids))
        answers[id_] = queue.Queue()
        headers = {name.lower(): value for name, value in self.headers.items()}
        head = {"id": id_, "method": self.command, "path": self.path, "headers": headers}
        tell_host(json.dumps(head).encode() + b"\n" + body, "request")
        try:
            self.pass_on(answers[id_])
        finally:
            del answers[id_]

    do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = relay

    def read_body(self) -> bytes:
        """Reads the request's body, and stops once it is over the limit."""
        most = SETTINGS["most_bytes"] + 1
        if "chunked" not in self.headers.get("Transfer-Encoding", ""):
            return self.rfile.read(min(int(self.headers.get("Content-Length") or 0), most))
        body = b""
        while len(body) < most:
            size = int(self.rfile.readline().split(b";")[0], 16)
            body += self.rfile.read(min(size, most))
            self.rfile.readline()
            if not size:
                break
        return body

    def pass_on(self, answer: "queue.Queue[List[bytes]]") -> None:  # noqa: UP006
        while True:
            word, _, *values = answer.get()
            if word == b"#head":
                self.send_response(int(values[0]))
                self.send_header("Content-Type", values[1].decode())
                self.send_header("Transfer-Encoding", "chunked")
                self.end_headers()
            elif word == b"#data":
                data = base64.b64decode(values[0])
                self.wfile.write(b"%x\r\n%b\r\n" % (len(data), data))
            elif word == b"#end":
                self.wfile.write(b"0\r\n\r\n")
                return
            else:
                self.close_connection = True
                return


def listen_to_host(agent: "subprocess.Popen[bytes]") -> None:
    # Not by sys.stdin, whose lock this thread would hold as the interpreter exits.
    for line in open(0, "rb", closefd=False):  # noqa: SIM115
        words = line.split()
        if words == [b"#stop"]:
            break
        answer = answers.get(words[1].decode())
        if answer:
            answer.put(words)
    with contextlib.suppress(OSError):
        os.killpg(agent.pid, signal.SIGKILL)


def keep_output(pipe: int, kept: "List[bytes]") -> None:  # noqa: UP006
    """Reads the pipe until it closes, and keeps the start and the end of the output in `kept`."""
    for data in iter(lambda: os.read(pipe, 65536), b""):
        room = KEPT_BYTES - len(kept[0])
        kept[0] += data[:room]
        kept[1] = (kept[1] + data[room:])[-KEPT_BYTES:]


def agents_environment(port: int) -> "Dict[str, str]":  # noqa: UP006
    url = f"http://127.0.0.1:{port}"
    os.environ.update(OPENAI_BASE_URL=f"{url}/v1", OPENAI_API_BASE=f"{url}/v1", ANTHROPIC_BASE_URL=url)
    os.environ.update(SETTINGS["given"])
    return {**os.environ, **{name: os.path.expandvars(value) for name, value in SETTINGS["env"].items()}}


def in_background(function: Any, *arguments: Any) -> threading.Thread:
    thread = threading.Thread(target=function, args=arguments, daemon=True)
    thread.start()
    return thread


def main() -> None:
    # The agent is the same user. This keeps it out of our memory and our streams, and its `pkill python` off us.
    with contextlib.suppress(ImportError, OSError, AttributeError):
        import ctypes

        ctypes.CDLL(None).prctl(PR_SET_DUMPABLE, 0, 0, 0, 0)
    for number in (signal.SIGHUP, signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: None)

    server = Server(("127.0.0.1", 0), Handler)
    in_background(server.serve_forever)
    # Until here a traceback has told the host why we did not start. From here it would spoil a request.
    os.dup2(os.open(os.devnull, os.O_WRONLY), 2)
    output, theirs = os.pipe()
    agent = subprocess.Popen(
        ["bash", "-c", SETTINGS["command"]],
        env=agents_environment(server.server_address[1]),
        stdin=subprocess.DEVNULL,
        stdout=theirs,
        stderr=theirs,
        start_new_session=True,
    )
    os.close(theirs)
    kept = [b"", b""]
    reader = in_background(keep_output, output, kept)
    in_background(listen_to_host, agent)
    status = agent.wait()
    reader.join(0.5)  # A server that it left running may hold the pipe.
    gap = "\n[…]\n".encode() if len(kept[1]) == KEPT_BYTES else b""
    tell_host(gap.join(kept), f"done {128 - status if status < 0 else status}")
    os._exit(0)


main()
