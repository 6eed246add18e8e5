"""A row for each rule of SEARCH/REPLACE blocks, whole files and `apply_patch`."""

import pytest

from runner.edit_format import EditFormat
from runner.patch import Patch, Protection, read_patch
from runner.tree import File
from tests.patch.test_reader import fenced, rows, tree

DIFF, BLOCKS, WHOLE, ENVELOPE = EditFormat
SHOP = "def net(x):\n    total = x\n    return total\n\n\ndef gross(x):\n    total = x\n    return total\n"
FIXED = SHOP.replace("gross(x):\n    total = x", "gross(x):\n    total = x * 2")
ONE = {"shop.py": SHOP}
TWO = {**ONE, "notes.txt": "a\nb\n"}
DONE = {"shop.py": FIXED}
CHANGE = "-    total = x\n+    total = x * 2\n"
HEAD = "--- a/shop.py\n+++ b/shop.py\n"
CLASSES = "class A:\n    def f():\n        x\nclass B:\n    def e():\n        x\n    def f():\n        x\n"
README = "# Use\n\n```sh\nrun\n```\n\nIt prints:\n\n```\ndone\n```\n\nBye.\n"


def block(search, new, marks=7):
    return f"{'<' * marks} SEARCH\n{search}{'=' * marks}\n{new}{'>' * marks} REPLACE\n"


def under(path, text):
    return f"{path}\n{fenced(text, '')}"


def envelope(text, path="shop.py"):
    return f"*** Begin Patch\n*** Update File: {path}\n{text}*** End Patch\n"


SIDES = ("def gross(x):\n    total = x\n", "def gross(x):\n    total = x * 2\n")
FIX = block(*SIDES)

