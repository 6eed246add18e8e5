import pytest

from runner.sandbox.docker import build_context
from runner.sandbox.docker.dockerfile import buildkit_feature, instructions
from runner.tree import File


@pytest.mark.parametrize(
    ("lines", "feature"),
    [
        ("RUN <<EOF\ntrue\nEOF", "a heredoc"),
        ("run python3 - <<-'PY' > /out\n\tprint(1)\n\tPY", "a heredoc"),
        ('COPY <<a.txt <<"b.txt" /\n1\na.txt\n2\nb.txt', "a heredoc"),
        ("RUN apt-get update && \\\n  cat <<EOF >/etc/x\nENV A=1\nEOF", "a heredoc"),
        ("RUN <<\\EOF\ntrue\nEOF", "a heredoc"),
        ('RUN <<"END SCRIPT"\ntrue\nEND SCRIPT', "a heredoc"),
        ("ONBUILD RUN <<EOF\ntrue\nEOF", "a heredoc"),
        ("RUN \\\n  # it's a note\n  cat <<'EOF'\ntrue\nEOF", "a heredoc"),
        ("RUN \\\n  # a note\n  --mount=target=/a true", "`RUN --mount`"),
        ("ONBUILD COPY --link x /x", None),
        ('RUN echo "say \\"a << \\"" >/dev/null\n\nRUN true', None),
        ("RUN --mount=type=cache,target=/root/.cache pip install x", "`RUN --mount`"),
        ("RUN \\\n  --network=none true", "`RUN --network`"),
        ("COPY --from=a --chmod=755 x /x", "`COPY --chmod`"),
        ("FROM --platform=$BUILDPLATFORM debian", "BUILDPLATFORM in FROM"),
        ("FROM base-${TARGETARCH}", "TARGETARCH in FROM"),
        ("ARG TARGETARCH\nRUN echo $TARGETARCH", None),
        ("COPY --from=a --chown=1:1 x /x", None),
        ("RUN pip install --no-cache-dir x", None),
        ("RUN echo $(( 1 << 2 )) '<<EOF' \"<<EOF\"\n# RUN <<EOF\nEOF", None),
    ],
)
def test_what_needs_buildkit_is_named(lines, feature):
    assert buildkit_feature(f"FROM debian\n{lines}\n") == feature


def test_a_heredocs_lines_are_no_instructions():
    text = "FROM a\nRUN python3 <<PY\nfrom os import path\n\nPY\n# note\nRUN a \\\n# why\n  from b"
    assert [each.keyword for each in instructions(text)] == ["FROM", "RUN", "#", "RUN"]
    adapted = build_context.adapted({"Dockerfile": File(text.encode())}, {"PIP_INDEX_URL": "x"}, b"")
    assert build_context.dockerfile_of(adapted) == text.replace("FROM a", "FROM a\nARG SCAR_BUILD PIP_INDEX_URL")
