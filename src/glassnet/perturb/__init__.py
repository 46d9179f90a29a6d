"""Seeded random changes to a batch."""
