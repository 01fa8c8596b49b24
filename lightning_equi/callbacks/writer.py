"""Predictions as a CSV file."""

import csv
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import lightning as L

from lightning_equi.distributed import gather_objects
from lightning_equi.files import atomic, check_output


def csv_cell(value: str | float) -> str | float:
    """A spreadsheet would run text that starts like a formula, even in quotes. An apostrophe keeps it text."""
    if not isinstance(value, str):
        return value if isinstance(value, int) else float(f"{value:.7g}")
    return f"'{value}" if value.lstrip().startswith(("=", "+", "-", "@")) or value.startswith(("\t", "\r")) else value


class PredictionWriter(L.Callback):
    """Writes one row for each scan, in input order, on the first rank. The file appears only when it is complete.

    Args:
        output: The CSV file.
        coverage: How often a regression's interval should hold the truth.
        overwrite: Replace the file if it exists.
    """

    def __init__(self, output: str | Path, coverage: float = 0.9, overwrite: bool = False) -> None:
        self.output, self.coverage, self.overwrite = check_output(output, overwrite), coverage, overwrite
        #: Rows written so far.
        self.count = 0
        self._open = ExitStack()
        self._writer: Any = None

    def on_predict_batch_end(
        self, trainer: L.Trainer, pl_module: Any, outputs: Any, batch: Any, *_: Any, **__: Any
    ) -> None:
        """Append the step's rows from all ranks. A batch ``(sinograms, names)`` names its rows."""
        table = pl_module.tabulate(outputs.float().cpu(), self.coverage)
        has_names = isinstance(batch, list | tuple) and len(batch) > 1 and isinstance(batch[1], list | tuple)
        names = batch[1] if has_names else [None] * len(outputs)
        for part in gather_objects(list(zip(names, *table.values(), strict=True))):
            if trainer.is_global_zero:
                self._write(["scan", *table], part)

    def _write(self, header: list[str], rows: list[tuple[Any, ...]]) -> None:
        if self._writer is None:
            partial = self._open.enter_context(atomic(check_output(self.output, self.overwrite)))
            stream = self._open.enter_context(
                partial.open("w", newline="", encoding="utf-8", errors="backslashreplace")
            )
            self._writer, self.count = csv.writer(stream, quoting=csv.QUOTE_NONNUMERIC), 0
            self._writer.writerow(map(csv_cell, header))
        for name, *values in rows:
            self._writer.writerow(map(csv_cell, [str(self.count) if name is None else name, *values]))
            self.count += 1

    def on_predict_end(self, trainer: L.Trainer, pl_module: L.LightningModule) -> None:
        """Put the file in place."""
        self._writer = None
        self._open.close()

    def on_exception(self, trainer: L.Trainer, pl_module: L.LightningModule, exception: BaseException) -> None:
        """Leave no half-written file."""
        self._writer = None
        self._open.__exit__(type(exception), exception, exception.__traceback__)
