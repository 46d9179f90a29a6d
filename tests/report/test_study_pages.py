import csv
import dataclasses
import html
import re
import shutil
from dataclasses import dataclass

import numpy as np
import pytest

import glassnet as gn
from glassnet.report.style import MOST_PENS
from glassnet.studies.study import with_scarce_data

pytestmark = pytest.mark.filterwarnings("error::UserWarning")

QUICK = {"steps": 20, "hidden": [8], "lr": 0.01, "eval_every": 0}
NOISE_FIGURES = ["stress_curves", "noise_map", "noisy_samples", "noise_weights"]


@dataclass(frozen=True)
class Blackout(gn.Corruption):
    def apply(self, images, rng):
        return 0 * images


def studied(folder, data, grid=None, **fields):
    fields = {
        "recipe": "relu-100",
        "repeats": 2,
        "set": {key: QUICK[key] for key in QUICK.keys() - set(grid or ())},
    } | fields
    return gn.run_study(gn.Study(grid or {}, **fields), data, out=folder, overwrite=True, jobs=1)


def page_of(subject, **options):
    return gn.write_report(subject, **options).read_text("utf-8")


def sections(page):
    return re.findall(r'<section id="(\w+)"', page)


def texts(figure):
    return [text.get_text() for text in figure.texts]


def lines(axes):
    return {line.get_label(): line.get_ydata() for line in axes.lines}


def mean_in_csv(results, column="accuracy", **where):
    rows = csv.DictReader((results.folder / "results.csv").read_text().splitlines())
    return np.mean([float(row[column]) for row in rows if all(row[key] == str(where[key]) for key in where)])


@pytest.fixture(scope="module")
def noise(tmp_path_factory, digits):
    tests = {"noise": [0, 25, 50]}
    return studied(tmp_path_factory.mktemp("noise"), digits, {"noise": [0, 50]}, test=tests, figures="noise")


@pytest.fixture(scope="module")
def pair(noise):
    return gn.compare(noise.runs(cell)[0] for cell in noise.cells)


def test_the_noise_page(noise, digits):
    page = page_of(noise, pdf=True)
    assert sections(page) == NOISE_FIGURES
    assert page.index("Robustness: on images with 50% noise") < page.index("<svg")
    assert digits.checksum in page and f"numpy {np.__version__}" in page
    assert f">{100 * mean_in_csv(noise, noise=50, test='noise', level=25):.2f}<small>" in page
    for name in NOISE_FIGURES:
        pdf = (noise.folder / "figures" / f"{name}.pdf").read_bytes()
        assert pdf.startswith(b"%PDF") and b"/FontFile2" in pdf and b"/Type3" not in pdf


def test_curves_and_heat_map_hold_the_means_of_the_csv(noise):
    expected = [mean_in_csv(noise, noise=50, test="noise", level=level) for level in (0, 25, 50)]
    curves = gn.plots.stress_curves(noise)
    assert lines(curves.axes[1])["noise 50%"] == pytest.approx(expected)
    assert noise.method in curves.caption
    assert texts(gn.plots.noise_map(noise))[-5:-2] == [f"{100 * mean:.1f}" for mean in expected]


def test_a_study_without_its_data_says_what_is_left_out(noise, tmp_path):
    whole = page_of(noise)
    with pytest.warns(UserWarning, match="left as it was"):
        assert page_of(noise.folder) == whole
    page = page_of(
        shutil.copytree(noise.folder, tmp_path / "copy", ignore=shutil.ignore_patterns("report.html", "figures"))
    )
    assert sections(page) == ["stress_curves", "noise_map", "noise_weights"] and "trained on arrays" in page


def test_a_trial_is_a_run_that_shows_its_noisy_accuracy(noise):
    page = page_of(noise.runs({"noise": 50})[0])
    expected = mean_in_csv(noise, noise=50, seed=0, test="noise", level=50)
    assert f"<dt>At 50% test noise</dt><dd>{expected:.2%}</dd>" in page


def test_the_width_page_with_scarce_data(tmp_path, digits):
    study = dataclasses.replace(gn.load_study("width"), grid={"hidden": [4, 16]}, probe=False, repeats=1)
    results = gn.run_study(
        with_scarce_data(study, 1000).changed({"steps": 10, "eval_every": 5}), digits, out=tmp_path, jobs=1
    )
    expected = ["width_curves", "width_accuracy", "gap_by_size", "noise_by_size", "width_weights"]
    assert sections(page_of(results)) == expected
    where = [{"hidden": width, "train_size": 100, "noise": 0} for width in (4, 16)]
    gaps = [mean_in_csv(results, "train_accuracy", **cell) - mean_in_csv(results, **cell) for cell in where]
    assert lines(gn.plots.gap_by_size(results).axes[2])["train_size 100"] == pytest.approx(gaps, abs=1e-6)
    plain, noisy = (
        np.array([mean_in_csv(results, hidden=16, train_size=size, noise=level) for size in (10, 100, 1000)])
        for level in (0, 10)
    )
    assert lines(gn.plots.noise_by_size(results).axes[1])["hidden 16"] == pytest.approx(noisy - plain, abs=1e-6)


