"""A report and a comparison whose every text tries to be markup, a formula or an escape code."""

from dataclasses import replace
from pathlib import Path

from runner.reports.context import CaseFacts, ReportContext
from runner.reports.report import report_of
from runner.results.labels import Finding, Label, Labels, subject_of
from runner.results.read import Run
from tests.support.rows import decision_on, row_of, run_of

HOSTILE = (
    "=1+1;-2\t+3 \x1b[2J\x9b\x00\r\u202e\udcff\uffff@octocat \"'><script>document.title='ran'</script>"
    "<img src=x onerror=alert(1)> a|b `\n```\n# h ![i](x) "
    "https://example.invalid www.example.invalid #1 GH-1 :x: $a$ ]]>"
)
_TEXTS = ("family", "slice", "reason", "served_model", "sandbox", "image", "log_tail", "reply")


def _run(cases, run, model):
    rows = []
    for row in run_of(cases, run, model).rows:
        names = {name: HOSTILE + getattr(row, name) for name in ("model", "case", "attempt", "run")}
        texts = dict.fromkeys(_TEXTS, HOSTILE + model) | {"time": row.time + HOSTILE, "error": row.error and HOSTILE}
        lists = {"repairs": (HOSTILE + model,), "dropped": (HOSTILE,), "settings": {HOSTILE: HOSTILE + model}}
        patch = (
            row.patch and f"{row.patch.replace('app.py', '<img src=x>.py')}+{HOSTILE}" if row.repeat > 1 else row.patch
        )
        patch = patch and patch.replace("answer", HOSTILE.replace("\n", ""))
        later = (row_of("w", reply=HOSTILE, log_tail=HOSTILE, patch=None),) if row.passed is False else ()
        rows.append(replace(row, **names, **texts, **lists, patch=patch, feedback=later))
    return Run(HOSTILE + run, Path(HOSTILE), tuple(rows))


_FIRST = _run({"a": "w"}, "r1", "old")
_OLD = _run({"a": "PP", "b": "ww", "c": "P", "d": "P"}, "r2", "old")
_NEW = _run({"a": "ww", "b": "PP", "c": "PrE"}, "r3", "new")
_LABEL = Label(
    case=HOSTILE + "a",
    subject=subject_of(_NEW.rows[0]),
    label=Finding.CASE_UNCLEAR,
    note=HOSTILE,
    author=HOSTILE,
    time=HOSTILE,
)

CONTEXT = ReportContext(
    cases={HOSTILE + "a": CaseFacts(source=HOSTILE, origin_file=HOSTILE, scar=True, untraced=True)},
    history=[_FIRST, _OLD, _NEW],
    labels=Labels([_LABEL]),
    damaged={Path(HOSTILE): 1},
    outside={Path(HOSTILE): HOSTILE},
)
REPORT = report_of([_FIRST, _OLD, _NEW], CONTEXT, 500)
DECISION = decision_on(_OLD, _NEW, CONTEXT)
