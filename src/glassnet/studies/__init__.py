"""Many trainings, each scored under many conditions, and what the numbers say."""
