"""A decision in each format."""
