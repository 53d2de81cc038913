# EVOLVE-BLOCK-START
import math
from collections import Counter

_placed: list[int] = []
# A room is worth its size, times about the chance that an item will fill it.
_WORTH = [room * (1 - math.exp(-((room / 25) ** 3))) for room in range(101)]


def choose(item: int, rooms: list[int]) -> int:
    """Loses the least worth. A common room is worth less, and so is a new bin near the end."""
    _placed.append(item)
    counts = Counter(room for room in rooms if room)
    lateness = max(0.0, 1 - (600 - len(_placed)) / 80)

    def worth(room: int) -> float:
        return _WORTH[room] - 1.5 * counts[room]

    def loss(room: int) -> float:
        before = 100 + 30 * lateness if room == 100 else worth(room) + 1.5
        return before - worth(room - item)

    best = min([*sorted(room for room in counts if room >= item), 100], key=loss)
    return len(rooms) if best == 100 else rooms.index(best)


# EVOLVE-BLOCK-END

_rooms: list[int] = []


def place(item: int) -> int:
    index = choose(item, list(_rooms))
    if index == len(_rooms):
        _rooms.append(100)
    _rooms[index] -= item
    return index
