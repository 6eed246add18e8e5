import json
import shlex

import pytest

from tests.support.repository import Repo, github_token

START = {"shop/__init__.py": "", "shop/cart.py": "def total(prices):\n    return sum(prices)\n"}
START["tests/test_cart.py"] = "from shop import cart\n\n\ndef test_total():\n    assert cart.total([1, 2]) == 3\n"
FEATURE = "\n\ndef with_coupon(prices, amount):\n    'Takes it off.'\n    return total(prices) - amount\n"
RIGHT = FEATURE.replace("total(prices) - amount", "max(0, total(prices) - amount)")
ITS_TEST = "\n\ndef test_coupon():\n    assert cart.with_coupon([10], 3) == 7\n"
FIXS_TEST = "\n\ndef test_never_below_zero():\n    assert cart.with_coupon([2], 50) == 0\n"
LATER_TEST = "\n\ndef test_tax():\n    assert cart.TAX == 1\n"
BY_AN_AGENT = "Add coupons\n\nA coupon takes an amount off.\n\nCo-Authored-By: Claude <noreply@example.com>"


def cart(code="", tests="", path="shop/cart.py"):
    return {path: START["shop/cart.py"] + code, "tests/test_cart.py": START["tests/test_cart.py"] + tests}


@pytest.fixture
def repo(tmp_path):
    repo = Repo(tmp_path / "the shop")
    repo.commit("Start", START)
    return repo


@pytest.fixture
def culprit(repo):
    return repo.commit(BY_AN_AGENT, cart(FEATURE, ITS_TEST))


def fix(repo, code=RIGHT, tests=ITS_TEST + FIXS_TEST):
    return repo.commit("Fix negative totals", cart(code, tests), date="2026-04-01")


def new(space, repo, *flags, culprit="auto", status=0):
    flags = ("--from-commit", "HEAD", "--repo", repo.root, "--culprit", culprit, "--json", *flags)
    done = space.scar("new", "coupons", "--task", *flags, status=status)
    return done.stderr if status else json.loads(done.stdout)


def reply(space, name, code):
    lines = code.splitlines()
    head = f"--- a/shop/cart.py\n+++ b/shop/cart.py\n@@ -2 +2,{len(lines) + 1} @@\n     return sum(prices)\n"
    space.write(f"{name}/coupons.md", head + "".join(f"+{line}\n" for line in lines))
    return "-m", f"replay:{name}"


def test_a_repeated_mistake_is_told_from_other_failures_in_every_view(sandboxed, repo, culprit):
    space = sandboxed
    repo.commit("Add tax", cart(FEATURE + "\n\nTAX = 1\n", ITS_TEST + LATER_TEST))
    fixed = fix(repo, RIGHT + "\n\nTAX = 1\n", ITS_TEST + LATER_TEST + FIXS_TEST)
    untouched = repo.state()
    made = new(space, repo)
    assert (made["status"], made["culprit"], made["doubts"]) == ("sound", culprit, [])
    assert made["mistake"] == ["tests/test_cart.py::test_never_below_zero"]
    assert repo.state() == untouched
    case = space.load("coupons")
    assert case.starter["shop/cart.py"].data.decode() == START["shop/cart.py"]
    assert case.hidden["tests/test_cart.py"].data.decode().endswith(ITS_TEST + FIXS_TEST)
    assert "max(0" in case.solution and "TAX" not in case.solution and "max(0" not in case.culprit
    assert "A coupon takes an amount off." in case.prompt and "with_coupon(prices, amount)" in case.prompt
    assert not any(word in case.prompt.lower() for word in ("zero", "negative", "50", "claude"))

    replies = {"right": RIGHT, "same": FEATURE, "other": FEATURE.replace("- amount", "* 0")}
    replies["crash"] = FEATURE.replace("- amount", "- amount if amount < 9 else 1 / 0")
    ran = space.scar("run", *(word for each in replies.items() for word in reply(space, *each)), status=None)
    assert {row["model"][7:]: (row["passed"], row["repeated_mistake"]) for row in space.rows()} == {
        "right": (True, False),
        "same": (False, True),
        "other": (False, False),
        "crash": (False, True),
    }
    assert "Repeated the mistake (2 of 4 attempts at original tasks)" in ran.stdout
    queue = json.loads(space.scar("review", "--json").stdout)
    assert [item["repeated_mistake"] for item in queue] == [True, True, False]
    assert fixed[:10] in queue[0]["why"][0]
    assert "Repeated the mistake" in space.scar("show", queue[0]["attempt"]).stdout
    assert "original tasks: repeated the mistake" in space.scar("report").stdout
    decided = space.scar("compare", "replay:right", "replay:same", status=1).stdout
    assert "repeated the mistake went from 0 of 1 to 1 of 1" in " ".join(decided.split())


