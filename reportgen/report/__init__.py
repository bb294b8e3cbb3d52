"""What a caller gets: Results composed into Documents, ready to write or display."""
