"""Plugins that pytest loads in the sandbox. They are copied there, never imported here."""
