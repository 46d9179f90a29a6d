"""Which figures each report has, and in what order."""

from collections.abc import Callable
from typing import Any, NamedTuple

from glassnet.analysis.images import takes_photos
from glassnet.data.table import Table
from glassnet.model.model import Model
from glassnet.report import plots
from glassnet.report.context import RunContext
from glassnet.report.figures.dependence import most_important
from glassnet.report.sheet import NothingToDraw, Sheet
from glassnet.studies.results import Results
from glassnet.tasks.task import COMMON_SECTIONS


class Section(NamedTuple):
    """`name` is that of the figure's file and its function. A `draw` that raises NothingToDraw is left out."""

    name: str
    title: str
    draw: Callable[[Any], Sheet]


def _precision_recall(run: RunContext) -> Sheet:
    if not run.has_ranking:
        raise NothingToDraw("Among many classes of images, nobody sets a threshold.")
    return plots.precision_recall(run.model, run.test)


def _partial_dependence(run: RunContext) -> Sheet:
    columns = most_important(run.importance, Table.of(run.model.stored(run.test.inputs)))
    return plots.partial_dependence(run.model, run.test, columns)


def _near_duplicates(run: RunContext) -> Sheet:
    if not run.dataset.has_test:
        raise NothingToDraw("The run has no test split.")
    return plots.near_duplicates(run.model, run.learnt_from, run.test)


RUN_SECTIONS = (
    Section("data_overview", "A look at the data", lambda run: plots.data_overview(run.dataset)),
    Section("curves", "How it learnt", lambda run: plots.curves(run.model, run.results["kept_step"])),
    Section(
        "decision_boundary",
        "Its answer at every point",
        lambda run: plots.decision_boundary(run.model, run.learnt_from, run.test if run.dataset.has_test else None),
    ),
    Section(
        "reconstructions",
        "What it makes of {split} images",
        lambda run: plots.reconstructions(run.model, run.test, run.run.recipe.corruptions),
    ),
    Section("code_map", "A map of the codes", lambda run: plots.code_map(run.model, run.test)),
    Section("code_walk", "A walk between two images", lambda run: plots.code_walk(run.model, run.test)),
    Section("text_samples", "What it writes", lambda run: plots.text_samples(run.model)),
    Section(
        "baselines",
        "Is it better than counting?",
        lambda run: plots.baselines(run.model, run.learnt_from, run.test, run.test_loss),
    ),
    Section("surprisal", "What surprises it", lambda run: plots.surprisal(run.model, run.passage)),
    Section("attention", "Where each head looks", lambda run: plots.attention(run.model, run.passage)),
    Section("embeddings", "A map of the embeddings", lambda run: plots.embeddings(run.model, run.training_text)),
    Section("confusion", "What it confuses in the {split} set", lambda run: plots.confusion(run.evaluation)),
    Section(
        "predicted_against_true",
        "How close it comes in the {split} set",
        lambda run: plots.predicted_against_true(run.evaluation),
    ),
    Section(
        "label_outcomes",
        "What it finds and misses in the {split} set",
        lambda run: plots.label_outcomes(run.evaluation),
    ),
    Section("mistakes", "The commonest mistakes", lambda run: plots.mistakes(run.evaluation, run.test_images)),
    Section("saliency", "Where it looked", lambda run: plots.saliency(run.model, run.test, run.evaluation)),
    Section(
        "nearest_to_mistakes",
        "Mistakes beside their nearest training photos",
        lambda run: plots.nearest_to_mistakes(run.model, run.learnt_from, run.test, run.evaluation),
    ),
    Section("near_duplicates", "Has it seen the test photos before?", _near_duplicates),
    Section(
        "reliability_diagram",
        "Is it as sure as it should be?",
        lambda run: plots.reliability_diagram(run.model, run.test, run.evaluation),
    ),
    Section("precision_recall", "What each threshold would give", _precision_recall),
    Section(
        "column_importance",
        "Which columns matter",
        lambda run: plots.column_importance(run.model, run.test, run.importance),
    ),
    Section("partial_dependence", "How the answer depends on them", _partial_dependence),
    Section(
        "attributions", "Which pixels decided", lambda run: plots.attributions(run.model, run.test, run.evaluation)
    ),
    Section(
        "signals",
        "Activations and gradients, layer by layer",
        lambda run: plots.signals(run.model, run.learnt_from, run.run.recipe.seed),
    ),
    Section("weights", "What the first layer looks for", lambda run: plots.weights(run.model)),
    Section("filters", "What the filters look for", lambda run: plots.filters(run.model)),
    Section(
        "feature_maps",
        "What the filters find in {split} images",
        lambda run: plots.feature_maps(run.model, run.examples),
    ),
    Section("top_images", "The images that activate each unit most", lambda run: plots.top_images(run.model, run.test)),
    Section("deeper_units", "What activates the deeper units", lambda run: plots.deeper_units(run.model, run.test)),
    Section("preferred_inputs", "What the deep layers look for", lambda run: plots.preferred_inputs(run.model)),
    Section("class_units", "How each class decides", lambda run: plots.class_units(run.model, run.test)),
    Section("layer_maps", "The {split} set, layer by layer", lambda run: plots.layer_maps(run.model, run.test)),
)


