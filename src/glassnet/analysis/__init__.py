"""Numbers that describe a model. Nothing here draws."""
