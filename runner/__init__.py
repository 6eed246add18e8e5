"""Replay your own incidents against a new model, in a sandbox."""

__version__ = "0.1.0"
