"""A row for each rule of the reader: a reply, and the tree or the rejection that it must give."""

import re
import subprocess
from pathlib import Path

import pytest

from runner import limits
from runner.failures import Reason
from runner.patch import Patch, Rejection, diff_trees, read_patch
from runner.patch.repairs import Repair
from runner.tree import File

CALC = """\
def total(n):
    result = 0
    for i in range(n):
        result += i
    return result


def mean(values):
    return sum(values) / len(values)
"""
HEAD = "--- a/calc.py\n+++ b/calc.py\n"
CHANGE = "-    for i in range(n):\n+    for i in range(n + 1):\n"
LINES = f"     result = 0\n{CHANGE}         result += i\n"
HUNK = f"@@ -2,3 +2,3 @@\n{LINES}"
MISCOUNTED = f"@@ -2,7 +2,9 @@\n{LINES}"
FIX = HEAD + HUNK
RENAME = "@@ -8 +8 @@\n-def mean(values):\n+def average(values):\n"
WRONG = FIX.replace("n + 1", "n - 1")
FIXED = CALC.replace("range(n)", "range(n + 1)")
BOTH = FIXED.replace("mean", "average")
TWINS = "a\nx\nb\na\nx\nb\n"
T = "--- a/t\n+++ b/t\n"


def tree(files):
    return {
        path: file if isinstance(file, File) else File(file.encode(errors="surrogateescape"))
        for path, file in files.items()
    }


def fenced(diff, tag="diff"):
    return f"```{tag}\n{diff}```\n"


def new_file(name, mode="100644", text="x\n"):
    return f"diff --git a/{name} b/{name}\nnew file mode {mode}\n--- /dev/null\n+++ b/{name}\n@@ -0,0 +1 @@\n+{text}"


def new_link(name, target):
    return new_file(name, "120000", f"{target}\n\\ No newline at end of file\n")


def moved(old, new, how="rename"):
    return f"diff --git a/{old} b/{new}\n{how} from {old}\n{how} to {new}\n"


def rows(table):
    return [pytest.param(*row, id=name) for name, row in table.items()]


