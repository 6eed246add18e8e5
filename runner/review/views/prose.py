"""prompt.md and origin.md as HTML."""

from functools import cache

from markdown_it import MarkdownIt
from markupsafe import Markup


def prose(text: str) -> Markup:
    parser = _parser()
    tokens = parser.parse(text)
    for token in tokens:
        token.attrs.pop("style", None)  # A table's alignment, which the content security policy would refuse.
    return Markup(parser.renderer.render(tokens, parser.options, {}))


@cache
def _parser() -> MarkdownIt:
    """A Markdown parser for structure only. HTML, links, `__init__` and `a*b*c` stay the text that the model got."""
    rules = ["heading", "list", "fence", "code", "blockquote", "table", "backticks", "newline"]
    return MarkdownIt("zero", {"breaks": True}).enable(rules)
