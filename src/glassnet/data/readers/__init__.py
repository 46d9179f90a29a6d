"""One reader for each format. Its `parts(path)` gives a function for each split, which reads that split."""
