"""Spool files and program maps, written from their description in docs/formats.md."""

import hashlib
import struct
import zlib
from dataclasses import dataclass

from raw_profile import uleb128

FULL_RATE = 10**9
THREADED, BAD_SETTING = 1, 2
HEADER = struct.Struct("<8s23Q64s256sQ")
FIELDS = "magic version kind flags process image period pid started elapsed sampled bursts rate"

# A loop: entry, 2, 3 (its head), 4 (its body) and back to 3, exit. The counters are the body's and
# the exit's.
LOOP = [(0, 2, False), (2, 3, False), (3, 4, False), (4, 3, True), (3, 1, True)]
# An `if` with no `else`: the counters are the calls and the times that it was taken.
BRANCH = [(0, 2, True), (2, 3, True), (2, 4, False), (3, 4, False), (4, 1, False)]


def name_id(name):
    return int.from_bytes(hashlib.md5(name.encode()).digest()[:8], "little")


def numbers(*values):
    return b"".join(map(uleb128, values))


@dataclass
class Sampled:
    name: str
    counters: tuple
    edges: tuple = tuple(LOOP)
    hash: int = 1
    switches: tuple = ()  # of (block, began, ended)
    calls: tuple = ()  # of (counts by name, how many found no room)
    left: bool = False  # the counters are then the earlier ones
    earlier_weight: int = 0

    def record(self):
        edges = [
            number for start, end, counted in self.edges for number in (start, 2 * end + counted)
        ]
        earlier = self.counters if self.left else ()
        return (
            numbers(len(self.name))
            + self.name.encode()
            + numbers(self.hash, 0, len(self.counters), len(self.calls), 0, 0, 5)
            + numbers(len(self.edges), *edges)
            + numbers(len(self.switches), *(switch[0] for switch in self.switches))
            + numbers(self.left, self.earlier_weight, len(earlier), *earlier)
        )


def assembled(header, parts):
    for i, part in enumerate(parts):
        header[14 + 2 * i : 16 + 2 * i] = HEADER.size + sum(map(len, parts[:i])), len(part)
    return HEADER.pack(*header) + b"".join(parts)


def sampled_file(
    functions, rate=FULL_RATE, flags=0, process=1, elapsed=10**9, stamp=b"", copies=1
):
    counters, values, description, shift = [], [], b"", 4096
    for function in functions:
        at, record = 8 * len(counters), function.record()
        if not function.left:
            counters += function.counters
            counters += [count for switch in function.switches for count in switch[1:]]
            for targets, dropped in function.calls:
                counters.append(dropped)
                for name, count in targets.items():
                    values += [len(counters), name_id(name), count, 0, 0, 0]
        for _ in range(copies):
            description += struct.pack("<Ii", len(record), at - shift - len(description))
            description += record + bytes(-len(record) % 4 + 4)
    parts = [struct.pack(f"<{len(words)}Q", *words) for words in (values, counters)]
    header = [b"\x89HONE\r\n\x1a", 1, 1, flags, process, 0, 0, 7, 0, elapsed]
    header += [elapsed * rate // FULL_RATE, 5, rate, 1, *[0] * 8, shift, 2, b"\xab\xcd", b"", 0]
    return assembled(header, [*parts, description, stamp])


def map_contents(functions):
    plain = numbers(1, 3) + b"a.c" + numbers(len(functions))
    for function in functions:
        plain += function.record() + numbers(0, 1, *[3, 99] * 5, 1, 2, 0, 1, 0)
        plain += numbers(2, 0, 1, 0) * len(function.calls)
    return plain


def map_piece(plain):
    packed = zlib.compress(plain)
    return b"HMAP" + numbers(1, len(plain), len(packed)) + packed


def read_header(path):
    *fields, label, _ = HEADER.unpack_from(path.read_bytes())
    return dict(zip(FIELDS.split(), fields), label=label.rstrip(b"\0").decode())