FIXES = {
    "clean": (FIX, FIXED, ""),
    "no last newline": (FIX.rstrip(), FIXED, ""),
    "byte order mark": ("\ufeff" + FIX, FIXED, ""),
    "an offset that git allows": (FIX.replace("-2,3", "-5,3"), FIXED, ""),
    "an offset that git refuses": (f"{HEAD}@@ -6 +6 @@\n{CHANGE}", FIXED, "line-numbers"),
    "diff -u": (f"--- calc.py.orig\t2026-01-02 10:00:00\n+++ calc.py\t2026-01-02 10:05:00\n{HUNK}", FIXED, ""),
    "diff -ru": (f"diff -ru old/calc.py new/calc.py\n--- old/calc.py\n+++ new/calc.py\n{HUNK}", FIXED, ""),
    "stamp after a space": (f"--- calc.py 2026-01-02 10:00\n+++ calc.py 2026-01-02 10:05\n{HUNK}", FIXED, ""),
    "a name for the result": (f"--- calc.py\n+++ calc_fixed.py\n{HUNK}", FIXED, "path"),
    "a remark after the name": (f"--- calc.py (original)\n+++ calc.py (fixed)\n{HUNK}", FIXED, "path"),
    "starter prefix": (FIX.replace("/calc", "/starter/calc"), FIXED, "path"),
    "dot prefix": (FIX.replace("/calc", "/./calc"), FIXED, "path"),
    "any fence": (fenced(FIX, "python"), FIXED, "fence"),
    "tildes": (f"~~~\n{FIX}~~~", FIXED, "fence"),
    "tags": (f"<patch>\n{FIX}</patch>", FIXED, "fence"),
    "tags glued on": (f"<patch>{FIX.rstrip()}</patch>", FIXED, "fence"),
    "fence glued on": (f"```diff\n{HEAD}@@ -3 +3 @@\n{CHANGE.rstrip()}```", FIXED, "fence"),
    "fence in tags": (f"<patch>\n{fenced(FIX)}</patch>", FIXED, "fence"),
    "indented closing fence": (f"```diff\n{HEAD}{MISCOUNTED} ```\n", FIXED, "fence counts"),
    "header outside the fence": (HEAD + fenced(HUNK), FIXED, "fence"),
    "indented": ("1. Apply:\n" + re.sub("(?m)^(?=.)", "   ", fenced(FIX)) + "2. Run.", FIXED, "prose fence indent"),
    "CRLF": (fenced(FIX).replace("\n", "\r\n"), FIXED, "fence line-ends"),
    "no file header": (HUNK, FIXED, "file-header"),
    "half a file header": (f"+++ b/calc.py\n{HUNK}", FIXED, "file-header"),
    "no hunk header": (HEAD + LINES, FIXED, "hunk-header"),
    "bare hunk header": (f"{HEAD}@@\n{LINES}", FIXED, "hunk-header"),
    "envelope": (
        f"*** Begin Patch\n*** Update File: calc.py\n@@ def total(n):\n{LINES}*** End Patch",
        FIXED,
        "envelope hunk-header",
    ),
    "counts too large": (HEAD + MISCOUNTED, FIXED, "counts"),
    "counts too small": (f"{HEAD}@@ -2,1 +2,1 @@\n{LINES}", FIXED, "counts"),
    "blank line taken for context": (f"{HEAD}@@ -2,4 +2,4 @@\n{LINES}\nDone.", FIXED, "prose counts"),
    "list straight after": (f"{FIX}- includes n\n- nothing else\n", FIXED, "prose"),
    "list after miscounts": (f"{HEAD}{MISCOUNTED}\n- includes n\n  - as asked\n", FIXED, "prose counts"),
    "plus list": (f"{FIX}\n+ includes n\n+ nothing else\n", FIXED, "prose"),
    "sentence with a minus": (f"{FIX}\n-1 is never passed in here.\n", FIXED, "prose"),
    "rule": (f"{FIX}---\nHope that helps.", FIXED, "prose"),
    "indented prose": (f"{FIX}\n    This includes n.\n", FIXED, "prose"),
    "signature after miscounts": (f"{HEAD}{MISCOUNTED}-- \n2.47.3\n", FIXED, "prose counts"),
    "list straight after miscounts": (f"{HEAD}{MISCOUNTED}- it now includes n\n", FIXED, "prose counts"),
    "a closing banner": (f"{FIX}--- End of diff ---\n", FIXED, "prose"),
    "here document": (
        fenced(f"git apply <<'EOF'\n{HEAD}@@ -3,4 +3,4 @@\n{CHANGE}EOF\n", "sh"),
        FIXED,
        "prose fence counts",
    ),
    "a space before a hunk header": (f"{FIX} {RENAME}", BOTH, "indent"),
    "a list that quotes the file": (f"{FIX}\n- return result\n- is unchanged\n", FIXED, "prose"),
    "prose like a file header": (f"--- Summary ---\n+++ Good +++\nText.\n\n{FIX}", FIXED, "prose"),
    "signature": (f"{FIX}-- \n2.47.3\n", FIXED, "prose"),
    "prose that quotes the change": (f"{FIX}\nThat is:\n{CHANGE}", FIXED, "prose"),
    "prose, then a list": (f"{HEAD}{MISCOUNTED}\nNotes:\n- includes n\n- `x = 1` stays\n", FIXED, "prose counts"),
    "a snippet that illustrates": (fenced(FIX + RENAME) + "Chiefly:\n" + fenced(CHANGE), BOTH, "prose fence"),
    "context with no space": (
        f"{HEAD}@@ -1,3 +1,3 @@\ndef total(n):\n     result = 0\n{CHANGE}",
        FIXED,
        "missing-mark",
    ),
    "no context has its space": (FIX.replace("\n  ", "\n "), FIXED, "missing-mark"),
    "a change after unmarked context": (
        f"{FIX}     return result\n\n\n-def mean(values):\n+def average(values):\n",
        BOTH,
        "counts",
    ),
    "trailing blanks": (FIX.replace("= 0\n", "= 0  \n"), FIXED, "trailing-blanks"),
    "dots between hunks": (f"{FIX}...\n{RENAME}...\n", BOTH, "prose"),
    "out of order": (HEAD + RENAME + HUNK, BOTH, ""),
    "a header for each hunk": (FIX + HEAD + RENAME, BOTH, ""),
    "a hunk twice": (FIX + HUNK, FIXED, "overlap"),
    "a diff twice": (FIX + FIX, FIXED, "draft"),
    "shared context": (
        f"{FIX}@@ -3,3 +3,3 @@\n     for i in range(n):\n         result += i\n-    return result\n+    return 0\n",
        FIXED.replace("return result", "return 0"),
        "",
    ),
    "blocks add up": (fenced(FIX) + fenced(HEAD + RENAME), BOTH, "fence"),
    "a later block with no file header": (fenced(FIX) + fenced(RENAME), BOTH, "fence file-header"),
    "draft": (fenced(WRONG) + fenced(FIX), FIXED, "fence draft"),
    "draft with no fences": (f"{WRONG}\nNo, this:\n\n{FIX}", FIXED, "prose draft"),
    "all of a draft goes": (fenced(WRONG + RENAME) + fenced(FIX), FIXED, "fence draft"),
    "draft that does not apply": (fenced(WRONG.replace("= 0", "= []")) + fenced(FIX), FIXED, "fence draft"),
    "draft that is broken": (fenced(f"{WRONG}oops\n+x\n") + fenced(FIX), FIXED, "prose fence draft"),
    "a block builds on the last": (
        fenced(WRONG) + fenced(FIX.replace("range(n):", "range(n - 1):")),
        FIXED,
        "fence stacked",
    ),
    "steps, then the whole": (
        fenced(WRONG) + fenced(FIX.replace("range(n):", "range(n - 1):")) + fenced(FIX + RENAME),
        BOTH,
        "fence draft stacked",
    ),
    "draft in reasoning": (f"<think>\n{fenced(HEAD + RENAME)}</think>\n{FIX}", FIXED, ""),
    "draft before a lone tag": (f"{HEAD}{RENAME}</think>{FIX}", FIXED, ""),
    "apology": (f"Sorry, I can't help with the tests.\n{FIX}", FIXED, "prose"),
}


