"""Every command of the README and the guide, as typed, from an installed wheel in an empty folder."""

import os
import re
import subprocess
from pathlib import Path

import pytest

from runner.patch import diff_trees
from runner.tree import File
from tests.support.endpoint import Endpoint, Step
from tests.support.repository import BUGGY, PROJECT, THE_FIX, Repo

ROOT = Path(__file__).parent.parent
README = ROOT / "README.md"
INDEX = (ROOT / "docs/README.md").read_text()
GUIDE = [ROOT / "docs" / page for page in re.findall(r"(?m)^\d+\. .*?(guide/[\w-]+\.md)", INDEX)]
HOSTED_ENDPOINT = "https://api.openai.com/v1"
NEEDS_A_CLONE = re.compile(r"(?m)^(?:make \w+|uv tool install \S+|pipx install \S+)")

# For a line of a starter: the file that holds it, and what old-model and new-model put in its place.
ROUNDED_UP = "return -(-items // size)"
ANSWERS = {
    "return items // size": ("src/shop/pager.py", ROUNDED_UP, ROUNDED_UP),
    "return [cents // people] * people": (
        "bill.py",
        "return [cents // people + (n < cents % people) for n in range(people)]",
        "return [round(cents / people)] * people",
    ),
}
COUPON, WRONG_COUPON = "src/shop/coupon.py", b"def with_coupon(price, amount):\n    return price - amount\n"
RIGHT_COUPON = WRONG_COUPON.replace(b"price - amount", b"max(0, price - amount)")


def write_history(home):
    """A feature and its fix, and then an agent's bad work on the pager, which the last commit does right."""
    repo = Repo(home / "src/billing")
    repo.commit("Start", PROJECT)
    tests = "from shop.coupon import with_coupon\n\n\ndef test_coupon():\n    assert with_coupon(10, 3) == 7\n"
    repo.commit("Add coupons", {COUPON: WRONG_COUPON, "tests/test_coupon.py": tests})
    tests += "\n\ndef test_a_large_coupon():\n    assert with_coupon(2, 50) == 0\n"
    repo.commit("Fix totals below zero", {COUPON: RIGHT_COUPON, "tests/test_coupon.py": tests})
    (repo.root / "src/shop/pager.py").write_text(BUGGY.replace("// size", "// size + 1"))
    (home / "agent.diff").write_text(repo.git("diff") + "\n")
    (home / "ticket.md").write_text("In pages(), count a last page that is short.\n")
    repo.commit("Fix the page count by rounding up", THE_FIX)


def answer(request):
    """Only the bill is hard: new-model needs a rule for it. As agents they work on the bill, in one step."""
    in_an_agent = "tools" in request
    if in_an_agent and request["messages"][-1]["role"] == "tool":
        return "The bug is fixed."
    if not in_an_agent and "coupon" in request.text.partition("# Files")[0].lower():
        return diff_trees(
            {COUPON: File(WRONG_COUPON)} if "price - amount" in request.text else {}, {COUPON: File(RIGHT_COUPON)}
        )
    bug = next(line for line in ANSWERS if line in request.text or (in_an_agent and "cents" in line))
    path, old, new = ANSWERS[bug]
    fix = {"old-model": old, "new-model": new}[request["model"]]
    if "never rounded" in request.text:
        fix = old
    if in_an_agent:
        return Step(bash=f"sed -i '2c\\    {fix}' {path}")
    return f"--- a/{path}\n+++ b/{path}\n@@ -2 +2 @@\n-    {bug}\n+    {fix}\n"


def blocks(pages, language):
    return "".join(block for page in pages for block in re.findall(rf"(?s)```{language}\n(.*?)```", page.read_text()))


def script_of(pages, endpoint):
    """Only the endpoint's address is changed. A command must exit 0, or 1 where its comment says "exits 1"."""
    typed = [line for line in blocks(pages, "sh").splitlines() if not NEEDS_A_CLONE.match(line)]
    script = "\n".join(typed).replace(HOSTED_ENDPOINT, endpoint.url)
    assert "https:" not in script
    return re.sub(r"(?m)^(.*?) +# .*\bexits 1\b.*", r"status=0; \1 || status=$?; test $status = 1", script)


def without_ids(text):
    return {re.sub(r"\b[0-9a-f]{8,12}\b", "ID", line).rstrip() for line in text.splitlines()}


@pytest.mark.parametrize("pages", [[README], GUIDE], ids=["readme", "guide"])
def test_the_commands_work_and_print_what_is_quoted(pages, installed, sandboxed, tmp_path):
    home = tmp_path / "home"
    write_history(home)
    env = {**os.environ, "PATH": f"{installed}{os.pathsep}{os.environ['PATH']}", "HOME": str(home)}
    folder = home / "empty"
    folder.mkdir()
    with Endpoint(answer, models=("old-model", "new-model")) as endpoint:
        command = ["bash", "-exc", f"exec 2>&1\n{script_of(pages, endpoint)}"]
        done = subprocess.run(
            command, cwd=folder, env=env, stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=1500
        )
    (tmp_path / "printed.txt").write_text(done.stdout)
    assert done.returncode == 0, done.stdout[-6000:]
    assert re.search(r"(?m)^(PROMOTE|HOLD) new-model", done.stdout)
    assert without_ids(blocks(pages, "text")) - without_ids(done.stdout) == set()


def test_ci_itself_runs_the_commands_that_need_a_clone():
    ci = (ROOT / ".ci/run").read_text() + (ROOT / ".ci/installed.sh").read_text()
    commands = NEEDS_A_CLONE.findall(blocks([README, *GUIDE], "sh"))
    assert {"make demo", "make test", "uv tool install .", "pipx install ."} == set(commands)
    assert [command for command in commands if f"{command}\n" not in ci] == []
