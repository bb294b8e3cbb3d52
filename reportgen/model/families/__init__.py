"""The kinds of outcome: the likelihood of each, its links, and the scale of its effects."""
