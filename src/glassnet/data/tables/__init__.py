"""From a table as people wrote it to samples: its layout, its numbers, its label, and what each column is."""
