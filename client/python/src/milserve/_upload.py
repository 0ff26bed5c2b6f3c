"""Uploads a data set: a manifest of hashes first, then only the bags that the server lacks."""

import hashlib
import queue
from collections.abc import Iterator
from contextlib import closing

from ._arrays import BLOCK_BYTES, packed_blocks, wire_type
from ._bags import Bags
from ._connection import Connection, Fields
from ._progress import Report
from ._schema import Message
from ._text import listed


class Upload:
    """Hashing is the first half of the progress, and sending the second."""

    def __init__(self, bags: Bags, columns: list[int] | None, report: Report) -> None:
        self._bags = bags
        self._columns = columns
        self._report = report
        self._entries = list(self._describe())

    def duplicates(self) -> str:
        """The bags that have a copy outside their group, as text."""
        copies: dict[bytes, list[Fields]] = {}
        for entry in self._entries:
            copies.setdefault(entry["sha256"], []).append(entry)
        apart = [same for same in copies.values() if len({one.get("group", one["id"]) for one in same}) > 1]
        return listed(tuple(one["id"] for one in same[:5]) for same in apart)

    def send(self, connection: Connection, description: str) -> Message:
        """Safe to repeat."""
        bags, names = self._bags, self._bags.feature_names
        manifest = {
            "features": bags.features if self._columns is None else len(self._columns),
            "feature_names": names if self._columns is None else [names[column] for column in self._columns],
            "type": wire_type(bags.dtype),
            "bags": self._entries,
        }
        missing: queue.SimpleQueue[list[int]] = queue.SimpleQueue()

        def requests() -> Iterator[Fields]:
            yield {"manifest": manifest, "description": description}
            yield from self._chunks(missing.get())

        try:
            with closing(connection.call("UploadDataset", requests())) as answers:
                missing.put(list(next(answers).missing_bags))
                (last,) = answers
        finally:
            # Frees the sending thread if no first answer came.
            missing.put([])
        self._report(1.0)
        return last.dataset

    def _blocks(self, position: int) -> Iterator[bytes]:
        return packed_blocks(self._bags[position], self._bags.dtype, self._columns)

    def _describe(self) -> Iterator[Fields]:
        bags = self._bags
        done, total = 0, sum(map(len, bags))
        for position, matrix in enumerate(bags):
            digest = hashlib.sha256()
            for block in self._blocks(position):
                digest.update(block)
            entry: Fields = {"id": bags.ids[position], "rows": len(matrix), "sha256": digest.digest()}
            if bags.labels:
                entry["label"] = bags.labels[position]
            if bags.groups:
                entry["group"] = bags.groups[position]
            if bags.instance_labels:
                entry["instance_labels"] = bags.instance_labels[position].astype("u1").tobytes()
            yield entry
            done += len(matrix)
            self._report(done / total / 2)

    def _chunks(self, positions: list[int]) -> Iterator[Fields]:
        done, total = 0, sum(len(self._bags[position]) for position in positions)
        chunk = bytearray()
        for position in positions:
            for block in self._blocks(position):
                chunk += block
                if len(chunk) >= BLOCK_BYTES // 2:
                    yield {"chunk": bytes(chunk)}
                    chunk.clear()
            done += len(self._bags[position])
            self._report((1 + done / total) / 2)
        if chunk:
            yield {"chunk": bytes(chunk)}
