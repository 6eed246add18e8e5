"""Rows, stored replies and labels, in plain files."""
