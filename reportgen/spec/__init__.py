"""YAML to a validated Spec, with line numbers in errors."""
