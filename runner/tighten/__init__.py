"""`scar tighten`: a model looks for wrong patches that pass, and only tests that a sandbox proves are kept."""