# What was asked for, the starter, the reply, the files that change (None is deleted), and the repairs.
APPLIED = {
    "blocks": (BLOCKS, TWO, under("shop.py", FIX), DONE, ""),
    "path in the fence": (BLOCKS, TWO, fenced(f"shop.py\n{FIX}"), DONE, ""),
    "path on the fence": (BLOCKS, TWO, fenced(FIX, "python:shop.py"), DONE, ""),
    "path three lines up": (BLOCKS, TWO, f"shop.py\n\n{fenced(FIX, 'python')}", DONE, ""),
    "no fence": (BLOCKS, TWO, f"shop.py\n{FIX}", DONE, ""),
    "no path": (BLOCKS, TWO, FIX, DONE, "file-header"),
    "git's prefix": (BLOCKS, TWO, under("a/shop.py", FIX), DONE, "path"),
    "a folder called b": (BLOCKS, {**ONE, "b/shop.py": SHOP}, under("b/shop.py", FIX), {"b/shop.py": FIXED}, ""),
    "five marks": (BLOCKS, ONE, under("shop.py", block(*SIDES, 5)), DONE, ""),
    "nine marks": (BLOCKS, ONE, under("shop.py", block(*SIDES, 9)), DONE, ""),
    "in order": (
        BLOCKS,
        TWO,
        under("notes.txt", block("a\n", "c\n") + block("c\nb\n", "d\n")),
        {"notes.txt": "d\n"},
        "",
    ),
    "a twin that an earlier block removed": (
        BLOCKS,
        {"t": "a\nx\nb\nx\n"},
        under("t", block("a\nx\n", "a\ny\n")) + under("t", block("x\n", "z\n")),
        {"t": "a\ny\nb\nz\n"},
        "",
    ),
    "empty REPLACE": (BLOCKS, TWO, under("notes.txt", block("a\n", "")), {"notes.txt": "b\n"}, ""),
    "empty SEARCH creates": (BLOCKS, ONE, under("d/n.txt", block("", "x\n")), {"d/n.txt": "x\n"}, ""),
    "blank SEARCH creates": (BLOCKS, ONE, under("n.txt", block("\n", "x\n")), {"n.txt": "x\n"}, ""),
    "empty SEARCH appends": (BLOCKS, TWO, under("notes.txt", block("", "c\n")), {"notes.txt": "a\nb\nc\n"}, ""),
    "deleted": (BLOCKS, TWO, f"notes.txt (deleted)\n{under('shop.py', FIX)}", {**DONE, "notes.txt": None}, ""),
    "CRLF and a BOM": (BLOCKS, {"t": "\ufeffa\r\nb"}, under("t", block("a\nb\n", "c\nd\n")), {"t": "\ufeffc\r\nd"}, ""),
    "a reply in CRLF": (BLOCKS, ONE, under("shop.py", FIX).replace("\n", "\r\n"), DONE, ""),
    "Latin-1": (BLOCKS, {"t": "caf\udce9\n"}, under("t", block("café\n", "thé\n")), {"t": "th\udce9\n"}, ""),
    "glued fence": (BLOCKS, {"t": "a\nb"}, under("t", block("b```\n", "c\n")), {"t": "a\nc"}, "glued-fence"),
    "shifted": (
        BLOCKS,
        {"t": "  a\n   b\n"},
        under("t", block("a\n b\n", "a\n c\n")),
        {"t": "  a\n   c\n"},
        "reindented",
    ),
    "an underlined title": (
        BLOCKS,
        {"t.rst": "Title\n=======\nold\n"},
        under("t.rst", block("Title\n=======\nold\n", "Other\n=======\nnew\n")),
        {"t.rst": "Other\n=======\nnew\n"},
        "",
    ),
    "a block in a block": (BLOCKS, ONE, under("n.md", block("", FIX)), {"n.md": FIX}, ""),
    "a second divider": (BLOCKS, ONE, under("shop.py", block(SIDES[0], SIDES[1] + "=======\n")), DONE, "marker"),
    "a block redone": (
        BLOCKS,
        ONE,
        under("shop.py", FIX.replace("* 2", "* 3")) + "No, this:\n" + under("shop.py", FIX),
        DONE,
        "prose draft",
    ),
    "blocks for a diff": (DIFF, ONE, under("shop.py", FIX), DONE, "fence search-replace"),
    "blocks for a whole file": (WHOLE, ONE, under("shop.py", FIX), DONE, "fence search-replace"),
    "a diff for blocks": (BLOCKS, ONE, f"{HEAD}@@ -7 +7 @@\n{CHANGE}", DONE, "unified-diff"),
    "a diff for a whole file": (
        WHOLE,
        ONE,
        fenced(f"{HEAD}@@ -7,2 +7,2 @@\n{CHANGE}     return total\n", ""),
        DONE,
        "fence unified-diff",
    ),
    "whole": (WHOLE, TWO, under("shop.py", FIXED), DONE, ""),
    "whole, path inside": (WHOLE, TWO, fenced(f"# shop.py\n{FIXED}", "python"), DONE, ""),
    "whole, the only file": (WHOLE, ONE, fenced(FIXED, "python"), DONE, "file-header"),
    "whole, the only like file": (WHOLE, TWO, fenced(FIXED, "python"), DONE, "file-header"),
    "whole, amid examples": (
        WHOLE,
        ONE,
        f"Now:\n{fenced(SHOP, 'py')}Fixed:\n{fenced(FIXED, 'py')}Run `shop.py`:\n{fenced('python shop.py', 'sh')}",
        DONE,
        "prose file-header",
    ),
    "whole, and a snippet": (WHOLE, ONE, under("shop.py", FIXED) + "So:\n" + fenced(SIDES[1], "py"), DONE, "prose"),
    "whole, a draft": (WHOLE, ONE, under("shop.py", "x = 1\n" + SHOP) + under("shop.py", FIXED), DONE, "draft"),
    "whole, never closed": (WHOLE, ONE, f"shop.py\n```\n{FIXED}", DONE, "marker"),
    "whole, emptied": (WHOLE, TWO, under("notes.txt", ""), {"notes.txt": ""}, ""),
    "whole, deleted": (WHOLE, TWO, "**notes.txt** (deleted)", {"notes.txt": None}, ""),
    "whole, nested fences": (
        WHOLE,
        ONE,
        under("README.md", README) + "\n" + under("shop.py", FIXED),
        {**DONE, "README.md": README},
        "",
    ),
    "whole, all else kept": (
        WHOLE,
        {"t": File(b"\xef\xbb\xbfa\r\nb", executable=True)},
        under("## t (executable, CRLF line ends)", "c\nb\nd\n"),
        {"t": File(b"\xef\xbb\xbfc\r\nb\r\nd", executable=True)},
        "",
    ),
    "whole, Latin-1": (WHOLE, {"t": "caf\udce9\n"}, under("t", "café\nthé\n"), {"t": "caf\udce9\nth\udce9\n"}, ""),
    "whole, dots that are code": (WHOLE, ONE, under("shop.py", SHOP + "...\n"), {"shop.py": SHOP + "...\n"}, ""),
    "whole, glued fence": (WHOLE, ONE, f"shop.py\n```\n{FIXED.rstrip()}```\n\nDone.", DONE, "prose glued-fence"),
    "whole, a sentence under the path": (
        WHOLE,
        TWO,
        "# n.py\nSo:\n" + fenced("x\n", "py"),
        {"n.py": "x\n"},
        "prose file-header",
    ),
    "whole, then output": (
        WHOLE,
        TWO,
        under("shop.py", FIXED) + "On `notes.txt`:\n" + fenced("4\n", ""),
        DONE,
        "prose",
    ),
    "whole, then a call": (WHOLE, TWO, under("shop.py", FIXED) + fenced("shop.net\n", "py"), DONE, "prose"),
    "no path for a second file": (
        BLOCKS,
        TWO,
        under("shop.py", FIX) + fenced(block("a\n", "c\n")),
        {**DONE, "notes.txt": "c\nb\n"},
        "file-header",
    ),
    "a blank line too many": (ENVELOPE, ONE, envelope(f"@@ def gross\n{CHANGE}     return total\n \n"), DONE, "counts"),
    "a diff's stacked headings": (
        DIFF,
        {"t": CLASSES},
        "--- a/t\n+++ b/t\n@@ class B:\n@@ def f():\n-        x\n+        y\n",
        {"t": CLASSES[:-2] + "y\n"},
        "hunk-header",
    ),
    "envelope": (ENVELOPE, ONE, envelope(f"@@ def gross(x):\n{CHANGE}"), DONE, ""),
    "end of file": (ENVELOPE, ONE, envelope(f"@@\n{CHANGE}     return total\n*** End of File\n"), DONE, ""),
    "stacked headings": (
        ENVELOPE,
        {"t": CLASSES},
        envelope("@@ class B:\n@@     def f():\n-        x\n+        y\n", "t"),
        {"t": CLASSES[:-2] + "y\n"},
        "",
    ),
    "after the last hunk": (ENVELOPE, ONE, envelope(f"@@\n def gross(x):\n@@\n{CHANGE}"), DONE, ""),
    "only added lines": (ENVELOPE, ONE, envelope("@@\n+x\n"), {"shop.py": SHOP + "x\n"}, ""),
    "added under a heading": (ENVELOPE, TWO, envelope("@@ a\n+x\n", "notes.txt"), {"notes.txt": "a\nx\nb\n"}, ""),
    "moved": (
        ENVELOPE,
        ONE,
        envelope(f"*** Move to: b/new.py\n@@ def gross\n{CHANGE}"),
        {"shop.py": None, "b/new.py": FIXED},
        "",
    ),
    "added over a file": (ENVELOPE, ONE, "*** Add File: shop.py\n+x\n*** End Patch", {"shop.py": "x\n"}, "file-header"),
    "here document": (
        ENVELOPE,
        ONE,
        "apply_patch <<'EOF'\n" + envelope(f"@@ def gross\n{CHANGE}") + "EOF",
        DONE,
        "prose",
    ),
    "a diff's heading": (DIFF, ONE, f"{HEAD}@@ def gross(x):\n{CHANGE}", DONE, "hunk-header"),
    "a heading over a wrong line": (DIFF, ONE, f"{HEAD}@@ -3 +3 @@ def gross(x):\n{CHANGE}", DONE, "line-numbers"),
    "git's heading, above an exact line": (DIFF, ONE, f"{HEAD}@@ -7 +7 @@ def net(x):\n{CHANGE}", DONE, ""),
}


