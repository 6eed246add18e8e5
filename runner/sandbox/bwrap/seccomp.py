"""A seccomp filter for what namespaces do not separate. Under Docker, the engine's own profile does this."""

import errno
import socket
import struct
from collections.abc import Iterable

_ARCHITECTURES = {"x86_64": (0, 0xC000003E), "aarch64": (1, 0xC00000B7)}
"""The column in the tables below, and the kernel's AUDIT_ARCH number."""

_REFUSED = {
    # The user's keyrings are inherited, whatever is unshared.
    "add_key": (248, 217),
    "request_key": (249, 218),
    "keyctl": (250, 219),
    # The host's kernel log.
    "syslog": (103, 116),
    # Much of the kernel that no verifier needs. io_uring could also open sockets unseen by this filter.
    "bpf": (321, 280),
    "perf_event_open": (298, 241),
    "userfaultfd": (323, 282),
    "io_uring_setup": (425, 425),
}
_CLONE3 = 435
_CLONE, _UNSHARE, _SOCKET = (56, 220), (272, 97), (41, 198)
_NEW_USER_NAMESPACE = 0x10000000
_X32_CALLS = 0x40000000
_NETLINK = 16
_FAMILIES = (socket.AF_UNIX, socket.AF_INET, socket.AF_INET6, _NETLINK)
"""Some others, such as AF_VSOCK, lead out of a network namespace."""

_LOAD, _IF_EQUAL, _IF_AT_LEAST, _IF_ANY_BIT, _RETURN = 0x20, 0x15, 0x35, 0x45, 0x06
_CALL, _ARCHITECTURE, _FIRST_ARGUMENT = 0, 4, 16

Step = tuple[int, int, int, int]
"""A classic BPF instruction: the operation, steps to skip if true and if false, and its operand."""

_ALLOW: Step = (_RETURN, 0, 0, 0x7FFF0000)


def seccomp_filter(machine: str) -> bytes | None:
    """The system call filter, as a BPF program. None for a kind of CPU whose system calls are not listed here."""
    if machine not in _ARCHITECTURES:
        return None
    column, architecture = _ARCHITECTURES[machine]
    no_user_namespace = [_load(_FIRST_ARGUMENT), *_when(_IF_ANY_BIT, _NEW_USER_NAMESPACE, [_fail(errno.EPERM)]), _ALLOW]
    known_family = [_load(_FIRST_ARGUMENT), *_for_each(_FAMILIES, [_ALLOW]), _fail(errno.EAFNOSUPPORT)]
    steps = [
        _load(_ARCHITECTURE),
        (_IF_EQUAL, 1, 0, architecture),
        _fail(errno.ENOSYS),
        _load(_CALL),
        *_when(_IF_AT_LEAST, _X32_CALLS, [_fail(errno.ENOSYS)]),
        *_for_each([numbers[column] for numbers in _REFUSED.values()], [_fail(errno.EPERM)]),
        # A filter cannot read clone3's flags. Told that there is no such call, libc falls back on clone.
        *_for_each([_CLONE3], [_fail(errno.ENOSYS)]),
        *_for_each([_CLONE[column], _UNSHARE[column]], no_user_namespace),
        *_for_each([_SOCKET[column]], known_family),
        _ALLOW,
    ]
    return b"".join(struct.pack("=HBBI", *step) for step in steps)


def _load(offset: int) -> Step:
    return (_LOAD, 0, 0, offset)


def _fail(code: int) -> Step:
    return (_RETURN, 0, 0, 0x00050000 | code)


def _when(test: int, value: int, then: list[Step]) -> list[Step]:
    return [(test, 0, len(then), value), *then]


def _for_each(values: Iterable[int], then: list[Step]) -> list[Step]:
    return [step for value in values for step in _when(_IF_EQUAL, value, then)]
