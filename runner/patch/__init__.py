"""From a reply to a patched tree. Pure: values in, values out."""
