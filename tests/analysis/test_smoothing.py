import numpy as np

from glassnet.analysis.smoothing import smooth


def test_a_short_last_block_is_averaged_over_its_own_length():
    blocks = smooth(np.arange(1, 6), np.array([4.0, 1, 7, 2, 6]), most_blocks=2)
    assert blocks.length == 3
    assert [each.tolist() for each in blocks[1:]] == [[2, 4.5], [4, 4], [1, 2], [7, 6]]
