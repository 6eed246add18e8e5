"""The review as a local page. It works by plain links and forms; review.js adds the keys."""

import threading
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import wraps
from typing import Any

from flask import Flask, abort, g, redirect, request, url_for
from flask.typing import ResponseReturnValue

from runner.display.html import render
from runner.limits import MIB
from runner.reports.grid import grid_of
from runner.results.labels import Finding, Labels
from runner.results.read import Run
from runner.review.labeller import why_not
from runner.review.queue import AttemptHistory, QueueItem, handle_of
from runner.review.session import ActionResult, ReviewSession, meanings_for
from runner.review.views.prose import prose
from runner.text import one_line

_AROUND = 100
"""Of a very long queue, the side bar lists this many items before the open one and after it."""


class Site:
    def __init__(
        self, review: ReviewSession, record: AttemptHistory, runs: Sequence[Run], labels: Callable[[], Labels]
    ) -> None:
        self._review = review
        self._record = record
        self._runs = runs
        self._labels = labels
        self._rows = {handle_of(row): row for run in runs for row in run.rows}
        self._result = ActionResult()
        """Of the last action, for the page that follows it."""
        self._last: QueueItem | None = None
        """The queue's item that was last open, to come back to from the grid."""
        self._lock = threading.Lock()

    def app(self, token: str) -> Flask:
        app = Flask(__name__, static_folder=None)
        app.config["MAX_CONTENT_LENGTH"] = MIB
        app.url_defaults(lambda _, values: values.update(token=token))
        routes: tuple[tuple[str, str, Callable[..., ResponseReturnValue]], ...] = (
            ("GET", "/", self.start),
            ("GET", "/end", self.end),
            ("GET", "/grid", self.grid),
            ("GET", "/attempt/<handle>", self.attempt),
            ("POST", "/attempt/<handle>", self.label),
            ("POST", "/attempt/<handle>/keep", self.keep),
            ("POST", "/undo", self.undo),
        )
        for method, rule, view in routes:
            app.add_url_rule(rule, view.__name__, self._alone(view), methods=[method])
        return app

    def close(self) -> None:
        """Waits for a label that is being written, and lets no other begin."""
        self._lock.acquire()

    def start(self) -> ResponseReturnValue:
        return redirect(_address(next(iter(self._review.left), None)))

    def end(self) -> str:
        return self._page("end", None, summary=self._review.summary())

    def grid(self) -> str:
        name = request.args.get("run")
        runs = [run for run in self._runs if run.id == name] if name else self._runs[-1:]
        if name and not runs:
            abort(404)
        labels, ids = self._labels(), list(dict.fromkeys(run.id for run in reversed(self._runs)))
        labelled = [(row, given) for run in runs for row in run.rows if (given := labels.on(row))]
        return self._page(
            "grid",
            None,
            grid=grid_of(runs),
            run=runs[0].id if runs else None,
            ids=ids,
            outcomes={row.outcome for run in runs for row in run.rows},
            labelled=labelled,
        )

    def attempt(self, handle: str) -> str:
        review, item = self._review, self._item(handle)
        at = review.place_of(item)
        self._last = self._last if at is None else item
        return self._page(
            "item",
            item,
            details=review.details(item),
            own=review.own_label(item),
            note=review.note_on(item),
            offer=review.offer_for(item),
            barred={finding: why_not(item.row, finding) for finding in Finding},
            back=_address(review.items[at - 1]) if at else None,
            skip=None if at is None else _address(next(iter(review.items[at + 1 :]), None)),
        )

    def label(self, handle: str) -> ResponseReturnValue:
        """Takes the form: with a finding it labels the item and moves on, and without one it saves the note."""
        review, item, finding = self._review, self._item(handle), request.form.get("finding")
        if finding and finding not in tuple(Finding):
            abort(400)
        note = review.note_on(item)
        if request.form.get("note", note) != one_line(note, 10_000):  # The field shows a note on one line.
            note = request.form.get("note", note)
        self._result = review.label(item, Finding(finding), note) if finding else review.note(item, note)
        moves_on = finding and not self._result.failed and review.place_of(item) is not None
        return redirect(_address(review.next_after(item) if moves_on else item), 303)

    def keep(self, handle: str) -> ResponseReturnValue:
        self._result = self._review.keep(self._item(handle))
        return self._stay()

    def undo(self) -> ResponseReturnValue:
        self._result = self._review.undo()
        return redirect(_address(self._result.item), 303) if self._result.item else self._stay()

    def _stay(self) -> ResponseReturnValue:
        here = request.form.get("here", "")
        return redirect(url_for("attempt", handle=here) if here in self._rows else url_for("end"), 303)

    def _item(self, handle: str) -> QueueItem:
        if handle not in self._rows:
            abort(404)
        item = self._record.item_of(self._rows[handle])
        at = self._review.place_of(item)
        if at is None:
            return item
        return replace(item, likeness=self._review.items[at].likeness, peek=self._review.items[at].peek)

    def _page(self, view: str, item: QueueItem | None, **values: Any) -> str:
        """Renders the page, or only its body when review.js asks for that."""
        result, self._result = self._result, ActionResult()
        at = self._review.place_of(item) if item else None
        first = max(0, (at or 0) - _AROUND)
        return render(
            "review/body.html" if request.headers.get("X-Body-Only") else "review/page.html",
            view=view,
            review=self._review,
            item=item,
            at=at,
            meanings=meanings_for(item.row if item else None),
            listed=list(enumerate(self._review.items))[first : first + 2 * _AROUND + 1],
            result=result,
            resume=_address(self._last) if self._last else url_for("start"),
            nonce=g.nonce,
            **_TOOLS,
            **values,
        )

    def _alone(self, view: Callable[..., ResponseReturnValue]) -> Callable[..., ResponseReturnValue]:
        @wraps(view)
        def locked(**values: str) -> ResponseReturnValue:
            request.form  # noqa: B018 - Read before the lock is taken, so that a stalled sender holds nobody up.
            with self._lock:
                return view(**values)

        return locked


def _address(item: QueueItem | None) -> str:
    return url_for("attempt", handle=handle_of(item.row)) if item else url_for("end")


_TOOLS = {
    "url_for": url_for,
    "handle_of": handle_of,
    "link": lambda row: url_for("attempt", handle=handle_of(row)),
    "prose": prose,
}
