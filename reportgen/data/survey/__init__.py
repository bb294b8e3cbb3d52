"""A complex survey's design."""
