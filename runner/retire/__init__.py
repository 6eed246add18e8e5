"""Moves cases to retired/ and back, and finds the stale ones."""
