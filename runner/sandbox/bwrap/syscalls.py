"""Two system calls that the Pythons of conda and uv may lack, being built against an old C library."""

import os
import signal

_MFD_CLOEXEC = 1
_SYS_PIDFD_SEND_SIGNAL = 424
"""The same on x86, Arm, PowerPC, RISC-V and s390."""


def memory_file(name: str) -> int:
    """The descriptor of a new file that is on no disk."""
    if hasattr(os, "memfd_create"):
        return os.memfd_create(name)
    return _libc("memfd_create", name.encode(), _MFD_CLOEXEC)


def kill(process: int) -> None:
    """Sends SIGKILL to a process, given as a descriptor of its folder in /proc."""
    if hasattr(signal, "pidfd_send_signal"):
        signal.pidfd_send_signal(process, signal.SIGKILL)
    else:
        _libc("syscall", _SYS_PIDFD_SEND_SIGNAL, process, signal.SIGKILL, None, 0)


def _libc(function: str, *arguments: int | bytes | None) -> int:
    import ctypes

    result: int = getattr(ctypes.CDLL(None, use_errno=True), function)(*arguments)
    if result < 0:
        raise OSError(number := ctypes.get_errno(), os.strerror(number))
    return result
