"""Keeps secrets out of prompts and out of cases. Nothing here uses the network: no key is ever tried."""

from runner.cases.secrets.policy import Policy
from runner.cases.secrets.scan import Secret, secrets_in
from runner.cases.secrets.sightings import Sighting, kept_secrets, require_no_secrets, sent_secrets

__all__ = ["Policy", "Secret", "Sighting", "kept_secrets", "require_no_secrets", "secrets_in", "sent_secrets"]
