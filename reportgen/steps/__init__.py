"""One file for each analysis step."""
