"""The report's figures. Each function returns a matplotlib figure, whose `caption` says what to look for."""

from glassnet.report.figures.accuracies import cell_accuracies, denoising, noise_by_size, stress_curves
from glassnet.report.figures.attributions import attributions
from glassnet.report.figures.autoencoders import code_map, code_walk, reconstructions
from glassnet.report.figures.boundary import decision_boundary
from glassnet.report.figures.cell_weights import noise_weights, width_weights
from glassnet.report.figures.columns import column_importance
from glassnet.report.figures.compared_curves import compared_curves
from glassnet.report.figures.confusion import confusion
from glassnet.report.figures.curves import curves
from glassnet.report.figures.deeper import deeper_units
from glassnet.report.figures.dependence import partial_dependence
from glassnet.report.figures.depths import depth_gradients, depth_scores, signals
from glassnet.report.figures.filters import filters
from glassnet.report.figures.first_layer import weights
from glassnet.report.figures.grids import double_descent, grid_curves
from glassnet.report.figures.heat_maps import noise_map, transfer_map
from glassnet.report.figures.labels import label_outcomes
from glassnet.report.figures.last_layer import class_units
from glassnet.report.figures.layer_maps import layer_maps
from glassnet.report.figures.maps import feature_maps
from glassnet.report.figures.maximisation import preferred_inputs
from glassnet.report.figures.mistakes import mistakes
from glassnet.report.figures.overview import data_overview
from glassnet.report.figures.photos import near_duplicates, nearest_to_mistakes, saliency
from glassnet.report.figures.ranking import precision_recall
from glassnet.report.figures.reliability import reliability_diagram
from glassnet.report.figures.residuals import predicted_against_true
from glassnet.report.figures.samples import corrupted_samples, noisy_samples
from glassnet.report.figures.similarity import layer_similarity
from glassnet.report.figures.text import baselines, surprisal, text_samples
from glassnet.report.figures.top_images import top_images
from glassnet.report.figures.transformer import attention, embeddings
from glassnet.report.figures.widths import gap_by_size, width_accuracy, width_curves, width_probes

__all__ = [
    "attention",
    "attributions",
    "baselines",
    "cell_accuracies",
    "class_units",
    "code_map",
    "code_walk",
    "column_importance",
    "compared_curves",
    "confusion",
    "corrupted_samples",
    "curves",
    "data_overview",
    "decision_boundary",
    "deeper_units",
    "denoising",
    "depth_gradients",
    "depth_scores",
    "double_descent",
    "embeddings",
    "feature_maps",
    "filters",
    "gap_by_size",
    "grid_curves",
    "label_outcomes",
    "layer_maps",
    "layer_similarity",
    "mistakes",
    "near_duplicates",
    "nearest_to_mistakes",
    "noise_by_size",
    "noise_map",
    "noise_weights",
    "noisy_samples",
    "partial_dependence",
    "precision_recall",
    "predicted_against_true",
    "preferred_inputs",
    "reconstructions",
    "reliability_diagram",
    "saliency",
    "signals",
    "stress_curves",
    "surprisal",
    "text_samples",
    "top_images",
    "transfer_map",
    "weights",
    "width_accuracy",
    "width_curves",
    "width_probes",
    "width_weights",
]
