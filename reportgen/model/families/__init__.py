"""The kinds of outcome: the likelihood of each, and its links."""
