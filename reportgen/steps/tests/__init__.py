"""Steps that test terms and compare models."""
