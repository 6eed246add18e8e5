"""What belongs to no one language."""

from runner.failures import Reason
from runner.languages import junit_xml
from runner.languages.language import (
    Language,
    LogSection,
    Signature,
)

# Of a verifier that applies the reply itself.
_SIGNATURES = (
    Signature(
        "patch-malformed",
        Reason.MALFORMED_DIFF,
        r"^error: (?:corrupt patch|No valid patches|unrecognized input|patch fragment without header)"
        r"|^patch: \*{4} (?:malformed patch|Only garbage|unexpected end)",
    ),
    Signature(
        "patch-does-not-apply",
        Reason.DOES_NOT_APPLY,
        r"^error: .{1,500}: patch does not apply$|^\d++ out of \d++ hunks? (?:FAILED|ignored)",
    ),
)


ANY_LANGUAGE = Language(
    "any language",
    test_files=("test/", "tests/", "Tests/", "testdata/"),
    peeks=(r"/case/|\.scar\b|\btest_\*|\*[._]test\b",),
    signatures=_SIGNATURES,
    test_recorders=(junit_xml.RECORDER,),
    log_sections=(
        LogSection("script", r".*(?:\bFAIL(?:ED)?\b|\b[Aa]ssertion\b.* failed)", r"(?:ok|OK|PASS(?:ED)?)\b", rank=140),
    ),
    headlines=(r"^\s*(\S.*)",),
)
