"""The liberties that the reader may take with a reply. Rows store these names, so they never change."""

from enum import StrEnum


class Repair(StrEnum):
    PROSE = "prose"
    FENCE = "fence"
    INDENT = "indent"
    ENVELOPE = "envelope"
    DRAFT = "draft"
    STACKED = "stacked"
    FILE_HEADER = "file-header"
    PATH = "path"
    HUNK_HEADER = "hunk-header"
    COUNTS = "counts"
    LINE_NUMBERS = "line-numbers"
    OVERLAP = "overlap"
    MISSING_MARK = "missing-mark"
    LINE_ENDS = "line-ends"
    FINAL_NEWLINE = "final-newline"
    TRAILING_BLANKS = "trailing-blanks"
    BOM = "bom"
    ENCODING = "encoding"
