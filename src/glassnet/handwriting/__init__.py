"""From a photo to digits like MNIST's, and from those to text."""