_FOR_PHOTOS = {"saliency", "nearest_to_mistakes", "near_duplicates"}
# These are about hidden layers, which in a backbone were not learnt here, and are slow to probe.
_NOT_FOR_A_BACKBONE = {*COMMON_SECTIONS, "attributions", "class_units"} - {"curves"}


def run_sections(model: Model, split: str = "test") -> list[Section]:
    names = {*model.task.report_sections, *(_FOR_PHOTOS if takes_photos(model) else ())}
    names -= _NOT_FOR_A_BACKBONE if model.encoder.is_pretrained else set()
    suitable = [section for section in RUN_SECTIONS if section.name in names]
    return [section._replace(title=section.title.format(split=split)) for section in suitable]


def _sections(*titled: tuple[Callable[[Any], Sheet], str]) -> tuple[Section, ...]:
    return tuple(Section(draw.__name__, title, draw) for draw, title in titled)


_ACCURACIES = (plots.cell_accuracies, "The score on clean samples")
_CURVES = (plots.grid_curves, "The score along each axis")
_STRESS = (plots.stress_curves, "The score under each test")
_TRANSFER = (plots.transfer_map, "What carries over")
_SAMPLES = (plots.corrupted_samples, "What the tests do to an image")
_NOISE_MAP = (plots.noise_map, "Training noise against test noise")
_SCARCITY = (plots.noise_by_size, "Does noise help when data is scarce?")
STUDY_SECTIONS = {
    "noise": _sections(
        (plots.stress_curves, "The score as the test noise grows"),
        (plots.denoising, "Train on noise, or denoise first?"),
        _NOISE_MAP,
        (plots.noisy_samples, "What the noise looks like"),
        (plots.noise_weights, "What the noise did to the weights"),
        _SCARCITY,
    ),
    "width": _sections(
        (plots.width_curves, "How each width learnt"),
        (plots.width_accuracy, "Do wider networks overfit more?"),
        (plots.gap_by_size, "Overfitting with less data"),
        _SCARCITY,
        (plots.width_weights, "What the units look for"),
        (plots.width_probes, "What the hidden layer holds"),
        _STRESS,
    ),
    "depth": _sections(
        (plots.depth_scores, "Do more layers help?"),
        (plots.depth_gradients, "The gradient, layer by layer"),
        _STRESS,
    ),
    "double-descent": _sections((plots.double_descent, "Error and loss against width"), _STRESS),
    "robustness": _sections(_CURVES, _TRANSFER, _STRESS, _NOISE_MAP, _SAMPLES, _SCARCITY),
    "": _sections(_ACCURACIES, _CURVES, _STRESS, _TRANSFER, _SAMPLES, _SCARCITY),
}
COMPARISON_SECTIONS = _sections(
    (plots.compared_curves, "How they learnt"), _STRESS, (plots.layer_similarity, "How alike their layers are")
)


def study_sections(results: Results) -> tuple[Section, ...]:
    """A built-in study that no longer varies its own axis is drawn as any other grid."""
    name = results.record["figures"]
    axes = {"noise": {"noise"}, "width": {"hidden"}, "double-descent": {"hidden"}, "depth": {"depth", "residual"}}
    return STUDY_SECTIONS[name if axes.get(name, set()) <= set(results.varied) else ""]
