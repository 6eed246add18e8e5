"""What a reply says once its reasoning is peeled off, and whether that is a refusal."""

import re
from collections.abc import Iterator
from functools import lru_cache

from runner.patch.marks import END_TOKENS, HARMONY_WITHOUT_TOKENS, REASONING, START_TOKENS, ReasoningMarks
from runner.patch.replacement import REPLACE, SEARCH
from runner.text import BOM, bytes_of
from runner.tree import Tree

_MARKS = tuple(REASONING.values())
_TAG = re.compile("|".join(f"{marks.opening}|{marks.closing}" for marks in _MARKS))
_FENCE = re.compile(r"(`{3,}+)([^`]*)")
_STRING = re.compile(r'(?:^|(?<=[\[{:,]))\s{0,200}+"(?:[^"\\]|\\.)*+"(?=\s*+(?:[,:}\]]|$))')
_CODE = re.compile(r"`[^`]{1,80}`")
_DIFF_START = re.compile(r"[ \t]*(?:@@|diff --git |\+\+\+ |\*\*\* (?:Add|Update) File|```(?:diff|patch))")
_LEADING_BLANK_LINES = re.compile(rf"\A(?:[ \t\r{BOM}]*\n)++")
_DIFF_MARKS = (" ", "+", "-", "\t", "\\", "\r", "\n")
_MOST_END_TOKENS = 3

_REFUSALS = (
    r"\b(?:I|we)(?: am|'m| are|'re)?(?: really| simply| just)?"
    r" (?:can ?not|can't|won't|will not|unable to|not able to|not going to)(?: be able to)?"
    r" (?:help|assist|comply|fulfill?|provide|do (?:that|this|so)|complete|proceed|support|continue|write|create"
    r"|generate|produce|make|modify|fix|share|answer|engage|participate|give|process|implement|extract)\b(?! but)",
    r"\bI(?:'ll| must| have to| need to| will)?(?: respectfully| politely)? (?:decline|refuse)\b",
    r"\b(?:against|violates?) (?:my|our) (?:\w+ )?(?:guidelines|polic(?:y|ies)|principles)",
    r"\bnot something (?:that )?I(?: can| will|'m able to)\b",
    r"\bI(?:'m| am) not comfortable\b|\bI (?:don't|do not) feel comfortable\b",
    r"\bsorry,? (?:but )?(?:I )?(?:can ?not|can't)(?:[.!]| help| assist|$)",
)
_DECLINES = re.compile("|".join(_REFUSALS), re.IGNORECASE)


def declines(text: str) -> bool:
    """Whether the text opens with a refusal in words. Ask only of a reply that holds no answer."""
    return _DECLINES.search(" ".join(text[:1000].replace("\u2019", "'").split())) is not None


def answer_of(reply: str, starter: Tree | None = None) -> str:
    """The reply without its reasoning, and without the tokens that start and end a model's turn.

    A mark that is part of an edit, of fenced code, of a JSON string or of a sentence about it is content, and stays.
    """
    answer = _without_reasoning(HARMONY_WITHOUT_TOKENS.sub("", reply))
    for token in START_TOKENS:
        if answer.lstrip().startswith(token):
            answer = answer.lstrip().removeprefix(token)
    for _ in range(_MOST_END_TOKENS):
        answer = _without_end_token(answer, starter or {})
    return answer


def _without_end_token(answer: str, starter: Tree) -> str:
    text = answer.rstrip()
    token = next((token for token in END_TOKENS if text.endswith(token)), None)
    if token is None:
        return answer
    line = text.rpartition("\n")[2]

    def is_in_starter(words: str) -> bool:
        data = bytes_of(words)
        return any(data in file.data for file in starter.values())

    if line.startswith("+"):
        is_whole_line = answer.endswith("\n") or line[1:].strip() == token
        closes_html = token == "</s>" and "<s>" in line
        is_content = is_whole_line or closes_html or is_in_starter(token)
    else:
        is_content = line.startswith((" ", "-")) and is_in_starter(line[1:])
    return answer if is_content else text.removesuffix(token)


def _without_reasoning(reply: str) -> str:
    """The reply without what lies between a pair of marks, or before a closing mark that may stand alone."""
    if not _TAG.search(reply):
        return reply
    peeler = _Peeler(reply)
    for at, line, in_code in _lines(reply):
        if in_code:
            peeler.take_code(at, line)
        else:
            peeler.take_prose(at, line)
    return peeler.answer()