def test_widths_that_are_lists_with_probes_and_folds(tmp_path, digits):
    data = gn.Dataset(digits.train[:150], digits.test[:50])
    results = studied(tmp_path, data, {"hidden": [[4], [8, 4]]}, figures="width", probe=True, repeats=1, folds=2)
    assert sections(page_of(results)) == ["width_accuracy", "width_weights", "width_probes"]
    dead = [mean_in_csv(results, "dead_share", hidden=hidden) for hidden in ([4], [8, 4])]
    assert gn.plots.width_probes(results).axes[2].lines[0].get_ydata() == pytest.approx(dead)


def test_the_robustness_page_marks_what_is_unclear(tmp_path, digits):
    variants = {"plain": {}, "<script>$x$": {"validation": 0}, "_idle": {"lr": 1e-9}}
    tests = {"corruptions": ["blur", Blackout()], "attacks": ["pgd(0.1, steps=2)"]}
    results = studied(tmp_path, digits, variants=variants, test=tests, figures="robustness", repeats=4)
    page = page_of(results)
    assert sections(page) == ["transfer_map", "stress_curves", "corrupted_samples"]
    assert "<script" not in page and html.escape("<script>$x$") in page
    written = texts(gn.plots.transfer_map(results))
    loss = mean_in_csv(results, variant="plain", test="blur") - mean_in_csv(results, variant="_idle", test="blur")
    assert written.count("(+0.0)") >= 4 and f"−{100 * loss:.1f}" in written
    assert "_idle" in texts(gn.plots.stress_curves(results))
    assert {"blur", "blackout", "pgd(steps=2)"} <= set(texts(gn.plots.corrupted_samples(results)))


def test_a_large_grid_with_trials_that_diverge(tmp_path, digits):
    grid = {"hidden": [[4], [4, 4], [8]], "activation": ["relu", "leaky-relu"], "lr": [0.01, 0.03, 1e30]}
    results = studied(tmp_path, digits, grid, repeats=1, test={"noise": [10]})
    assert page_of(results).count("diverged: seed 0") == texts(gn.plots.cell_accuracies(results)).count("diverged") == 6
    curves = gn.plots.stress_curves(results)
    starts = [values[0] for values in lines(curves.axes[1]).values()]
    assert len(starts) == MOST_PENS and "8 of the 18 cells" in curves.caption
    assert max(starts) == pytest.approx(max(row["accuracy"] or 0 for row in results.rows() if row["test"] == "clean"))


@pytest.mark.parametrize("figures", ["", "noise", "width", "robustness"])
def test_a_study_in_which_every_trial_diverged(tmp_path, digits, figures):
    grid, tests = {"noise": [0, 5], "hidden": [4, 8], "lr": [1e30]}, {"noise": [5, 10], "corruptions": ["blur:1"]}
    page = page_of(studied(tmp_path, digits, grid, repeats=1, test=tests, figures=figures))
    assert not sections(page) and "4 of the trials diverged" in page


def test_a_changed_study_leaves_no_figure_of_the_old_one(tmp_path, digits):
    page_of(studied(tmp_path, digits, {"noise": [0, 5]}, repeats=1), pdf=True)
    (tmp_path / "figures" / "mine.svg").write_text("mine")
    assert not sections(page_of(studied(tmp_path, digits, repeats=1)))
    assert [path.name for path in (tmp_path / "figures").iterdir()] == ["mine.svg"]


def test_the_compare_page(pair, noise, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    path = gn.write_report(pair)
    page = path.read_text("utf-8")
    assert path.resolve() == tmp_path / "runs" / "compare-1" / "report.html"
    assert sections(page)[:2] == ["compared_curves", "stress_curves"] and "<th>noise</th>" in page
    assert f">{100 * mean_in_csv(noise, noise=0, seed=0, test='noise', level=25):.2f}<small>" in page
    assert page_of(pair, out=path.parent) == page


def test_a_comparison_replaces_nothing_else(pair, noise, tmp_path):
    (tmp_path / "report.html").write_text("mine")
    (tmp_path / "paper" / "figures").mkdir(parents=True)
    for out in (noise.folder, pair.runs[0].folder, tmp_path, tmp_path / "paper", tmp_path / "report.html"):
        with pytest.raises(gn.InputError, match="out="):
            gn.write_report(pair, out=out)
    assert (tmp_path / "report.html").read_text() == "mine"
    with pytest.raises(gn.InputError, match="Only a comparison"):
        gn.write_report(noise, out=tmp_path)
