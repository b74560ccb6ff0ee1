"""The files that a linked table has at one moment, and their rows."""

import hashlib
import json
import operator
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property, reduce
from itertools import accumulate, groupby, pairwise
from typing import Any, Self

import pyarrow as pa
import pyarrow.parquet as pq
lazy import pyarrow.dataset as ds

from miner.errors import InputError
from service.errors import FaultError
from service.linked import columns, files
from service.linked.files import File
from service.linked.locations import Access

# A row group may be larger than memory, so each column is read through a buffer.
_BUFFER_BYTES = 1 << 20
_STREAMED_CELLS = 1_000_000

Piece = tuple[File, list[int]]
"""A file, and some of its row groups."""


@dataclass(frozen=True)
class Listing:
    """Rows are numbered through the `files` in turn. A range of them stands for the row groups that start in it."""

    folder: str
    columns: str
    files: Sequence[File]

    @classmethod
    def of(cls, access: Access, pattern: str, linked: str | None = None) -> Self:
        """The files that match now. They must have the columns that were `linked`, if those are given."""
        folder, found = files.find(access, pattern)
        schemas = {path: schema for path, (_, schema) in found.items()}
        if linked:
            columns.require_fit(columns.from_text(linked), schemas)
        return cls(folder, linked or columns.as_text(columns.common(schemas)), [file for file, _ in found.values()])

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Self:
        return cls(stored["folder"], stored["columns"], [File(**each) for each in stored["files"]])

    def as_json(self) -> dict[str, Any]:
        return {"folder": self.folder, "columns": self.columns, "files": list(map(vars, self.files))}

    @cached_property
    def schema(self) -> Any:
        return columns.from_text(self.columns)

    @cached_property
    def starts(self) -> list[int]:
        """The number of each row group's first row, and then of all rows."""
        return list(accumulate((rows for file in self.files for rows in file.groups), initial=0))

    @property
    def n_rows(self) -> int:
        return self.starts[-1]

    @cached_property
    def fingerprint(self) -> str:
        return hashlib.sha256(json.dumps(self.as_json()).encode()).hexdigest()[:32]

    @property
    def name(self) -> str:
        """What SQL calls these files."""
        return f"roughmine_files_{self.fingerprint}"

    def among(self, paths: Collection[str]) -> Self:
        return replace(self, files=[file for file in self.files if file.path in paths])

    def url(self, file: File) -> str:
        return f"{self.folder}/{file.path}"

    def content(self, file: File) -> str:
        """The same for a file that is renamed or copied, unless that changes the values that its folders give."""
        return json.dumps([file.size, file.footer, *map(str, columns.partition(self.schema, file.path).values())])

    def spans(self, paths: Collection[str]) -> list[tuple[int, int]]:
        """The ranges of rows that these files hold."""
        ends = pairwise(accumulate((sum(file.groups) for file in self.files), initial=0))
        runs = groupby(zip(self.files, ends, strict=True), lambda pair: pair[0].path in paths)
        return [(own[0][1][0], own[-1][1][1]) for is_among, run in runs if is_among and (own := list(run))]

    def ranges(self, size: int, start: int = 0, stop: int | None = None) -> list[tuple[int, int]]:
        """Ranges of whole row groups, each with at least `size` rows, unless it is the last."""
        stop, ends = self.n_rows if stop is None else stop, [start]
        for end in self.starts:
            if ends[-1] < end <= stop and (end - ends[-1] >= size or end == stop):
                ends.append(end)
        return list(pairwise(ends))

    def pieces(self, start: int, stop: int) -> list[Piece]:
        groups = ((file, group) for file in self.files for group in range(len(file.groups)))
        wanted = (pair for pair, first in zip(groups, self.starts, strict=False) if start <= first < stop)
        return [(file, [group for _, group in own]) for file, own in groupby(wanted, lambda pair: pair[0])]

    def dataset(self, access: Access, pieces: Sequence[Piece] | None = None) -> Any:
        """The rows for DuckDB, which reads only the columns, files and row groups that a query needs.

        Arrow reads those ahead without a bound, so a slow query on many rows needs a `Stream`.
        """
        filesystem, root = access.filesystem(self.folder)
        options = ds.ParquetFragmentScanOptions(use_buffered_stream=True, buffer_size=_BUFFER_BYTES, pre_buffer=False)
        parquet, fragments = ds.ParquetFileFormat(default_fragment_scan_options=options), []
        for file, groups in [(file, None) for file in self.files] if pieces is None else pieces:
            values = columns.partition(self.schema, file.path).items()
            tests = (ds.field(name) == value if value.is_valid else ds.field(name).is_null() for name, value in values)
            known = reduce(operator.and_, tests, ds.scalar(True))
            path = f"{root}/{file.path}"
            fragments.append(parquet.make_fragment(path, filesystem, known, row_groups=groups, file_size=file.size))
        return ds.FileSystemDataset(fragments, self.schema, parquet, filesystem)

    def batches(self, access: Access, pieces: Sequence[Piece], names: Sequence[str], size: int) -> Iterator[Any]:
        """Some columns as they stand, which takes a third of the time that `dataset` does."""
        filesystem, root = access.filesystem(self.folder)
        schema = pa.schema(self.schema.field(name) for name in names)
        for file, groups in pieces:
            values = columns.partition(self.schema, file.path)
            held = [name for name in names if name not in values]
            with filesystem.open_input_file(f"{root}/{file.path}") as opened:
                reader = pq.ParquetFile(opened, buffer_size=_BUFFER_BYTES, pre_buffer=False)
                for batch in reader.iter_batches(size, groups, held, use_threads=False):
                    read = (pa.repeat(values[n], len(batch)) if n in values else batch[n] for n in names)
                    yield pa.record_batch([c.cast(f.type) for c, f in zip(read, schema, strict=True)], schema)

    @contextmanager
    def checked(self, access: Access, pieces: Sequence[Piece] | None = None) -> Iterator[None]:
        """What the block has read of these pieces holds only if it ends without an error."""
        read = self.files if pieces is None else [file for file, _ in pieces]
        where = self.url(read[0]) if len(read) == 1 else self.folder
        try:
            with access.plain_errors(f"read {where}"):
                yield
        except (InputError, pa.ArrowException) as error:
            # A file that has changed, or a store that is away, explains any failure best.
            files.require_unchanged(access, self.folder, read)
            if isinstance(error, FaultError) or (isinstance(error, InputError) and "AWS Error" not in str(error)):
                raise
            cause = f"Cannot read {where}: {str(error).splitlines()[0]}"
            raise (FaultError if isinstance(error, InputError) else InputError)(cause) from None
        files.require_unchanged(access, self.folder, read)


@dataclass(frozen=True)
class Stream:
    """Every column of all the rows for DuckDB, read only as fast as each query takes them."""

    files: Listing
    access: Access

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        files, names = self.files, self.files.schema.names
        batches = files.batches(self.access, files.pieces(0, files.n_rows), names, _STREAMED_CELLS // len(names) + 1)
        return pa.RecordBatchReader.from_batches(files.schema, batches).__arrow_c_stream__(requested_schema)