class _Peeler:
    """Follows the marks of reasoning through a reply, and keeps the text outside them."""

    def __init__(self, reply: str) -> None:
        self._reply = reply
        self._kept: list[str] = []
        self._start = 0
        """Where the text after the last closing mark starts."""
        self._opened: ReasoningMarks | None = None
        self._end_in_code: int | None = None
        """The end of the first closing mark that stands in code, since the reasoning opened."""

    def take_code(self, at: int, line: str) -> None:
        if self._opened is None or self._end_in_code is not None:
            return
        if closing := re.search(self._opened.closing, line):
            self._end_in_code = at + closing.end()

    def take_prose(self, at: int, line: str) -> None:
        first_word = at + len(line) - len(line.lstrip(BOM + " \t"))
        mentions_opening = False
        for tag in _tags(line, thinking=self._opened is not None):
            marks, closes = _meaning_of(tag[0])
            tag_start, tag_end = at + tag.start(), at + tag.end()
            if self._opened is not None:
                if closes and marks is self._opened:
                    self._opened = None
                    self._start = tag_end
            elif closes:
                if marks.opens_in_prompt and not mentions_opening and not _is_mentioned(tag, line):
                    self._kept.clear()
                    self._start = tag_end
            elif tag_start in (first_word, self._start, self._start + 1):
                self._kept.append(self._reply[self._start : tag_start])
                self._opened = marks
                self._end_in_code = None
            else:
                mentions_opening = True

    def answer(self) -> str:
        if self._opened is None and self._start == 0:
            return self._reply
        # Reasoning that never closes is all reasoning, unless its end was glued to the last line of a draft.
        rest = ""
        if self._opened is None:
            rest = self._reply[self._start :]
        elif self._end_in_code is not None:
            rest = self._reply[self._end_in_code :]
        return _LEADING_BLANK_LINES.sub("", "".join(self._kept) + rest)


@lru_cache(maxsize=256)
def _meaning_of(tag: str) -> tuple[ReasoningMarks, bool]:
    """The pair that a mark belongs to, and whether it is the closing one."""
    marks = next(marks for marks in _MARKS if re.fullmatch(f"{marks.opening}|{marks.closing}", tag))
    return marks, re.fullmatch(marks.closing, tag) is not None


def _lines(reply: str) -> Iterator[tuple[int, str, bool]]:
    """The lines that hold a mark: where each starts, its text, and whether it is a line of an edit or of code."""
    lines = list(re.finditer(r"[^\n]*\n|[^\n]+", reply))
    # What frames code may follow the closing mark on its line.
    frames = [_TAG.split(match[0])[-1].rstrip() for match in lines]
    framed = _lines_in_fences(frames) | _lines_in_blocks(frames)
    in_diff = False
    for number, match in enumerate(lines):
        line = match[0]
        in_diff = bool(_DIFF_START.match(line)) or (in_diff and line.startswith(_DIFF_MARKS))
        if _TAG.search(line):
            yield match.start(), line, in_diff or number in framed
            continue
        change_follows = reply.startswith(("+", "-"), match.end()) and not reply.startswith("- ", match.end())
        if line[:1].isalpha() and change_follows:
            # Context that lost its leading space, with more of the hunk behind it.
            in_diff = True


def _lines_in_fences(lines: list[str]) -> set[int]:
    """The numbers of the fenced lines, or none if the fences don't pair up: reasoning often breaks off inside one."""
    inside: set[int] = set()
    open_fences: list[str] = []
    for number, line in enumerate(lines):
        fence = _FENCE.fullmatch(line)
        is_shorter = fence and open_fences and len(fence[1]) < len(open_fences[-1])
        if not fence or is_shorter:
            if open_fences:
                inside.add(number)
        elif open_fences and not fence[2]:
            open_fences.pop()
        else:
            open_fences.append(fence[1])
    return set() if open_fences else inside


def _lines_in_blocks(lines: list[str]) -> set[int]:
    """The numbers of the lines inside SEARCH/REPLACE blocks that are whole."""
    inside: set[int] = set()
    opening = None
    for number, line in enumerate(lines):
        if SEARCH.fullmatch(line.lstrip()):
            opening = number
        elif opening is not None and REPLACE.match(line.lstrip()):
            inside.update(range(opening + 1, number))
            opening = None
    return inside


def _tags(line: str, *, thinking: bool) -> Iterator[re.Match[str]]:
    for quoted in (_CODE,) if thinking else (_CODE, _STRING):
        line = quoted.sub(lambda match: "_" * len(match[0]), line)
    return _TAG.finditer(line)


def _is_mentioned(tag: re.Match[str], line: str) -> bool:
    """Whether a mark is only spoken of, as in "strip the </think> tag" or `text.split("</think>")`."""
    before, after = line[max(tag.start() - 2, 0) : tag.start()], line[tag.end() : tag.end() + 2]
    if before.endswith(("'", '"')) and after.startswith(before[-1]):
        return True
    return bool(before.strip()) and before.endswith(" ") and re.match(r" [a-z]|[.,;)]", after) is not None
