import numpy as np
import pytest
from PIL import Image, ImageDraw
from scipy import ndimage

from glassnet.handwriting import morphology
from glassnet.handwriting.normalise import like_mnist


def test_an_enlarged_digit_comes_back_as_mnist_has_it(mnist):
    likenesses = []
    for digit in mnist.test.inputs[:100]:
        large = np.asarray(Image.fromarray(digit).resize((140, 140), Image.Resampling.BICUBIC)) / 255
        again = like_mnist(np.pad(large, ((0, 200), (90, 3))))
        assert np.abs(np.subtract(ndimage.center_of_mass(again), 14)).max() < 0.6 or again[[0, -1]].any()
        assert max(side.stop - side.start for side in ndimage.find_objects(np.sign(again))[0]) == 20
        likenesses.append(np.corrcoef(again.ravel(), digit.ravel())[0, 1])
    assert np.median(likenesses) > 0.93


@pytest.mark.parametrize("width", [1, 5, 40])
def test_any_pen_gives_about_as_much_ink_as_a_zero_of_mnist(mnist, width):
    canvas = Image.new("L", (900, 700))
    ImageDraw.Draw(canvas).ellipse((500, 20, 800, 420), outline=255, width=width)
    low, high = np.percentile(mnist.test.inputs[mnist.test.labels == 0].sum(axis=(1, 2)), (2, 90))
    assert low < like_mnist(np.asarray(canvas) / 255).sum() < high


def test_no_ink_and_one_dot():
    assert not like_mnist(np.zeros((280, 280))).any()
    assert like_mnist(np.pad([[0.5]], 9)).max() == 255


@pytest.mark.parametrize("radius", [1, 2, 7])
def test_the_quick_filters_agree_with_scipy(radius):
    values, size = np.random.default_rng(0).integers(256, size=(40, 53), dtype=np.uint8), 2 * radius + 1
    assert (morphology.dilate(values, radius) == ndimage.maximum_filter(values, size, mode="constant")).all()
    assert (morphology.erode(values, radius) == ndimage.minimum_filter(values, size, mode="constant")).all()
    closing = ndimage.grey_closing(np.pad(values, size, "edge"), size)[size:-size, size:-size]
    assert (morphology.closing(values, radius) == closing).all()
    level_runs = morphology.straight_runs(values, size, np.zeros(1), least=0)
    assert (level_runs == ndimage.grey_opening(values, (1, size), mode="constant")).all()
