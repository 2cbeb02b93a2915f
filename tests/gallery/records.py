"""The records that one `ENGINE` number stands for. `python -m tests.gallery.records` renews them."""

import sys
from contextlib import closing
from pathlib import Path

import numpy as np

from jetgraph.gallery import cache
from jetgraph.gallery.database import Database
from jetgraph.gallery.store import Store

STORED = Path(__file__).with_name("records.npz")
RENEW = "python -m tests.gallery.records"


def derived():
    """Each field of each record, for the entries of version-2.db that were stored without loss."""
    with closing(Database(STORED.with_name("version-2.db"))) as database:
        entries = [cache.derive(entry) for entry in Store(database).entries([1, 2, 3, 4])]
    fields = {}
    for table, kind in cache.RECORDS.items():
        # Of keypoints only the strongest: rounding decides which of the others are kept.
        records = np.frombuffer(b"".join(entry[table][: kind.itemsize] for entry in entries), kind)
        fields |= {f"{table}.{name}": records[name] for name in kind.names}
    # Rounding decides the order of nodes that are covered equally.
    order = np.argsort(fields["templates.nodes"] @ (1, 1000))
    for name in "templates.nodes", "templates.values":
        fields[name] = fields[name][np.arange(len(order))[:, None], order]
    return fields


def changes(path):
    """The number that made the stored records, and the fields that now differ by more than rounding."""
    with np.load(path) as file:
        old, new = dict(file), derived()
    engine = int(old.pop("engine"))
    return engine, [name for name in old | new if not (name in old and name in new and _alike(old[name], new[name]))]


def _alike(old, new):
    if (old.shape, old.dtype) != (new.shape, new.dtype):
        return False
    if old.dtype == np.int8:
        return abs(old.astype(int) - new).max() <= 1 and (old != new).mean() < 0.02
    return np.allclose(old, new, rtol=1e-3, atol=1e-5)


def check(path=STORED):
    engine, changed = changes(path)
    assert engine == cache.ENGINE, f"The stored records are of engine {engine}; run `{RENEW}`."
    assert not changed, f"{', '.join(changed)} changed; raise ENGINE in gallery/cache.py, then run `{RENEW}`."


def renew(path=STORED):
    if path.exists():
        engine, changed = changes(path)
        if changed and engine >= cache.ENGINE:
            sys.exit(f"{', '.join(changed)} changed; first raise ENGINE in gallery/cache.py above {engine}.")
    np.savez_compressed(path, engine=cache.ENGINE, **derived())


if __name__ == "__main__":
    renew()