@pytest.mark.parametrize(("asked", "starter", "reply", "changes", "repairs"), rows(APPLIED))
def test_a_reply_gives_its_tree_and_names_its_repairs(asked, starter, reply, changes, repairs):
    patch = read_patch(reply, tree(starter), asked=asked)
    assert isinstance(patch, Patch), patch
    assert patch.tree == tree({path: text for path, text in (starter | changes).items() if text is not None})
    assert patch.repairs == tuple(repairs.split())


@pytest.mark.parametrize(
    "form", ["**{}**", "`{}`", "### {}", "{}:", "**`{}`:**", "File: {}", "**File:** `{}`", "1. {} (new file)", "// {}"]
)
@pytest.mark.parametrize("path", ["shop.py", "pkg/__init__.py", ".gitignore", "Makefile"])
def test_a_path_may_be_decorated(form, path):
    assert read_patch(under(form.format(path), FIXED), tree(TWO), asked=WHOLE).tree == tree(TWO | {path: FIXED})


REJECTED = {
    "twins": (BLOCKS, under("shop.py", block("    total = x\n", "    y\n")), "does-not-apply", "line 2 and at line 7"),
    "shifted twins": (BLOCKS, under("shop.py", block("total = x\n", "y\n")), "does-not-apply", "line 2 and at line 7"),
    "one side shifted": (BLOCKS, under("notes.txt", block("  a\n", "c\n")), "does-not-apply", "no line"),
    "part of a line": (BLOCKS, under("shop.py", block("gross\n", "y\n")), "does-not-apply", '"gross"'),
    "one of two misses": (BLOCKS, under("shop.py", FIX + block("no\n", "y\n")), "does-not-apply", '"no"'),
    "the first of two misses": (BLOCKS, under("shop.py", block("no\n", "y\n") + FIX), "does-not-apply", '"no"'),
    "against the old text": (BLOCKS, under("shop.py", FIX + FIX.replace("* 2", "* 3")), "does-not-apply", "x * 2"),
    "no such file": (BLOCKS, under("shops.py", FIX), "does-not-apply", "no such file"),
    "no REPLACE line": (BLOCKS, under("shop.py", FIX + FIX.rpartition(">>>>>>>")[0]), "malformed-diff", "REPLACE"),
    "no divider": (BLOCKS, under("shop.py", FIX.replace("=======\n", "")), "malformed-diff", "======="),
    "a block outside": (BLOCKS, under("../x.py", block("", "x\n")), "unsafe-path", "leaves"),
    "a file outside": (WHOLE, under("/etc/passwd", "x\n"), "unsafe-path", "leaves"),
    "a file in .git": (WHOLE, under(".git/config", "x\n"), "unsafe-path", ".git"),
    "a move outside": (ENVELOPE, envelope("*** Move to: ../x.py\n"), "unsafe-path", "leaves"),
    "a file over a link": (WHOLE, under("link", "x\n"), "malformed-diff", "link"),
    "a file not asked for": (BLOCKS, under("shop.py", FIXED), "no-diff", "no SEARCH/REPLACE block"),
    "the file as it was": (WHOLE, under("shop.py", SHOP), "no-change", "as it was"),
    "a refusal with code": (WHOLE, "I can't help with shop.py.\n" + fenced("no()\n", "py"), "declined", "help"),
    "a command": (WHOLE, "Run `shop.py`:\n" + fenced("python shop.py\n", "sh"), "no-diff", "no whole file"),
    "twins in an envelope": (ENVELOPE, envelope(f"@@\n{CHANGE}"), "does-not-apply", "line 2 and at line 7"),
    "a heading over both": (ENVELOPE, envelope(f"@@ def\n{CHANGE}"), "does-not-apply", "line 2 and at line 7"),
}


