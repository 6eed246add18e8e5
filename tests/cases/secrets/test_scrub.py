import json
import re

import pytest

from runner.cases.secrets import SecretPolicy, secrets_in
from runner.cases.secrets.files import is_secret_file
from runner.cases.secrets.scrub import Scrubber
from runner.tree import File
from tests.support.repository import github_token, noise, private_key


def scrubbed(*texts, policy=None):
    scrubber = Scrubber(policy or SecretPolicy())
    for text in texts:
        scrubber.learn("a.py", text)
    return [scrubber.text(text) for text in texts]


def test_a_secret_found_in_one_text_is_replaced_where_it_stands_bare_in_another():
    password = noise(20)
    bare, url = scrubbed(f"assert login({password!r})", f"postgres://app:{password}@db/app")
    stand_in = re.search(r":(\w+)@", url)[1]
    assert (bare, len(stand_in)) == (f"assert login({stand_in!r})", 20)
    assert stand_in != password


def test_stand_ins_differ_keep_their_prefix_and_are_no_alarm():
    one, other = scrubbed(github_token(), github_token(1))
    assert one != other
    assert one[:4] == github_token()[:4]
    assert secrets_in(f"token = '{one}'", SecretPolicy()) == []


def test_nothing_of_a_private_key_is_left_and_its_quoting_holds():
    key = private_key()
    plain, quoted = scrubbed(key, json.dumps(key))
    assert json.loads(quoted) == plain
    assert not set(key.splitlines()[1:-1]) & set(plain.splitlines())
    assert secrets_in(plain, SecretPolicy()) == []


def test_a_denied_name_keeps_its_letter_case_in_text_and_paths():
    scrubber = Scrubber(SecretPolicy(deny=(re.compile("acme", re.I),)))
    tree = scrubber.tree({"acme/client.py": File(b"from acme import AcmeClient, ACME_URL\n\xff")})
    assert tree == {"redacted1/client.py": File(b"from redacted1 import Redacted1Client, REDACTED1_URL\n\xff")}


@pytest.mark.parametrize(
    ("path", "secret"),
    [(".env", True), ("a/.env.production", True), ("deploy/id_rsa", True), (".env.example", False), ("env.py", False)],
)
def test_files_for_secrets_are_known_by_name(path, secret):
    assert is_secret_file(path) is secret
