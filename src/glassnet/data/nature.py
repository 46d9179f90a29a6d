"""The name by which `interop.weights` imports `describe_wrong_file`."""

from glassnet.data.magic_bytes import describe_wrong_file as nature

__all__ = ["nature"]
