import numpy as np
import pytest

from glassnet.analysis.images import as_images, is_image


@pytest.mark.parametrize("shape", [(784,), (1, 784), (784, 1), (8, 8, 8), (2, 3, 4, 5)])
def test_not_images(shape):
    assert not is_image(shape)


@pytest.mark.parametrize(
    ("shape", "channels"), [((5, 7), 1), ((5, 7, 1), 1), ((1, 5, 7), 1), ((5, 7, 3), 3), ((3, 5, 7), 3)]
)
def test_channels_come_last(shape, channels):
    assert is_image(shape)
    assert as_images(np.zeros((2, 35 * channels)), shape).shape == (2, 5, 7, channels)


def test_leading_channels_are_moved_and_not_reshaped():
    assert as_images(np.arange(105)[None], (3, 5, 7))[0, 0, 1].tolist() == [1, 36, 71]