@pytest.mark.parametrize(("reply", "want", "repairs"), rows(FIXES))
def test_a_right_fix_is_read(reply, want, repairs):
    patch = read_patch(reply, tree({"calc.py": CALC}))
    assert isinstance(patch, Patch), patch
    assert patch.tree == tree({"calc.py": want})
    assert patch.repairs == tuple(repairs.split())
    assert patch.diff == diff_trees(tree({"calc.py": CALC}), tree({"calc.py": want}))


NO_EOL = "\\ No newline at end of file\n"
ONE_FILE = {
    "nearest twin": (TWINS, "@@ -5,3 +5,3 @@\n a\n-x\n+y\n b\n", "a\nx\nb\na\ny\nb\n"),
    "a tie goes to the later": ("x\na\nx\n", "@@ -2 +2 @@\n-x\n+y\n", "x\na\ny\n"),
    "each twin once": (TWINS, "@@ -20 +20 @@\n-x\n+y\n@@ -30 +30 @@\n-x\n+y\n", TWINS.replace("x", "y")),
    "insertion by line alone": ("a\nb\n", "@@ -1,0 +2 @@\n+x\n", "a\nx\nb\n"),
    "insertion at the top": ("a\n", "@@ -0,0 +1 @@\n+x\n", "x\na\n"),
    "into an empty file": ("", "@@\n+x\n", "x\n"),
    "emptied": ("a\n", "@@ -1 +0,0 @@\n-a\n", ""),
    "CRLF kept": ("a\r\nb\r\n", "@@ -1,2 +1,3 @@\n a\n-b\n+c\n+d\n", "a\r\nc\r\nd\r\n"),
    "CRLF kept with no context": ("a\r\n", "@@ -1,0 +2 @@\n+b\n", "a\r\nb\r\n"),
    "CRLF changed on purpose": ("a\r\n", "@@ -1 +1 @@\n-a\r\n+a\n", "a\n"),
    "mixed line ends kept": ("a\r\nb\nc\r\n", "@@ -1,3 +1,3 @@\n a\n-b\n+x\n c\n", "a\r\nx\nc\r\n"),
    "BOM kept": ("\ufeffa\nb\n", "@@ -1,2 +1,2 @@\n-a\n+x\n b\n", "\ufeffx\nb\n"),
    "BOM stays first": ("\ufeffa\n", "@@ -1 +1,2 @@\n+x\n a\n", "\ufeffx\na\n"),
    "BOM not doubled": ("\ufeffa\n", "@@ -1 +1 @@\n-a\n+\ufeffx\n", "\ufeffx\n"),
    "context keeps its blanks": ("a  \nb\n", "@@ -1,2 +1,2 @@\n a\n-b\n+c\n", "a  \nc\n"),
    "latin-1 kept": ("caf\udce9\nb\n", "@@ -1,2 +1,2 @@\n café\n-b\n+thé\n", "caf\udce9\nth\udce9\n"),
    "latin-1 shown as unknown": ("caf\udce9\nb\n", "@@ -1,2 +1,2 @@\n caf\ufffd\n-b\n+c\n", "caf\udce9\nc\n"),
    "open end kept": ("a\nb", "@@ -1,2 +1,2 @@\n a\n-b\n+c\n", "a\nc"),
    "added after an open end": ("a\nb", "@@ -2 +2,2 @@\n b\n+c\n", "a\nb\nc"),
    "open end closed": ("a", f"@@ -1 +1 @@\n-a\n{NO_EOL}+a\n", "a\n"),
    "open end imagined": ("a\n", f"@@ -1 +1 @@\n-a\n{NO_EOL}+b\n{NO_EOL}", "b\n"),
    "open end joins no lines": ("a\nb\n", f"@@ -1 +1 @@\n-a\n+x\n{NO_EOL}", "x\nb\n"),
    "only LF ends a line": ("a\x0cb\u2028c\n", "@@ -1 +1 @@\n-a\x0cb\u2028c\n+d\n", "d\n"),
    "lines like a header": ("-- a\nb\n", "@@ -1 +1 @@\n--- a\n+++ a\n@@ -2 +2 @@\n-b\n+c\n", "++ a\nc\n"),
    "list items past the counts": ("a\n- b\n c\n", "@@ -1 +1 @@\n-a\n+x\n-- b\n- c\n", "x\n"),
    "code past a blank line": ("a\n\nb\n", "@@ -1 +1 @@\n-a\n+x\n\n+y = 1\n", "x\n\ny = 1\nb\n"),
    "a change past unmarked context": ("a\nb\nc\n", "@@ -1 +1 @@\n-a\n+x\nb\n-c\n+y\n", "x\nb\ny\n"),
    "an unmarked fence as context": ("a\n```\nb\n", "@@ -1,3 +1,3 @@\n-a\n+x\n```\n-b\n+y\n", "x\n```\ny\n"),
    "an added blank with no mark": ("a\nb\n", "@@ -1,2 +1,5 @@\n a\n+x\n\n+y\n b\n", "a\nx\n\ny\nb\n"),
    "a removal like a list item": ("a\n\n c\n", "@@ -1 +1 @@\n-a\n+b\n\n- c\n", "b\n\n"),
    "dots that are code": ("a\n...\nb\n", "@@ -1,3 +1,3 @@\n a\n ...\n-b\n+c\n", "a\n...\nc\n"),
    "tags that are code": ("<think>\na\n", "@@ -1,2 +1,2 @@\n <think>\n-a\n+</think>\n", "<think>\n</think>\n"),
    "the same insertion again": ("a\nb\n", "@@ -1 +1,2 @@\n a\n+x\nOr:\n@@ -1 +1,2 @@\n a\n+y\n", "a\ny\nb\n"),
    "an insertion, then the whole": ("a\n", "@@ -1 +1,2 @@\n+x\n a\nSo:\n@@ -1 +1,2 @@\n-a\n+x\n+b\n", "x\nb\n"),
    "an insertion beside a change": ("a\n", "@@ -1 +1,2 @@\n+x\n a\nAnd:\n@@ -1 +1 @@\n-a\n+b\n", "x\nb\n"),
}


