"""One interface between fitting and reporting, and the kinds of model behind it."""
