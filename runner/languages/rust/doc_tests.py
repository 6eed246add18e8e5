"""Where a Rust file's doc comments are, and so its doc-tests."""

import re
from collections import Counter

from runner.languages.language import DocTests

_ITEM = re.compile(
    rb"^(?P<doc>(?:[ \t]*+///.*+\n)*+)(?:[ \t]*+#\[.*+\n)*+"
    rb"[ \t]*+(?:pub\S*+ )?(?:const |async |unsafe )*(?P<item>(?:fn|struct|enum|trait|mod|type) \w++)",
    re.M,
)
_OF_THE_MODULE = re.compile(rb"^(?://!.*+\n)++", re.M)


def _doc_comments(source: bytes) -> dict[str, tuple[int, int]]:
    """Where each item's doc comment starts and ends.

    Items of one name, such as each type's `fn new`, are told apart by their order.
    """
    of_the_module = _OF_THE_MODULE.search(source)
    spans = {"": of_the_module.span() if of_the_module else (0, 0)}
    seen: Counter[bytes] = Counter()
    for found in _ITEM.finditer(source):
        seen[found["item"]] += 1
        spans[f"{found['item'].decode()} {seen[found['item']]}"] = found.span("doc")
    return spans


DOC_TESTS = DocTests(".rs", b"```", _doc_comments)
