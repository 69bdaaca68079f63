"""Stands in for a collector, by the rules of src/abi/spool_folder.h."""

import fcntl
import os
import random
import struct
import sys
import threading
import time
from pathlib import Path

LOCK = struct.Struct("hhqqi4x")
FIRST, END = 1 << 32, 1 << 62


class Collector:
    """Calls `save` when a reader asks. Without `save`, it never answers."""

    def __init__(self, folder, save=None, writable=True):
        Path(folder).mkdir(parents=True, exist_ok=True)
        self.descriptor = os.open(folder, os.O_RDONLY)
        self.save, self.odd, self.ended = save, not writable, False
        self.offset = self.take_lock()

    def lock(self, command, kind, offset):
        return fcntl.fcntl(self.descriptor, command, LOCK.pack(kind, 0, offset, 1, 0))

    def take_lock(self):
        offset = random.randrange(FIRST, END, 2) + self.odd
        self.lock(fcntl.F_OFD_SETLK, fcntl.F_RDLCK, offset)
        return offset

    def is_asked(self):
        return LOCK.unpack(self.lock(fcntl.F_OFD_GETLK, fcntl.F_WRLCK, 0))[0] != fcntl.F_UNLCK

    def answer(self):
        old, self.offset = self.offset, self.take_lock()
        time.sleep(0.05)
        self.save()
        self.lock(fcntl.F_OFD_SETLK, fcntl.F_UNLCK, old)

    def serve(self):
        answered = False
        while not self.ended:
            asked = self.is_asked()
            if self.save and asked and not answered:
                self.answer()
            answered = asked
            time.sleep(0.002)

    def __enter__(self):
        self.thread = threading.Thread(target=self.serve)
        self.thread.start()
        return self

    def __exit__(self, *_):
        self.ended = True
        self.thread.join()
        os.close(self.descriptor)


def outlive_program(names):
    """Ends at once, leaving a process that moves these files to the spool when it is asked."""
    spool = Path(os.environ["HONE_PROFILE_DIR"])
    collector = Collector(
        spool, lambda: [(spool / name).write_bytes(Path(name).read_bytes()) for name in names]
    )
    if os.fork() == 0:
        os.closerange(0, 3)
        while spool.exists() and not collector.is_asked():
            time.sleep(0.002)
        collector.answer()


if __name__ == "__main__":
    outlive_program(sys.argv[1:])
