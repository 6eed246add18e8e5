import io
import tarfile

import pytest

from runner.sandbox import tar
from runner.tree import File


@pytest.mark.parametrize("name", ["a", "é/\udce9", "n" * 99, "n" * 100, "n" * 101, "d/" * 400 + "f", "\udcff" * 100])
@pytest.mark.parametrize("data", [b"", b"x", b"x" * 512, b"t" * 100, b"t" * 101, b"\xff" * 100])
def test_tarfile_reads_what_is_written(name, data):
    files = [None, File(data), File(data, link=True)]
    packed = b"".join(b"".join(tar.member(name, file, 0o755, 65534, 1_800_000_000)) for file in files) + tar.END
    with tarfile.open(fileobj=io.BytesIO(packed), encoding="utf-8") as archive:
        folder, plain, link = members = archive.getmembers()
        assert {(each.name, each.mode, each.uid, each.gid, each.mtime) for each in members} == {
            (name, 0o755, 65534, 65534, 1_800_000_000)
        }
        assert folder.isdir() and archive.extractfile(plain).read() == data
        assert link.issym() and link.linkname == data.decode(errors="surrogateescape")
