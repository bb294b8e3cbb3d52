"""The safeguarded optimiser, with profile likelihood and the check for separation."""
