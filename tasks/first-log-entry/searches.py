"""A helper of verify.sh: every short log, then long ones whose reads are counted."""

from collections.abc import Sequence
from itertools import combinations_with_replacement

from logsearch import Entry, first_since


class LogOnDisk(Sequence):
    def __init__(self, length, per_second):
        self.places, self.per_second, self.reads = range(length), per_second, 0

    def __len__(self):
        return len(self.places)

    def __getitem__(self, index):
        if isinstance(index, slice):
            return [self[place] for place in self.places[index]]
        self.reads += 1
        return Entry(self.places[index] // self.per_second, "")


searches = 0
for length in range(7):
    for times in combinations_with_replacement((10, 20, 30), length):
        for since in range(5, 40, 5):
            got = first_since([Entry(time, "") for time in times], since)
            wanted = sum(time < since for time in times)
            assert got == wanted, f"since {since} in {list(times)}: got index {got}, wanted {wanted}"
            searches += 1

for per_second, since in ((1, 77_777), (40_000, 1), (100_000, 0)):
    log = LogOnDisk(100_000, per_second)
    got = first_since(log, since)
    assert got == since * per_second, f"{per_second} entries a second, since {since}: got index {got}"
    assert log.reads <= 60, f"{per_second} entries a second: {log.reads} reads, and at most 60 are allowed"
    searches += 1

print(f"ok: {searches} searches")
