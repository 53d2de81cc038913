"""Varied programs, for comparing fuel with native CPU time."""

import bisect
import collections
import decimal
import fractions
import functools
import hashlib
import heapq
import itertools
import json
import math
import re

NUMBERS = [i * 7919 % 10007 for i in range(100_000)]
TEXT = " ".join(f"word{n % 500}" for n in NUMBERS)


def hot_loop():
    total = 0
    for i in range(1_000_000):
        total += i * i % 7


def float_loop():
    x = 0.5
    for _ in range(200_000):
        x = 3.7 * x * (1 - x)


def maths_library():
    sum(math.sin(i) + math.sqrt(i) for i in range(50_000))


def recursion():
    def fibonacci(n):
        return n if n < 2 else fibonacci(n - 1) + fibonacci(n - 2)

    fibonacci(25)


def memoised():
    @functools.cache
    def paths(a, b):
        return 1 if a * b == 0 else paths(a - 1, b) + paths(a, b - 1)

    paths(60, 60)


def builtin_sum():
    sum(NUMBERS)


def builtin_sort():
    sorted(NUMBERS)


def insertion_sort():
    items = NUMBERS[:1000]
    for i in range(len(items)):
        while i and items[i - 1] > items[i]:
            items[i - 1], items[i] = items[i], items[i - 1]
            i -= 1


def heap():
    items = []
    for n in NUMBERS[:20_000]:
        heapq.heappush(items, n)
    while items:
        heapq.heappop(items)


def binary_search():
    items = range(10_007)
    for n in NUMBERS[:5000]:
        bisect.bisect(items, n)


def counting():
    collections.Counter(TEXT.split())


def set_algebra():
    set(NUMBERS) & set(range(0, 20_000, 3))


def list_search():
    for n in range(20):
        _ = -1 - n in NUMBERS


def sieve():
    flags = bytearray([1]) * 500_000
    for i in range(2, 708):
        flags[i * i :: i] = bytes(len(range(i * i, len(flags), i)))


def edit_distance():
    a, b = TEXT[:500], TEXT[500:1000]
    row = list(range(len(b) + 1))
    for i, x in enumerate(a, 1):
        previous, row = row, [i]
        for j, y in enumerate(b):
            row.append(min(row[j] + 1, previous[j + 1] + 1, previous[j] + (x != y)))


def matrix_product():
    rows = [NUMBERS[i : i + 60] for i in range(60)]
    _ = [[sum(x * y for x, y in zip(a, b, strict=True)) for b in rows] for a in rows]


def permutations():
    sum(p[0] < p[1] for p in itertools.permutations(range(9)))


def objects():
    class Point:
        def __init__(self, x):
            self.x = x

    for n in NUMBERS[:10_000]:
        Point(n)


def exceptions():
    for n in NUMBERS[:3000]:
        try:
            raise ValueError(n)
        except ValueError:
            pass


def regular_expression():
    re.findall(r"word(\d)\d+", TEXT)


def json_round_trip():
    json.loads(json.dumps(NUMBERS[:20_000]))


def string_search():
    for _ in range(20):
        TEXT.find("x")


def big_integers():
    math.factorial(20_000)


def exact_fractions():
    sum(fractions.Fraction(1, n) for n in range(1, 500))


def decimals():
    sum(decimal.Decimal(n).sqrt() for n in range(300))


def hashing():
    hashlib.sha256(TEXT.encode()).digest()


def copying():
    for _ in range(200):
        bytearray(1_000_000)
