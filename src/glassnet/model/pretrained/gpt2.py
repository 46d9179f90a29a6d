"""GPT-2 (Radford and others, 2019), and the models that share its architecture, such as DistilGPT2."""

from collections.abc import Iterator, Mapping
from typing import Any

from glassnet.compute import Array
from glassnet.data.schema import Schema
from glassnet.data.tokenizers import Subwords
from glassnet.model.assembly import numbered
from glassnet.model.language import LanguageModel
from glassnet.model.pretrained.source import Source
from glassnet.nn.attention import Attention
from glassnet.nn.containers import Repeat, Residual, Shared
from glassnet.nn.dense import Linear
from glassnet.nn.embedding import Embedding, Positions, Unembedding
from glassnet.nn.layer import Layer
from glassnet.nn.more_activations import GELU
from glassnet.nn.network import Network
from glassnet.nn.normalisation import LayerNorm
from glassnet.tasks.text import NextToken

_SUPPORTED: dict[str, tuple[Any, ...]] = {
    "activation_function": ("gelu_new", "gelu_fast", "gelu_pytorch_tanh"),
    "scale_attn_weights": (True,),
    "scale_attn_by_inverse_layer_idx": (False,),
    "add_cross_attention": (False,),
    "tie_word_embeddings": (True,),
}


def build(source: Source) -> LanguageModel:
    config = source.config
    source.check_supported(config, _SUPPORTED)
    tokenizer = Subwords(source.text("tokenizer.json"), start_token=config.get("bos_token_id") or 0)
    layers = _layers(config, tokenizer.size)
    weights = {name.removeprefix("transformer."): array for name, array in source.weights().items()}
    weights["wte.weight"] = weights["wte.weight"][: tokenizer.size]  # Rows that pad the table stand for no text.
    network = Network(layers, config["n_positions"], values=numbered(_parameters(weights, config["n_layer"])))
    return LanguageModel(network, NextToken(tokenizer.size, "token"), tokenizer, schema=Schema(is_text=True))


def _layers(config: Mapping[str, Any], tokens: int) -> list[Layer]:
    width, norm = config["n_embd"], LayerNorm(config.get("layer_norm_epsilon", 1e-5))
    attend = Residual(norm, Attention(width, config["n_head"], causal=True))
    feed_forward = Residual(norm, Linear(config.get("n_inner") or 4 * width), GELU(), Linear(width))
    return [
        Shared("tokens", Embedding(tokens, width)),
        Positions(),
        Repeat(config["n_layer"], attend, feed_forward),
        norm,
        Shared("tokens", Unembedding(tokens)),
    ]


def _parameters(weights: Mapping[str, Array], blocks: int) -> Iterator[dict[str, Array]]:
    """Those of each layer that has its own, in order. GPT-2 keeps a matrix as (inputs, units), like `Linear`."""

    def norm(name: str) -> dict[str, Array]:
        return {"gamma": weights[f"{name}.weight"], "beta": weights[f"{name}.bias"]}

    def linear(name: str) -> dict[str, Array]:
        return {"W": weights[f"{name}.weight"], "b": weights[f"{name}.bias"]}

    yield {"W": weights["wte.weight"]}
    yield {"P": weights["wpe.weight"]}
    for block in (f"h.{number}" for number in range(blocks)):
        yield from (norm(f"{block}.ln_1"), linear(f"{block}.attn.c_attn"), linear(f"{block}.attn.c_proj"))
        yield from (norm(f"{block}.ln_2"), linear(f"{block}.mlp.c_fc"), linear(f"{block}.mlp.c_proj"))
    yield norm("ln_f")