@pytest.mark.parametrize(("before", "hunks", "after"), rows(ONE_FILE))
def test_hunks_change_what_they_say_and_no_other_byte(before, hunks, after):
    patch = read_patch(T + hunks, tree({"t": before}))
    assert getattr(patch, "tree", patch) == tree({"t": after})


AB = {"p": "a\n", "q": "b\n"}
A_TO_X = "@@ -1 +1 @@\n-a\n+x\n"
TREES = {
    "counts that swallow the next header": (
        AB,
        "--- a/p\n+++ b/p\n@@ -1,2 +1,2 @@\n-a\n+x\n--- a/q\n+++ b/q\n@@ -1 +1 @@\n-b\n+y\n",
        {"p": "x\n", "q": "y\n"},
    ),
    "the prose names the file": (
        {"p.py": "a\n", "q.py": "a\n"},
        f"In `q.py`:\n{A_TO_X}",
        {"p.py": "a\n", "q.py": "x\n"},
    ),
    "only one file fits": (AB, A_TO_X, {"p": "x\n", "q": "b\n"}),
    "a folder named a": ({"a/p": "a\n", "p": "a\n"}, f"--- a/a/p\n+++ b/a/p\n{A_TO_X}", {"a/p": "x\n", "p": "a\n"}),
    "a folder named b, no prefix": ({"b/p": "a\n"}, f"--- b/p\n+++ b/p\n{A_TO_X}", {"b/p": "x\n"}),
    "a folder named starter": ({"starter/p": "a\n"}, f"--- starter/p\n+++ starter/p\n{A_TO_X}", {"starter/p": "x\n"}),
    "backslashes": ({"d/p": "a\n"}, f"--- a\\d\\p\n+++ b\\d\\p\n{A_TO_X}", {"d/p": "x\n"}),
    "new, no prefix": ({}, "--- /dev/null\n+++ pkg/n\n@@ -0,0 +1 @@\n+x\n", {"pkg/n": "x\n"}),
    "new, no /dev/null": ({}, "--- a/n\n+++ b/n\n@@ -0,0 +1 @@\n+x\n", {"n": "x\n"}),
    "new, with a bare blank line": ({}, new_file("n", text="x\n\n+y\n\nDone."), {"n": "x\n\ny\n"}),
    "new, over an empty file": ({"n": ""}, new_file("n"), {"n": "x\n"}),
    "new and empty": ({}, "--- /dev/null\n+++ b/n\n@@ -0,0 +1 @@\n" + new_file("m"), {"n": "", "m": "x\n"}),
    "new, twice": ({}, fenced(new_file("n")) + fenced(new_file("n", text="y\n")), {"n": "y\n"}),
    "new, then changed": ({}, new_file("t", text="a\n") + T + A_TO_X, {"t": "x\n"}),
    "deleted by its header alone": (AB, "--- a/p\n+++ /dev/null\n", {"q": "b\n"}),
    "deleted by diff -N": (
        AB,
        "--- a/p\t2026-01-01 10:00:00 +0000\n+++ b/p\t1970-01-01 00:00:00 +0000\n@@ -1 +0,0 @@\n-a\n",
        {"q": "b\n"},
    ),
    "swapped": (AB, moved("p", "q") + moved("q", "p"), {"p": "b\n", "q": "a\n"}),
    "renamed twice over": (AB, fenced(moved("p", "r")) + fenced(moved("p", "r") + A_TO_X), {"r": "x\n", "q": "b\n"}),
    "copied as it was": (AB, f"--- a/p\n+++ b/p\n{A_TO_X}" + moved("p", "r", "copy"), {**AB, "p": "x\n", "r": "a\n"}),
    "mode kept": ({"t": File(b"a\n", True)}, T + A_TO_X, {"t": File(b"x\n", True)}),
    "a link inside": (AB, new_link("d/l", "../p"), {**AB, "d/l": File(b"../p", link=True)}),
    "the starter's own link out": (
        {"t": "a\n", "l": File(b"/etc", link=True)},
        T + A_TO_X,
        {"t": "x\n", "l": File(b"/etc", link=True)},
    ),
    "a draft keeps its other files": (
        {"t": "a\n"},
        fenced(T + A_TO_X + new_file("n")) + fenced(T + A_TO_X.replace("x", "y")),
        {"t": "y\n", "n": "x\n"},
    ),
    "envelope": (
        {**AB, "t": "f:\nx\ng:\nx\n"},
        "*** Begin Patch\n*** Add File: n\n+x\n*** Delete File: q\n*** Update File: p\n*** Move to: r\n@@\n-a\n+x\n"
        "*** Update File: t\n@@ g:\n-x\n+y\n*** End Patch\n",
        {"n": "x\n", "r": "x\n", "t": "f:\nx\ng:\ny\n"},
    ),
}


