"""The kinds of model. Each makes a `Fitted`, and says what it can do and how it is described."""
