import io
import subprocess
import sys
from xml.etree import ElementTree

import matplotlib
import numpy as np
import pytest
from matplotlib.figure import Figure

import glassnet as gn
from glassnet.report.needs import probe_inputs
from glassnet.report.tiles import colour_limit, signed_tiles
from glassnet.tasks.classification import Evaluation

NAMES = np.array(["a", "b", "c"])
EVALUATION = Evaluation(NAMES, np.array([0] * 50 + [1, 1, 1, 2]), np.array([0] * 50 + [2, 2, 1, 0]), 0.0)


def texts(figure):
    return [each.text for each in ElementTree.fromstring(figure.to_svg()).findall(".//{*}text")]


def images(figure):
    return [np.asarray(image.get_array()).astype(int) for image in figure.axes[0].images]


def hand_made(*hidden, shape=(28, 28)):
    layers = [layer for units in hidden for layer in (gn.Dense(units), gn.ReLU())]
    return gn.Model(gn.Network([*layers, gn.Dense(3)], shape), NAMES)


def with_history(scores):
    model = hand_made(2)
    for step in range(200):
        model.history.add_batch(0, 0.1, loss=1.0, accuracy=step % 2)
    for step, splits in scores.items():
        model.history.add_scores(step, {f"{each}_{score}": 0.75 for each in splits for score in ("loss", "accuracy")})
    return model


def accuracy_lines(figure):
    return {line.get_label(): line for line in figure.axes[-1].lines}


def test_batches_stand_in_for_a_train_set_that_was_not_scored():
    lines = accuracy_lines(gn.plots.curves(with_history({0: ["test"], 200: ["train", "test"]})))
    assert list(lines) == ["train batches, smoothed over 2", "train set, at the end", "test set"]
    assert set(lines["train batches, smoothed over 2"].get_ydata()) == {0.5}
    assert lines["test set"].get_linestyle() == "None"


def test_scored_splits_and_the_kept_step_are_drawn():
    model = with_history(dict.fromkeys((0, 100, 200), ("train", "validation", "test")))
    lines = accuracy_lines(gn.plots.curves(model, kept_step=100))
    assert list(lines) == ["train set", "validation set", "test set", "kept: step 100"]
    assert list(lines["kept: step 100"].get_xdata()) == [100, 100]


def test_curves_need_a_history():
    with pytest.raises(gn.InputError, match=r"no training history.*gn\.Run"):
        gn.plots.curves(hand_made(2))


def test_only_mistakes_are_coloured():
    figure = gn.plots.confusion(EVALUATION)
    strength = images(figure)[0][..., 3]
    assert strength[1, 2] > strength[2, 0] > 0
    assert np.count_nonzero(strength) == 2
    assert "“b” taken for “c”, which happened 2 times" in figure.caption


def test_mistakes_show_the_samples_that_were_wrong():
    samples = np.zeros((54, 28, 28), np.uint8)
    samples[50:] = np.array([10, 20, 255, 40])[:, None, None]
    figure = gn.plots.mistakes(EVALUATION, samples)
    assert texts(figure) == ["b taken for c", "2 of 3", "50", "51", "c taken for a", "1 of 1", "53"]
    assert [strip[5, 5::30, 0].tolist() for strip in images(figure)] == [[10, 20], [40]]
    with pytest.raises(gn.InputError, match="54 samples, not 3"):
        gn.plots.mistakes(EVALUATION, samples[:3])


def test_the_colour_scale_is_centred_on_zero():
    negative, zero, positive, beyond = signed_tiles(np.array([-2.0, 0, 2, 9]), 2).astype(int)
    assert negative[2] > negative[0] and positive[0] > positive[2]
    assert zero.min() > 240
    assert (beyond == positive).all()
    assert colour_limit(np.array([0.0] * 5000 + [-3])) == 3
    assert colour_limit(np.zeros(4)) == 1


