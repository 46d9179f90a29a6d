"""Data sets, kept in their stored type and range, and the readers that make them."""
