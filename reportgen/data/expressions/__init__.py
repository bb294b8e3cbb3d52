"""`where` and `derive`: what an expression may do, and what follows from it."""
