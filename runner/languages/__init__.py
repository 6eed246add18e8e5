"""What scar knows of each language. To add one, write its module and put it in LANGUAGES."""

from runner.languages import c, common, go, java, node, others, php, python, rust, shell
from runner.languages.lacks import Lack

LANGUAGES = (
    shell.SHELL,
    python.PYTHON,
    go.GO,
    c.C,
    rust.RUST,
    node.NODE,
    java.JAVA,
    php.PHP,
    *others.OTHERS,
    common.ANY_LANGUAGE,
)
"""Source echoes and headlines are tried in this order. Log sections have ranks."""

TEST_FILES = tuple(glob for language in LANGUAGES for glob in language.test_files)
RUNNER_FILES = tuple(glob for language in LANGUAGES for glob in language.runner_files)
SIGNATURES = tuple(signature for language in LANGUAGES for signature in language.signatures)
TEST_RECORDERS = tuple(recorder for language in LANGUAGES for recorder in language.test_recorders)
TOOLCHAINS = tuple(language.toolchain for language in LANGUAGES if language.toolchain)
LOG_SECTIONS = sorted((each for language in LANGUAGES for each in language.log_sections), key=lambda each: each.rank)
LACK_MESSAGES = sorted(
    (each for language in LANGUAGES for each in language.lack_messages), key=lambda each: list(Lack).index(each.lack)
)
