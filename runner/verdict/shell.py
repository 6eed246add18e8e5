"""The part of a shell script that bash runs as commands, for asking which tools it calls."""

import re

_TOKEN = re.compile(r"""\\.|\$\(|(?<!\S)#.*|(?<!<)<<-?[ \t]*\\?['"]?([A-Za-z_]\w*)['"]?|[\w-]+|\n|.""")


def commands_only(script: str) -> str:
    """The script with comments, quoted text and here-documents blanked, since those often hold another language.

    Substitutions inside quotes stay, and so does every line's number.
    """
    kept: list[str] = []
    nesting = [""]
    end_word, at = "", 0
    while token := _TOKEN.match(script, at):
        text, inside = token[0], nesting[-1]
        if inside == "'":
            end = script.find("'", at)
            text = script[at:] if end < 0 else script[at : end + 1]
            nesting.pop()
        elif inside == '"':
            text = text[0] if text[0] in "#<" else text
            _follow(nesting, text, opens=("$(",), closes='"')
        else:
            _follow(nesting, text, opens=("$(", "(", '"', "'"), closes=")")
            end_word = token[1] or end_word
        hidden = text.startswith("#") or (inside in ("'", '"') and text != "$(")
        if text == "\n" and end_word and not hidden:
            body = re.compile(rf"(?s:.*?)(?:^\t*{end_word}$|\Z)", re.M).match(script, at)
            text, end_word, hidden = body[0] if body else text, "", True
        kept.append(re.sub(r"[^\n]", " ", text) if hidden else text)
        at += len(text)
    return "".join(kept)


def _follow(nesting: list[str], text: str, *, opens: tuple[str, ...], closes: str) -> None:
    if text in opens:
        nesting.append(text)
    elif text == closes and len(nesting) > 1:
        nesting.pop()
