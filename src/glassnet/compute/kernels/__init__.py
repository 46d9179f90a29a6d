"""The compiled loops. Only `compiler.py` imports these, and only for a kernel that is not yet on disk."""
