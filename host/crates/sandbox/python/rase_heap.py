"""Makes the snapshot's heap cheap to start from.

An instance shares the snapshot's pages until it writes to one, and copying a page costs more than
most short programs do. The allocator would scatter new objects over every gap that the imports
left, so the gaps are filled, and new objects then lie together above them.
"""

_MOST_GAPS = 100_000
# Larger than any gap, so it lands at the top of the heap.
_PROBE_BYTES = 8 << 20
_plugs: list[object] = []


def fill_gaps() -> None:
    _plugs.extend([None] * _MOST_GAPS)
    top = id(bytes(_PROBE_BYTES))
    count = 0
    for size in (65536, 8192, 1024, 256, 64, 16, 2, None):
        while count < _MOST_GAPS:
            _plugs[count] = object() if size is None else bytes(size)
            count += 1
            if id(_plugs[count - 1]) >= top:
                break