@pytest.mark.parametrize(("asked", "reply", "reason", "detail"), rows(REJECTED))
def test_a_reply_is_rejected_with_its_reason(asked, reply, reason, detail):
    result = read_patch(reply, tree({**TWO, "link": File(b"notes.txt", link=True)}), asked=asked)
    assert getattr(result, "reason", result) == reason
    assert detail in result.detail


@pytest.mark.parametrize(
    "remark",
    [
        *("# ... rest unchanged", "// ... existing code ...", "# rest of the file remains the same", "...", "# ..."),
        *("/* ... other methods ... */", "<!-- existing content here -->", "# net() is unchanged", "[...]"),
    ],
)
def test_a_remark_in_place_of_lines_is_never_applied_as_code(remark):
    reply = under("shop.py", f"{remark}\n\n\n{SIDES[1]}    return total\n")
    result = read_patch(reply, tree(ONE), asked=WHOLE)
    assert (result.reason, remark in result.detail) == ("malformed-diff", True)


@pytest.mark.parametrize("remark", ["# the rest of the total is tax", "# net prices stay the same", "f(*rest, ...)"])
def test_other_remarks_are_code(remark):
    assert read_patch(under("shop.py", f"{remark}\n{FIXED}"), tree(ONE), asked=WHOLE).size == 3


