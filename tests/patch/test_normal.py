from runner.patch import diff_objects, diff_trees, read_patch, without_each_hunk
from runner.tree import File


def file(lines, **kind):
    return File("".join(f"{line}\n" for line in lines).encode(), **kind)


def test_the_form_is_fixed_because_labels_are_keyed_on_it():
    old = {"t": file("abcdefghijklm"), "gone": file("z"), "old name": file("123")}
    new = {"t": File(file("Abcdefghijklm").data[:-1], executable=True), "new": file("123"), "empty": file("")}
    assert diff_trees(old, new) == (
        "diff --git a/gone b/gone\ndeleted file mode 100644\n--- a/gone\n+++ /dev/null\n@@ -1,1 +0,0 @@\n-z\n"
        "diff --git a/empty b/empty\nnew file mode 100644\nindex 0000000..e69de29\n"
        'diff --git "a/old name" b/new\nrename from "old name"\nrename to new\n'
        "diff --git a/t b/t\nold mode 100644\nnew mode 100755\n--- a/t\n+++ b/t\n"
        "@@ -1,4 +1,4 @@\n-a\n+A\n b\n c\n d\n@@ -10,4 +10,4 @@\n j\n k\n l\n-m\n+m\n\\ No newline at end of file\n"
    )


def test_a_rename_counts_only_the_lines_it_changes_however_it_was_written():
    old = {"p": file("abcd")}
    for lines, size in (("abcd", 0), ("abcX", 2)):
        reply = diff_trees(old, {}) + diff_trees({}, {"q": file(lines)})
        assert read_patch(reply, old).size == size


def test_a_block_moved_in_a_long_file_is_just_that():
    lines = [f"line {n}" for n in range(20_000)]
    diff = diff_objects(diff_trees({"t": file(lines)}, {"t": file(lines[50:] + lines[:50])}))
    assert (diff.added, diff.removed) == (50, 50)


def test_each_change_is_left_out_in_turn():
    old = {"t": file("abcde"), "gone": file("z")}
    new = {"t": file("aXcYYe"), "new": file("n")}
    assert list(without_each_hunk(old, new)) == [
        ("gone", {**new, "gone": file("z")}),
        ("new", {"t": new["t"]}),
        ("t:2", {**new, "t": file("abcYYe")}),
        ("t:4", {**new, "t": file("aXcde")}),
    ]