def test_blame_looks_through_reformatting_a_rename_and_a_merge(space, repo):
    repo.git("switch", "--create", "topic")
    culprit = repo.commit(BY_AN_AGENT, cart(FEATURE, ITS_TEST))
    repo.git("switch", "main")
    repo.git("merge", "--no-ff", "topic", "--message", "Merge pull request #7 from a/b")
    spread = FEATURE.replace("'", '"""').replace("total(prices) - amount", "(\n        total(prices) - amount\n    )")
    repo.commit("Format", cart(spread, ITS_TEST))
    repo.commit("Move", {**cart(spread, ITS_TEST, "shop/basket.py"), "shop/cart.py": None})
    repo.commit("Fix", cart(spread.replace("- amount", "- min(1)"), ITS_TEST + FIXS_TEST, "shop/basket.py"))
    assert new(space, repo, "--no-check")["culprit"] == culprit
    solution = space.load("coupons").solution
    assert "- min(1)" in solution and "basket" not in solution


def test_a_reverted_change_is_solved_by_the_commit_that_did_it_again(sandboxed, repo, culprit):
    repo.git("revert", "--no-edit", culprit)
    revert = repo.git("rev-parse", "HEAD")
    repo.commit("Reapply: Add coupons", cart(RIGHT, ITS_TEST + FIXS_TEST))
    made = new(sandboxed, repo, "--from-commit", revert)
    assert (made["status"], made["culprit"], len(made["mistake"])) == ("sound", culprit, 1)
    assert new(sandboxed, repo, "--force", culprit=culprit)["mistake"] == made["mistake"]


def test_a_revert_that_was_never_redone_has_the_tests_of_both_and_no_solution(sandboxed, repo, culprit):
    guard = "\n\ndef test_no_debt():\n    assert not hasattr(cart, 'with_coupon') or cart.with_coupon([2], 50) >= 0\n"
    repo.commit(f"Revert coupons\n\nThis reverts commit {culprit}.", cart(tests=guard))
    made = new(sandboxed, repo)
    case = sandboxed.load("coupons")
    assert (made["culprit"], case.solution) == (culprit, None)
    assert "no commit redid it" in made["not_tried_because"]
    assert all(test in case.hidden["tests/test_cart.py"].data.decode() for test in (ITS_TEST, guard))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_work_that_was_never_committed_is_a_culprit(sandboxed, repo, encoding):
    for path, text in cart(FEATURE, ITS_TEST).items():
        (repo.root / path).write_text(text)
    patch = sandboxed.write("agent.diff", (repo.git("diff") + "\n").replace("\n", "\r\n").encode(encoding))
    fix(repo)
    made = new(sandboxed, repo, "--request", sandboxed.write("ticket.md", "Coupons take an amount off."), culprit=patch)
    assert (made["status"], made["culprit"], len(made["mistake"])) == ("sound", None, 1)
    prompt = sandboxed.load("coupons").prompt
    assert prompt.startswith("Coupons take an amount off.") and "with_coupon(prices, amount)" in prompt
    assert "assert" not in prompt


def test_a_fix_whose_tests_demand_a_new_name_is_dropped_or_warned_of(space, repo, culprit):
    code = (
        FEATURE.replace("    return", "    check_coupon(amount)\n    return") + "\n\ndef check_coupon(a):\n    pass\n"
    )
    fix(repo, code, ITS_TEST + "\n\ndef test_checked():\n    cart.check_coupon(1)\n")
    assert "`check_coupon`, which nobody could have known" in new(space, repo, "--no-check", status=2)
    made = new(space, repo, "--no-check", culprit=culprit)
    assert [finding["rule"] for finding in made["findings"]] == ["unknowable-requirement"]
    assert "check_coupon" not in space.load("coupons").prompt