@pytest.mark.parametrize(
    ("asked", "first", "second"),
    [
        (BLOCKS, under("shop.py", FIX), under("notes.txt", block("a\n", "c\n"))),
        (BLOCKS, fenced(f"shop.py\n{FIX}", "python"), fenced("notes.txt\n" + block("a\n", "c\n"), "text")),
        (WHOLE, under("shop.py", FIXED), under("README.md", README)),
        (ENVELOPE, envelope(f"@@ def gross\n{CHANGE}"), envelope("@@\n-a\n+c\n", "notes.txt")),
    ],
)
def test_no_cut_gives_part_of_an_edit(asked, first, second):
    starter, reply = tree(TWO), first + second
    whole_edits = [read_patch(text, starter, asked=asked).tree for text in (first, reply)]
    for end in range(len(reply)):
        result = read_patch(reply[:end], starter, asked=asked, cut_off=True)
        assert result.tree in whole_edits if isinstance(result, Patch) else result.reason == "truncated", reply[:end]
    assert read_patch(first + second[:-14], starter, asked=asked, cut_off=True).reason == "truncated"
    assert read_patch(first + "This works bec", starter, asked=asked, cut_off=True).tree == whole_edits[0]


@pytest.mark.parametrize(
    ("asked", "reply"),
    [
        (BLOCKS, under("shop.py", FIX) + under("notes.txt", block("a\n", "c\n"))),
        (BLOCKS, under("shop.py", FIX) + "notes.txt (deleted)"),
        (WHOLE, under("shop.py", FIXED) + under("notes.txt", "c\n")),
        (ENVELOPE, envelope(f"@@ def gross\n{CHANGE}*** Delete File: notes.txt\n")),
    ],
)
def test_changes_to_protected_files_are_dropped(asked, reply):
    patch = read_patch(reply, tree(TWO), asked=asked, protection=Protection(("*.txt",)))
    assert (patch.tree, patch.dropped) == (tree(TWO | DONE), ("notes.txt",))


@pytest.mark.parametrize(
    ("asked", "edit"),
    [
        (DIFF, f"{HEAD}@@ -6,2 +6,3 @@\n def gross(x):\n+    x += 1\n     total = x\n"),
        (BLOCKS, under("shop.py", block("def gross(x):\n", "def gross(x):\n    x += 1\n"))),
        (WHOLE, under("shop.py", FIXED)),
        (ENVELOPE, envelope(f"@@ def gross\n{CHANGE}")),
    ],
)
def test_an_edit_that_a_looping_model_repeats_counts_once(asked, edit):
    starter = tree({"shop.py": SHOP + "".join(f"def f{n}(x):\n    total = x\n" for n in range(1500))})
    once, looped = (read_patch(edit * count, starter, asked=asked) for count in (1, 400_000 // len(edit)))
    assert looped.tree == once.tree


def test_a_file_with_no_path_is_known_although_tiny_files_are_mostly_in_it_too():
    starter = tree({"shop.py": SHOP, "a/stub.py": "def stub():\n    return total\n"})
    assert read_patch(fenced(FIXED, "python"), starter, asked=WHOLE).tree["shop.py"] == File(FIXED.encode())
    twins = tree({"shop.py": SHOP, "copy.py": SHOP})
    assert not isinstance(read_patch(fenced(FIXED, "python"), twins, asked=WHOLE), Patch)
