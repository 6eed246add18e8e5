"""Saves a person's labels, and keeps the labelled patches with their cases."""