@pytest.mark.parametrize(
    ("its_tests", "final_tests", "why"),
    [
        ("", FIXS_TEST, "the culprit passes no test that the starter fails"),
        (ITS_TEST, ITS_TEST + ITS_TEST.replace("test_coupon", "test_again"), "the culprit passes all of the fix's"),
        (ITS_TEST + FIXS_TEST, ITS_TEST + FIXS_TEST + "\n", "the culprit failed its own tests"),
        (ITS_TEST + FIXS_TEST.replace("== 0", "== -48"), ITS_TEST + FIXS_TEST, "breaks tests that the prompt shows"),
    ],
)
def test_a_culprit_that_does_not_fit_the_pattern_is_dropped_with_why(sandboxed, repo, its_tests, final_tests, why):
    repo.commit("Add coupons", cart(FEATURE, its_tests))
    fix(repo, tests=final_tests)
    assert why in new(sandboxed, repo, status=2)
    assert not list((sandboxed.root / "tasks").iterdir())


def test_a_new_name_that_is_a_common_word_is_found_by_running(sandboxed, repo):
    repo.commit("Explain", {"README.md": "There is no limit."})
    repo.commit("Add coupons", cart(FEATURE, ITS_TEST))
    test = "\n\ndef test_capped():\n    assert cart.with_coupon([9], 5, limit=2) == 7\n"
    fix(
        repo,
        FEATURE.replace("amount)", "amount, limit=9)").replace("- amount", "- min(amount, limit)"),
        ITS_TEST + test,
    )
    assert "`limit`, which nobody could have known" in new(sandboxed, repo, status=2)


@pytest.mark.parametrize("hint", ["Mind `with_coupon([2], 50)`.", "return max(0, total(prices) - amount)"])
def test_check_warns_of_a_prompt_that_gives_the_mistake_away(space, repo, culprit, hint):
    fix(repo)
    assert new(space, repo, "--no-check")["findings"] == []
    space.write("tasks/coupons/prompt.md", space.load("coupons").prompt + hint)
    assert "prompt-gives-the-mistake" in space.scar("check", "--static").stdout


def claude(content, time="2026-03-04T11:00:00Z", **more):
    return {"type": "user", "message": {"role": "user", "content": content}, "timestamp": time, **more}


ASKED = f"Add coupons. The key is {github_token()}"
TRANSCRIPTS = {
    "claude-code": [
        claude("Caveat: NOT TYPED", isMeta=True),
        claude("<command-name>/clear</command-name>"),
        claude([{"type": "text", "text": f"<system-reminder>NOT TYPED</system-reminder>{ASKED}"}]),
        {"type": "assistant", "message": {"content": [{"type": "text", "text": "NOT TYPED"}]}},
        claude([{"type": "tool_result", "content": "NOT TYPED"}]),
        claude("NOT TYPED", isSidechain=True),
        claude("Typed after the commit: it goes below zero", "2026-03-05T09:00:00Z"),
    ],
    "codex": [
        {"type": "session_meta", "payload": {"instructions": "NOT TYPED"}},
        {"type": "response_item", "payload": {"role": "user", "content": [{"type": "input_text", "text": ASKED}]}},
        {"type": "event_msg", "payload": {"type": "user_message", "message": ASKED}},
        {"type": "event_msg", "payload": {"type": "agent_message", "message": "NOT TYPED"}},
    ],
}


@pytest.mark.parametrize("agent", TRANSCRIPTS)
def test_of_a_transcript_only_what_was_typed_before_the_culprit_is_taken(space, repo, culprit, agent):
    fix(repo)
    file = space.write("session.jsonl", "\n".join(map(json.dumps, TRANSCRIPTS[agent])) + '\n{"type": "cut o')
    typed = new(space, repo, "--no-check", "--request", file)["typed"]
    assert typed.split("REDACTED")[0] == "Add coupons. The key is ghp_" and "\n" not in typed
    assert space.load("coupons").prompt.startswith(typed + "\n")


def test_the_end_of_a_transcript_is_read_as_one_and_a_late_one_is_doubted(space, repo, culprit):
    fix(repo)
    late = "\n".join(map(json.dumps, TRANSCRIPTS["claude-code"][-3:]))[20:]
    made = new(space, repo, "--no-check", "--request", space.write("tail.txt", late))
    assert made["typed"] == "Typed after the commit: it goes below zero"
    assert any("typed after the culprit's commit" in note for note in made["notes"])


def test_a_case_is_not_cut_again_as_another_kind_under_its_old_prompt(space, repo, culprit):
    fix(repo)
    new(space, repo, "--no-check")
    as_a_bug = ("new", "coupons", "--task", "--from-commit", "HEAD", "--repo", repo.root, "--no-check", "--force")
    assert "add --culprit" in space.scar(*as_a_bug, status=2).stderr
    (space.root / "tasks/coupons/prompt.md").unlink()
    space.scar(*as_a_bug)
    assert "it tells of the bug" in new(space, repo, "--no-check", "--force", status=2)


