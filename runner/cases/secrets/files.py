"""Files whose whole purpose is to hold secrets. They are known by name, since a password may read like any words."""

from runner.globs import name_matches

_SECRET_FILES = (
    *(".env", ".env.*", "*.env", ".envrc", ".netrc", "_netrc", ".npmrc", ".pypirc", ".pgpass", ".htpasswd"),
    *(".git-credentials", "credentials", "credentials.json", "client_secret*.json", "service[-_]account*.json"),
    *("id_rsa", "id_dsa", "id_ecdsa", "id_ed25519", "*.p12", "*.pfx", "*.jks", "*.keystore", "*.kdbx", "kubeconfig"),
    *("secrets.y*ml", "secrets.json", "secrets.toml", "*.tfstate", "*.tfstate.*", "*.tfvars"),
)
_MARKS_OF_A_SAMPLE = {"example", "sample", "template", "tmpl", "tpl", "dist"}


def is_secret_file(path: str) -> bool:
    """Whether the name is that of a file of secrets, and not of a sample such as `.env.example`."""
    name = path.rpartition("/")[2].lower()
    if not name_matches(name, _SECRET_FILES):
        return False
    words = name.replace("-", ".").replace("_", ".").split(".")
    return _MARKS_OF_A_SAMPLE.isdisjoint(words)
