import pytest

import glassnet as gn
from glassnet.training.recipe_files import BUILT_IN


@pytest.mark.parametrize("name", BUILT_IN)
def test_a_recipe_survives_being_written(name, tmp_path):
    recipe = gn.load_recipe(name)
    (tmp_path / "r.toml").write_text(recipe.to_toml())
    assert gn.load_recipe(tmp_path / "r.toml") == recipe


def test_a_file_from_windows(tmp_path):
    (tmp_path / "r.toml").write_bytes(b'\xef\xbb\xbfhidden = [7]\r\nactivation = "Leaky_ReLU"\r\n')
    assert gn.load_recipe(tmp_path / "r.toml").layers_for(3) == [gn.Dense(7), gn.LeakyReLU(), gn.Dense(3)]


def test_a_new_optimizer_brings_its_own_rate():
    recipe = gn.Recipe(optimizer=gn.AdamW(0.007, weight_decay=0.2))
    assert recipe.with_keys({"optimizer": "sgd"}).optimizer == gn.SGD(0.1)
    assert recipe.with_keys({"optimizer": "sgd", "lr": 0.5}).optimizer == gn.SGD(0.5)
    assert recipe.with_keys({"optimizer": "adamw"}) == recipe


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("batchsize = 3", "Did you mean 'batch_size'"),
        ("learning_rate = 0.1", "Did you mean 'lr'"),
        ("activation = 'rleu'", "Did you mean 'ReLU'"),
        ("schedule = 'cos'", "Did you mean 'cosine'"),
        ("steps = 1.5", "steps must be a whole number"),
        ("steps = 1\nepochs = 1", "not both"),
        ("lr = nan", "lr"),
        ("lr = '0.1'", "lr"),
        ("hidden = [0]", "hidden"),
        ("patience = 2", "validation"),
        ("layers = ['Dense()']\nhidden = [3]", "hidden has no effect"),
        ("", "no settings"),
        ("lr = ", "line 1|end of document"),
    ],
)
def test_a_mistake_is_named_with_its_file(tmp_path, text, message):
    (tmp_path / "mine.toml").write_text(text)
    with pytest.raises(gn.InputError, match=rf"mine\.toml.*({message})"):
        gn.load_recipe(tmp_path / "mine.toml")


@pytest.mark.parametrize("key", [*gn.Recipe().keys(), "steps", "layers"])
def test_any_value_gives_a_recipe_or_a_refusal(key):
    refused = 0
    for value in [-1, 0, 3, 0.5, float("inf"), True, "", "x", [], [[1]], ["x"], {"a": 1}]:
        try:
            assert gn.Recipe().with_keys({key: value}).to_toml()
        except gn.InputError:
            refused += 1
    assert refused >= 5
