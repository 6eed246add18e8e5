"""Runs: what to attempt, each attempt's steps, and stopping and resuming."""
