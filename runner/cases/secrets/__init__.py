"""Keeps secrets out of prompts and out of cases. Nothing here uses the network: no key is ever tried."""

from runner.cases.secrets.locate import FoundSecret, kept_secrets, require_none, sent_secrets
from runner.cases.secrets.policy import SecretPolicy
from runner.cases.secrets.scan import Secret, secrets_in

__all__ = ["FoundSecret", "Secret", "SecretPolicy", "kept_secrets", "require_none", "secrets_in", "sent_secrets"]