@pytest.mark.parametrize(("units", "row", "column", "columns"), [(10, 0, 7, 10), (100, 4, 2, 10), (1200, 39, 17, 30)])
def test_a_unit_is_found_by_its_number(units, row, column, columns):
    model = hand_made(units)
    model.start = {"W1": model.parameters["W1"].copy()}
    model.parameters["W1"][3 * 28 + 5, row * columns + column] += 1
    figure = gn.plots.weights(model)
    change = images(figure)[-1]
    is_orange = change[..., 0] > change[..., 2] + 50
    assert np.argwhere(is_orange).tolist() == [[30 * row + 3, 30 * column + 5]]  # A tile and its gap take 30 pixels.
    assert str(row * columns) in texts(figure)


def test_no_change_is_claimed_without_a_start():
    assert "Change since the start" not in texts(gn.plots.weights(hand_made(4)))


def test_a_class_lists_its_favourites_but_not_dead_ones():
    model = hand_made(4, shape=2)
    model.parameters["W1"] = [[1, 1, 1, -1], [1, 1, 1, -1]]
    model.parameters["W2"][:, 1] = [1, -2, 3, 9]
    assert "unit 3, 2, 0" in texts(gn.plots.class_units(model, classes=["b"]))
    figure = gn.plots.class_units(model, [[1, 2], [3, 4]], classes=["b"])
    assert texts(figure)[-2:] == ["unit 2, 0", "unit 1"]
    assert "1 dead unit," in figure.caption


def test_deeper_units_name_the_dead():
    model = hand_made(2, 3)
    model.parameters.update({"W1": np.ones((784, 2)), "W2": [[1, -1, 1], [1, -1, 1]]})
    samples = np.full((3, 28, 28), [[[0.2]], [[1.0]], [[0.6]]])
    figure = gn.plots.deeper_units(model, samples)
    assert "Hidden layer 2: 3 units, 1 dead" in texts(figure)
    alive, dead, _ = images(figure)[0][5, 5::30]
    assert alive.tolist() == [255] * 4 and dead[3] < 64
    with pytest.raises(gn.InputError, match="Pass some"):
        gn.plots.class_units(model)


def test_flat_inputs_have_no_pictures():
    with pytest.raises(gn.InputError, match=r"shape \(784,\)"):
        gn.plots.weights(hand_made(4, shape=784))


def test_the_users_settings_neither_apply_nor_change():
    plain = gn.plots.confusion(EVALUATION).to_svg()
    with matplotlib.rc_context({"text.usetex": True, "svg.fonttype": "path", "savefig.bbox": "tight"}):
        before = matplotlib.rcParams.copy()
        figure = gn.plots.confusion(EVALUATION)
        assert figure._repr_svg_() == plain
        assert matplotlib.rcParams.copy() == before
    assert isinstance(figure, Figure)
    figure.savefig(png := io.BytesIO(), format="png")
    assert png.getvalue().startswith(b"\x89PNG")


def test_pyplot_is_not_imported():
    code = "import sys, glassnet.report.page; sys.exit('matplotlib.pyplot' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def zeroed(layers, shape):
    model = gn.Model(gn.Network([*layers, gn.Dense(3)], shape), NAMES)
    model.parameters.vector[:] = 0
    return model


