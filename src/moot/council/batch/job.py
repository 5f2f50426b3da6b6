"""A batch from one sheet to another."""

from collections import Counter
from collections.abc import Mapping
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from moot import runtime
from moot.council.batch.decisions import require_taken
from moot.council.batch.layout import Layout, needed_columns
from moot.council.batch.runner import Runner
from moot.council.chamber import Chamber
from moot.inputs.sheets import Sheet, read_sheet
from moot.inputs.sheets.writing import require_writable, write_sheet
from moot.records.batch import PENDING, BatchResult, RowError, RowResult


@dataclass(frozen=True)
class SheetJob:
    chamber: Chamber
    runner: Runner
    source: Path
    out: Path | None
    """None for a dry run."""
    template: str | None
    audit: int

    async def run(self) -> BatchResult:
        with ExitStack() as stack:
            sheet, layout = await runtime.in_daemon_thread(partial(self._open, stack))
            results = await self.runner.run(layout.rows(self.audit), sheet.count)
            if self.out:
                await runtime.in_daemon_thread(partial(self._write, self.out, layout, results))
        return self._summary(results, [*sheet.warnings, *layout.warnings, *self.runner.warnings])

    def _open(self, stack: ExitStack) -> tuple[Sheet, Layout]:
        sheet = stack.enter_context(read_sheet(self.source, needed_columns(self.template)))
        if self.out:
            require_writable(self.out, self.source, sheet.longest_cell)
            require_taken(self.chamber, self.out)
        seats = [seat.name for seat in self.chamber.seating.seats]
        return sheet, Layout(sheet, self.template, seats)

    def _write(self, out: Path, layout: Layout, results: Mapping[int, RowResult]) -> None:
        write_sheet(out, layout.columns, layout.filled(results))

    def _summary(self, results: Mapping[int, RowResult], warnings: list[str]) -> BatchResult:
        rows = results.values()
        statuses = Counter(row.status for row in rows)
        recorded = sum(row.record_id is not None for row in rows)
        if lost := sum(bool(row.error) and row.status != "failed" for row in rows):
            warnings.append(f"A seat failed in {lost:,} of the rows. Run it again to ask those.")
        return BatchResult(
            out=self.out and str(self.out),
            dry_run=self.out is None,
            rows=len(results),
            statuses=dict(statuses.most_common()),
            failed=statuses["failed"],
            pending=statuses[PENDING],
            reused=max(0, recorded - self.runner.asked),
            reviewed=sum(row.final is not None for row in rows),
            to_review=sum(
                bool(row.record_id and not row.final)
                and (row.audit or row.status == "needs_review")
                for row in rows
            ),
            stopped=self.runner.why_stopped,
            errors=[
                RowError(row=number, message=results[number].error or "")
                for number in sorted(results)
                if results[number].status == "failed"
            ],
            warnings=warnings,
            usage=self.runner.purse.usage,
        )
