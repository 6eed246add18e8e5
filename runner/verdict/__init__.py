"""From a verifier's outcome to a verdict. Pure: values in, values out."""
