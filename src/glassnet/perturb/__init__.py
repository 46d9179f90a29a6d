"""Seeded changes to a batch: augmentation, noise, corruptions and attacks."""

from glassnet.perturb import battery

__all__ = ["battery"]
