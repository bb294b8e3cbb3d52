"""A report as a tree of a few kinds of block, with no format in mind."""