def orange_cells(image, grid, tile):
    """(row, column, y, x) of each orange cell, in a grid of pictures that each have `tile` cells."""
    found = set()
    pictures = image.reshape(grid[0], len(image) // grid[0], grid[1], -1, 4).swapaxes(1, 2)
    for place in np.ndindex(grid):
        picture = pictures[place][pictures[place][..., 3].any(axis=1)]
        picture = picture[:, picture[..., 3].any(axis=0)]
        for cell in np.argwhere(picture[..., 0] > picture[..., 2] + 50):
            found.add((*place, *(cell * tile // picture.shape[:2]).tolist()))
    return found


@pytest.mark.parametrize("size", [(3, 3), (2, 5), (5, 2), (1, 4)])
def test_a_filter_is_drawn_the_right_way_up(size):
    model = zeroed([gn.Conv(12, size)], (8, 8))
    model.parameters["W1"][0, 0, 0, 2] = 1
    model.start = {"W1": model.parameters["W1"].copy()}
    model.parameters["W1"][0, 1, 0, 11] = 1
    _, raw, _, change = images(gn.plots.filters(model))
    grid, last = ((3, 5), (2, 1)) if size[1] > 2 * size[0] + 1 else ((2, 10), (1, 1))
    assert orange_cells(change, grid, size) == {(*last, 0, 1)}
    assert orange_cells(raw, grid, size) == {(0, 2, 0, 0), (*last, 0, 1)}


def test_colour_filters_are_grey_at_zero():
    model = zeroed([gn.Conv(1, 2)], (8, 8, 3))
    model.parameters["W1"][0, 0, :, 0] = [2, 0, -2]
    picture = images(gn.plots.filters(model))[1]
    assert picture[0, 0].tolist() == [255, 128, 0, 255] and picture[20, 20].tolist() == [128, 128, 128, 255]


def test_later_filters_are_columns_and_say_what_is_left_out():
    model = zeroed([gn.Conv(9), gn.Conv(40)], (8, 8))
    model.parameters["W2"][2, 1, 5, 30] = 1
    figure = gn.plots.filters(model)
    assert orange_cells(images(figure)[-1], (8, 32), (3, 3)) == {(5, 30, 2, 1)}
    assert "Across: the first 32 of 40 filters. Down: the first 8 of 9 channels." in texts(figure)


def test_feature_maps_come_after_activation_and_pooling():
    model = zeroed([gn.Conv(20, 1), gn.ReLU(), gn.MaxPool()], (4, 6))
    model.parameters["W1"][0, 0, 0, [3, 4, 18]] = [1, -1, 1]
    samples = np.zeros((2, 4, 6))
    samples[1, 1, 5] = 1
    figure = gn.plots.feature_maps(model, samples)
    maps = images(figure)[-1]
    assert orange_cells(maps, (2, 16), (2, 3)) == {(1, 3, 0, 2)}
    assert not (maps[..., 2] > maps[..., 0]).any()
    assert {"Convolution 1 → ReLU → MaxPool: 2×3×20", "Across: the first 16 of 20 channels."} <= set(texts(figure))
    rest = images(gn.plots.feature_maps(model, samples[1], channels=99))[-1]
    assert orange_cells(rest, (1, 4), (2, 3)) == {(0, 2, 0, 2)}
    assert "the first 8 of 10 images" in gn.plots.feature_maps(model, np.tile(samples, (5, 1, 1))).caption


def test_weights_on_flattened_maps_are_drawn_where_they_act():
    model = zeroed([gn.Conv(4, 1)], (2, 3))
    model.parameters["W1"][..., 3] = 1
    model.parameters["W2"][(1 * 3 + 2) * 4 + 3, 1] = 1
    assert model.predict([[0, 0, 0], [0, 0, 1]]).tolist() == ["b"]
    assert orange_cells(images(gn.plots.class_units(model))[-1], (3, 4), (2, 3)) == {(1, 3, 1, 2)}


def test_figures_point_to_the_ones_that_fit_the_network():
    with pytest.raises(gn.InputError, match="no convolution"):
        gn.plots.filters(hand_made(4))
    with pytest.raises(gn.InputError, match=r"gn\.plots\.filters"):
        gn.plots.weights(zeroed([gn.Conv(1, padding="same")], (6, 6)))


def test_a_costly_network_is_probed_with_fewer_samples_of_every_kind():
    model = zeroed([gn.Conv(99, 1), gn.Conv(2000, 1), gn.GlobalAvgPool()], (10, 10))  # 20.03 million multiply-adds.
    samples = np.broadcast_to(np.arange(9000)[:, None] % 10, (9000, 100))
    chosen = probe_inputs(model, samples)
    assert len(chosen) == 900 and len(np.unique(chosen)) == 10