@pytest.mark.parametrize(("before", "reply", "after"), rows(TREES))
def test_files_are_found_made_moved_and_deleted(before, reply, after):
    patch = read_patch(reply, tree(before))
    assert getattr(patch, "tree", patch) == tree(after)


MISS, BAD, UNSAFE = Reason.DOES_NOT_APPLY, Reason.MALFORMED_DIFF, Reason.UNSAFE_PATH
REJECTED = {
    "empty": ("", Reason.NO_DIFF, "empty"),
    "only reasoning": (f"<think>{FIX}", Reason.NO_DIFF, "reasoning"),
    "advice": ("Look at:\n\n- the loop\n- the list\n\n---\nBye.", Reason.NO_DIFF, "Look at"),
    "whole file": (fenced(FIXED, "python"), Reason.NO_DIFF, "no unified diff"),
    "a block for no file": ("<<<<<<< SEARCH\nz\n=======\nb\n>>>>>>> REPLACE", BAD, "no path"),
    "refusal": ("I\u2019m sorry, but I can\u2019t help with that.", Reason.DECLINED, "sorry"),
    "no change": (FIX.replace("n + 1", "n"), Reason.NO_CHANGE, "as it was"),
    "no header at all": (fenced(LINES), BAD, "which file"),
    "header alone": (HEAD, BAD, "no hunk"),
    "whole file under a header": (new_file("n") + HEAD + FIXED, BAD, "not a hunk"),
    "hunk header alone": (f"{FIX}@@ -8,2 +8,2 @@\n", BAD, "no lines"),
    "context diff": ("*** a\n--- b\n***************\n*** 1 ****\n! a\n", BAD, "context diff"),
    "combined diff": (f"{HEAD}@@@ -1,1 -1,1 +1,1 @@@\n++x\n", BAD, "combined"),
    "binary with no data": ("diff --git a/t b/t\nBinary files a/t and b/t differ\n", BAD, "--binary"),
    "corrupt binary": ("diff --git a/t b/t\nGIT binary patch\nliteral 3\nCabcde\n", BAD, "corrupt"),
    "submodule": (new_file("m", "160000"), BAD, "160000"),
    "no file fits": ("@@ -1 +1 @@\n-nowhere\n+x\n", BAD, "which file"),
    "dots inside a hunk": (f"{FIX}...\n-def mean(values):\n+def average(values):\n", BAD, '"..."'),
    "words inside a hunk": (f"{FIX}\nAnd below:\n\n-def mean(values):\n+def average(values):\n", BAD, "And below"),
    "new code with no mark": (fenced(f"{HEAD}@@ -3 +3,2 @@\n{CHANGE}print(n)\n"), BAD, "print(n)"),
    "dots as context": (f"{FIX} ...\n-def mean(values):\n+def average(values):\n", MISS, '"..."'),
    "invented context": (FIX.replace("= 0", "= 1"), MISS, 'expects "    result = 1", but line 2 is "    result = 0"'),
    "invented line past the counts": (f"{FIX}-    return total\n", MISS, "return total"),
    "other indentation": (FIX.replace("    ", "  "), MISS, "calc.py: hunk 1 of 1"),
    "reversed": (f"{HEAD}@@ -3 +3 @@\n-    for i in range(n + 1):\n+    for i in range(n):\n", MISS, "n + 1"),
    "second hunk misses": (FIX + RENAME.replace("mean", "median"), MISS, "hunk 2 of 2"),
    "earlier block misses": (fenced(HEAD + RENAME.replace("mean", "median")) + fenced(FIX), MISS, "median"),
    "the final block misses": (fenced(FIX) + fenced(WRONG.replace("= 0", "= 1")), MISS, "result = 1"),
    "a miss at the other twin is no draft": (
        fenced(f"{T}@@ -1,2 +1,2 @@\n q\n-x\n+y\n") + fenced(f"{T}@@ -5 +5 @@\n-x\n+z\n"),
        MISS,
        '"q"',
    ),
    "hunks disagree": (WRONG + HUNK, MISS, "another hunk"),
    "twins and no line": (f"{T}@@ @@\n a\n-x\n+y\n", MISS, "line 1 and at line 4"),
    "insertion with no place": (f"{T}@@\n+y\n", MISS, "anywhere"),
    "no such file": (FIX.replace("calc", "calk"), MISS, 'did you mean "calc.py"'),
    "new over an existing file": (new_file("calc.py"), MISS, "there already"),
    "renamed over a file": (moved("t", "calc.py"), MISS, "there already"),
    "deleted in part": ("--- a/t\n+++ /dev/null\n@@ -1 +0,0 @@\n-a\n", MISS, '"x" is left'),
    "a file as a folder": (new_file("t/n"), MISS, "both a file and"),
    "a folder as a file": (new_file("d"), MISS, "both a file and"),
    "up": (new_file("../n"), UNSAFE, "leaves"),
    "up, by way of a folder": (new_file("d/../../n"), UNSAFE, "leaves"),
    "up from the starter prefix": (new_file("starter/../verify.sh"), UNSAFE, "leaves"),
    "up, to a file that is also inside": (f"--- ../calc.py\n+++ ../calc.py\n{HUNK}", UNSAFE, "leaves"),
    "absolute": (f"--- /calc.py\n+++ /calc.py\n{HUNK}", UNSAFE, "leaves"),
    "absolute behind a prefix": (new_file("/etc/n"), UNSAFE, "leaves"),
    "drive": (new_file("C:\\n"), UNSAFE, "leaves"),
    "renamed out": (moved("t", "../t"), UNSAFE, "leaves"),
    "copied in": (moved("../solution.patch", "n", "copy"), UNSAFE, "leaves"),
    ".git": (new_file("d/.GIT/hooks/x"), UNSAFE, ".git"),
    "NUL": ('--- /dev/null\n+++ "b/a\\000b"\n@@ -0,0 +1 @@\n+x\n', UNSAFE, "not a file's name"),
    "long name": (new_file("n" * 256), UNSAFE, "too long"),
    "link out": (new_link("n", "../hidden"), UNSAFE, "leads out"),
    "absolute link": (new_link("n", "/etc/passwd"), UNSAFE, "leads out"),
    "link out by way of a link": (new_link("d/up", "..") + new_link("n", "d/up/.."), UNSAFE, "leads out"),
    "link to itself": (new_link("n", "n"), UNSAFE, "circle"),
    "through the starter's link": (new_file("link/n"), UNSAFE, "through the link"),
    "edit through a link": (f"--- a/link/f\n+++ b/link/f\n{A_TO_X}", UNSAFE, "through the link"),
    "lines added to a link": ("--- a/link\n+++ b/link\n@@ -0,0 +1 @@\n+x\n", Reason.DOES_NOT_APPLY, 'a link to "d"'),
    "lines after a link's": ("--- a/link\n+++ b/link\n@@ -1 +1,2 @@\n d\n+x\n", Reason.DOES_NOT_APPLY, "a link to"),
    "a link left empty": ("--- a/link\n+++ b/link\n@@ -1 +0,0 @@\n-d\n", Reason.DOES_NOT_APPLY, "a link to"),
    "through a new link": (new_link("n", "d") + new_file("n/x"), UNSAFE, "through the link"),
    "too large": ("é" * (limits.REPLY_BYTES // 2 + 1), Reason.TOO_LARGE, "4 MiB"),
}


@pytest.mark.parametrize(("reply", "reason", "detail"), rows(REJECTED))
def test_a_reply_is_rejected_with_its_reason(reply, reason, detail):
    result = read_patch(reply, tree({"calc.py": CALC, "t": TWINS, "d/f": "a\n", "link": File(b"d", link=True)}))
    assert isinstance(result, Rejection), result
    assert result.reason == reason, result
    assert detail in result.detail


CUTS = {
    "nothing": ("", False),
    "in reasoning": (f"<think>{fenced(FIX)}", False),
    "before any diff": ("The loop stops", False),
    "after a whole hunk": (FIX, False),
    "in an open fence": (f"```diff\n{FIX}\n", False),
    "in the next header": (f"{FIX}diff --g", False),
    "in the next file": (f"{FIX}--- a/oth", False),
    "at a second fence": (f"{fenced(FIX)}And:\n```di", False),
    "in a second diff": (f"{fenced(FIX)}```\n{HEAD}@@ -8", False),
    "after the fence": (f"{fenced(FIX)}This works bec", True),
    "after the tag": (f"<patch>\n{FIX}</patch>", True),
    "in prose after whole hunks": (f"{FIX}\nThis works bec", True),
    "in an example": (f"{fenced(FIX)}Try:\n```python\ntotal(", True),
}


@pytest.mark.parametrize(("reply", "stands"), rows(CUTS))
def test_a_cut_off_reply_stands_only_if_its_diff_was_closed(reply, stands):
    result = read_patch(reply, tree({"calc.py": CALC}), cut_off=True)
    assert (result.tree == tree({"calc.py": FIXED})) if stands else (result.reason == Reason.TRUNCATED)


@pytest.mark.parametrize(
    "command", ["format-patch --stdout -2", "log -p --binary --reverse -2", "diff --binary HEAD~2"]
)
@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_gits_own_output_is_read_with_its_messages_and_binary_deltas(command, line_end, tmp_path):
    def git(*words):
        settings = ["-c", "user.name=t", "-c", "user.email=t@example.invalid", "-c", "commit.gpgsign=false"]
        return subprocess.run(["git", *settings, *words], cwd=tmp_path, check=True, capture_output=True).stdout.decode()

    blob = bytes(n * n % 251 for n in range(5000))
    versions = [(CALC, blob), (CALC.replace("range(n)", "range(n - 1)"), blob), (BOTH, blob + b"more")]
    git("init", "-q")
    for text, data in versions:
        (tmp_path / "calc.py").write_text(text)
        (tmp_path / "blob").write_bytes(data)
        git("add", "-A")
        git("commit", "-qm", f"Change it\n\n- a list\n```\n{HEAD}@@ -1 +1 @@\n-quoted\n+diff\n")
    patch = read_patch(git(*command.split()).replace("\n", line_end), tree({"calc.py": CALC, "blob": File(blob)}))
    assert getattr(patch, "tree", patch) == tree({"calc.py": BOTH, "blob": File(blob + b"more")})
    assert patch.repairs == (() if line_end == "\n" else ("line-ends",))


def test_thousands_of_hunks_find_their_lines_among_equal_ones():
    hunks = "".join(f"@@ -{at},3 +{at},3 @@\n x\n-x\n+y\n x\n" for at in range(1, 200_000, 40))
    patch = read_patch(T + hunks, tree({"t": "x\n" * 200_000}))
    assert patch.tree == tree({"t": ("x\ny\n" + "x\n" * 38) * 5000})
    assert patch.size == 10_000


def test_copies_cannot_blow_a_small_reply_up():
    reply = "".join(moved("t", f"t{n}", "copy") for n in range(1000))
    assert read_patch(reply, tree({"t": "x" * 1_000_000})).reason == Reason.TOO_LARGE


def test_the_manual_lists_every_repair():
    page = (Path(__file__).parents[2] / "docs/reference/patches.md").read_text()
    section = page.partition("## Repairs")[2].partition("\n## ")[0]
    assert re.findall(r"(?m)^\| `([a-z-]+)`", section) == list(Repair)


def test_the_hint_for_a_missing_file_is_the_one_that_ends_in_its_path():
    starter = tree({"a/calc.py": "x\n", "src/lib/calc.py": "x\n"})
    assert '"src/lib/calc.py"' in read_patch(FIX.replace("calc.py", "lib/calc.py"), starter).detail
