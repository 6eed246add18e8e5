"""From an exported order to its invoice."""
