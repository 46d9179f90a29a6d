"""Runs a network's equations on real batches: checked inputs, buffers and chunks."""
