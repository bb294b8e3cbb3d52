"""Steps that judge predicted probabilities."""
