"""Makes the reader that glassnet ships: `python -m glassnet.handwriting.training FILE.safetensors`."""
