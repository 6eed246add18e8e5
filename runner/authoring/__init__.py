"""Making cases: a skeleton to fill in, a case cut from a commit, and the commits that are worth cutting."""
