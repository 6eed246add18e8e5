"""The kinds of source line, as the known languages spell them. These serve for a file in any language."""

import re

COMMENT = re.compile(r"\s*(?:#(?!\s*(?:undef|define)|\[)|//|/?\*)")
IMPORT = re.compile(r"\s*(import|from|use|using|#\s*include)\b")
IMPORT_OR_LOGGING = re.compile(r"\s*(import|from|package|use|using|#\s*include|(self\.)?_?log(ger|ging)?\.\w+)\b", re.I)
PART_OF_A_STATEMENT = re.compile(r"^\s*(else|fi|done|esac|end|then|do|pass|[])}@.])|[:,\\|&=+({\[]\s*$")
"""Found in a line that cannot be left out by itself."""
STAYS_FIRST = re.compile(r"#!|#.*coding[:=]")
"""A #! line or an encoding, which counts only on the first two lines."""
INTERFACE_WORDS = ("def", "class", "async", "function", "func", "fn", "pub", "export", "import", "from", "#", "//")
"""The first words of signatures, imports and comments."""

STRING_OR_COMMENT = re.compile(r"""(?P<string>"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*')|(?:#|//).*""")
"""A rough stand-in for a lexer."""
