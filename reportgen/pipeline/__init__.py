"""Run a spec: segments × models × steps, on any `concurrent.futures` executor."""
