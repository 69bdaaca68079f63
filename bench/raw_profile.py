"""Writes LLVM raw profiles, for the versions, targets and sizes that no compiler here gives."""

import hashlib
import zlib
from dataclasses import dataclass, field
from typing import Literal, Sequence

IR = 1 << 56
RECORDS_ADDRESS = 0x500000
COUNTERS_ADDRESS = 0x400000


@dataclass
class Function:
    name: str
    hash: int
    counts: Sequence[int]
    # For each call site: (the index of a function, or -1 for one outside the image; its count).
    calls: Sequence[Sequence[tuple[int, int]]] = field(default_factory=list)


def name_id(name: str) -> int:
    return int.from_bytes(hashlib.md5(name.encode()).digest()[:8], "little")


def uleb128(value: int) -> bytes:
    return bytes([value]) if value < 128 else bytes([value & 127 | 128]) + uleb128(value >> 7)


def padded(data: bytes) -> bytes:
    return data + bytes(-len(data) % 8)


@dataclass
class Target:
    version: int = 10
    pointer_size: int = 8
    order: Literal["little", "big"] = "little"
    code_address: int = 0x100000
    code_step: int = 16

    def address(self, function: int) -> int:
        return self.code_address + self.code_step * function

    def pack(self, width: int, *values: int) -> bytes:
        return b"".join((value % 256**width).to_bytes(width, self.order) for value in values)

    def record(self, function: Function, index: int, counters: int) -> bytes:
        has_bitmap = self.version >= 9
        pointers = [counters, *[0] * has_bitmap, self.address(index), 0]
        return padded(
            self.pack(8, name_id(function.name), function.hash)
            + self.pack(self.pointer_size, *pointers)
            + self.pack(4, len(function.counts))
            + self.pack(2, len(function.calls), 0)
            + bytes(8 * has_bitmap)
        )

    def values(self, function: Function) -> bytes:
        if not function.calls:
            return b""
        body = self.pack(4, 0, len(function.calls)) + padded(bytes(map(len, function.calls)))
        for site in function.calls:
            for target, count in site:
                body += self.pack(8, self.address(target), count)
        return self.pack(4, 8 + len(body), 1) + body

    def header(self, flags: int, ids: int, records: int, counters: int, names: int) -> bytes:
        version = self.version
        magic = b"\xfflprofr\x81" if self.pointer_size == 8 else b"\xfflprofR\x81"
        delta = COUNTERS_ADDRESS - (RECORDS_ADDRESS if version >= 8 else 0)
        return self.pack(
            8,
            int.from_bytes(magic, "big"),
            version | flags,
            *[ids] * (version >= 7),
            *[records, 0, counters, 0],
            *[0, 0] * (version >= 9),
            *[names, delta % 256**self.pointer_size],
            *[0] * (1 + (version >= 9) + 2 * (version >= 10)),
            2 if version >= 10 else 1,
            *[ids] * (version == 6),
        )

    def image(
        self, functions: Sequence[Function], flags: int = IR, binary_id: bytes = b""
    ) -> bytes:
        size = len(self.record(Function("", 0, []), 0, 0))
        records, counters, offset = [], [], 0
        for index, function in enumerate(functions):
            origin = RECORDS_ADDRESS + index * size if self.version >= 8 else 0
            records.append(self.record(function, index, COUNTERS_ADDRESS + 8 * offset - origin))
            counters.append(self.pack(8, *function.counts))
            offset += len(function.counts)
        plain = "\1".join(function.name for function in functions).encode()
        packed = zlib.compress(plain)
        names = uleb128(len(plain)) + uleb128(len(packed)) + packed
        ids = self.pack(8, len(binary_id)) + padded(binary_id) if binary_id else b""
        header = self.header(flags, len(ids), len(functions), offset, len(names))
        return b"".join(
            [header, ids, *records, *counters, padded(names), *map(self.values, functions)]
        )
