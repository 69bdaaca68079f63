"""The stores in tests/stores, as databases."""

import sqlite3

from support import ROOT

STORED = ROOT / "tests" / "stores"


def restore(folder, name, page_size=4096):
    """Makes a store in the new folder, and returns a connection that commits each statement."""
    folder.mkdir()
    database = sqlite3.connect(folder / "store.db", isolation_level=None)
    database.execute(f"PRAGMA page_size = {page_size}")
    database.executescript((STORED / name).read_text())
    return database