def test_bad_input_is_named_and_nothing_is_written(space, repo, culprit):
    fixed = fix(repo)
    unknown = space.write("chat.json", '{"messages": ["Add coupons"]}')
    assert "paste the text" in new(space, repo, "--request", unknown, status=2)
    assert "no file, no commit" in new(space, repo, culprit="nowhere", status=2)
    assert "holds no diff" in new(space, repo, culprit=unknown, status=2)
    stray = space.write("stray.diff", "--- a/shop/cart.py\n+++ b/shop/cart.py\n@@ -1 +1 @@\n-no such line\n+another\n")
    assert "does not apply" in new(space, repo, culprit=stray, status=2)
    assert "is no culprit" in new(space, repo, culprit=fixed, status=2)
    assert not list((space.root / "tasks").iterdir())


def test_mining_puts_an_agents_culprit_first_and_says_why_others_are_dropped(sandboxed, repo, culprit):
    def sign(value, test):
        head = "from shop.sign import sign\n\n\ndef test_up():\n    assert sign(5) == 1\n"
        return {"shop/sign.py": f"def sign(n):\n    return {value}\n", "tests/test_sign.py": head + test}

    fix(repo)
    by_a_person = repo.commit("Give the sign\n\nCo-authored-by: Claude Monet <m@example.com>", sign("1", ""))
    down = "\n\ndef test_down():\n    assert sign(-5) == -1\n"
    repo.commit("Fix a regression in sign", sign("1 if n > 0 else -1", down), date="2026-05-01")
    listing = sandboxed.scar("mine", repo.root, "--culprits", "--json")
    found = json.loads(listing.stdout)
    assert [each["culprit"] for each in found] == [culprit, by_a_person]
    assert f"{by_a_person[:10]} dropped: the fix changes no line" in listing.stderr
    sandboxed.scar("mine", repo.root, "--cut", 2)
    sandboxed.scar(*shlex.split(found[0]["command"])[1:], "--task")
    cuts = json.loads(sandboxed.scar("mine", repo.root, "--culprits", "--cut", 1, "--json").stdout)
    assert [(cut["culprit"], bool(cut["path"])) for cut in cuts] == [(by_a_person, True)]


def test_a_culprit_with_two_fixes_is_offered_once(space, repo):
    second = FEATURE.replace("with_coupon", "with_voucher")
    culprit = repo.commit("Add coupons", cart(FEATURE + second, ITS_TEST))
    fix(repo, RIGHT + second)
    fix(repo, RIGHT + second.replace("- amount", "- abs(amount)"), ITS_TEST + FIXS_TEST + LATER_TEST)
    listing = space.scar("mine", repo.root, "--culprits", "--json")
    (found,) = json.loads(listing.stdout)
    assert f"its culprit, {culprit[:10]}, is that of fix {found['commit'][:10]} too" in listing.stderr
    space.scar(*shlex.split(found["command"])[1:], "--no-check")
    assert json.loads(space.scar("mine", repo.root, "--culprits", "--json").stdout) == []


def test_a_commit_that_only_touched_an_older_fault_is_doubted_and_not_mined(sandboxed, repo):
    repo.commit("Add coupons", cart(FEATURE))
    optional = FEATURE.replace("amount)", "amount=None)").replace("- amount", "- (amount or 0)")
    its_test = "\n\ndef test_no_coupon():\n    assert cart.with_coupon([10]) == 10\n"
    bystander = repo.commit("Let the amount be left out", cart(optional, its_test))
    fix(repo, optional.replace("- (amount or 0)", "- min(amount or 0, total(prices))"), its_test + FIXS_TEST)
    cuts = json.loads(sandboxed.scar("mine", repo.root, "--culprits", "--cut", 1, "--json", status=1).stdout)
    assert "in the same way before the culprit" in cuts[0]["dropped_because"]
    made = new(sandboxed, repo)
    assert (made["culprit"], made["doubts"]) == (bystander, [cuts[0]["dropped_because"]])


def test_a_later_feature_is_no_sign_of_a_mistake(space, repo, culprit):
    repo.commit("feat: cap coupons at the total", cart(RIGHT, ITS_TEST + FIXS_TEST))
    listing = space.scar("mine", repo.root, "--culprits", "--json")
    assert json.loads(listing.stdout) == [] and "by its message it is a feature" in listing.stderr
