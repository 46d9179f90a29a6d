"""The lab: a local page on which to work with a real network."""
