"""Cases: read from a workspace, checked and hashed."""
