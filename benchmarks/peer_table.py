"""A table as scikit-learn's users handle it: `python peer_table.py JOB FILE.csv MODEL [SETTINGS]`"""

import json
import sys

import joblib
import numpy as np
import pandas as pd


def trained(table, hidden, batch_size, epochs):
    from sklearn.compose import make_column_transformer
    from sklearn.neural_network import MLPClassifier
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import OneHotEncoder, StandardScaler

    numbers = list(table.select_dtypes("number"))
    categories = OneHotEncoder(sparse_output=False, dtype=np.float32), ["town"]
    network = MLPClassifier(hidden, batch_size=batch_size, max_iter=epochs, n_iter_no_change=epochs)
    model = make_pipeline(make_column_transformer((StandardScaler(), numbers), categories), network)
    return model.fit(single(table.drop(columns="label")), table["label"])


def single(table):
    return table.astype(dict.fromkeys(table.select_dtypes("number"), np.float32))


def noisy(table, percent, rng):
    """Some cells are swapped for those of random other rows."""
    inputs = table.columns.drop("label")
    swapped = {
        name: np.where(rng.random(len(table)) < percent / 100, rng.choice(table[name], len(table)), table[name])
        for name in inputs
    }
    return pd.DataFrame(swapped | {"label": table["label"].to_numpy()})


def trial(train, tests, percent, seed, settings):
    model = trained(noisy(train, percent, np.random.default_rng(seed)), **settings)
    return [model.score(test, test["label"]) for test in tests]


def noise_study(train, test, settings):
    """It scores one draw of each level of noise, where glassnet scores up to twenty, and writes no files."""
    tests = [single(noisy(test, percent, np.random.default_rng(0))) for percent in range(26)]
    trials = [(percent, seed) for percent in range(0, 26, 5) for seed in range(3)]
    return joblib.Parallel(-1)(joblib.delayed(trial)(train, tests, *each, settings) for each in trials)


def main(job, file, model, settings="{}"):
    table = pd.read_csv(file)
    if job in ("train", "study"):
        from sklearn.model_selection import train_test_split

        train, test = train_test_split(table, test_size=0.2, stratify=table["label"])
        if job == "study":
            print(noise_study(train, test, json.loads(settings)))
        else:
            joblib.dump(fitted := trained(train, **json.loads(settings)), model)
            print(fitted.score(single(test), test["label"]))
    elif job == "evaluate":
        print(joblib.load(model).score(single(table), table["label"]))
    else:
        pd.DataFrame({"label": joblib.load(model).predict(single(table))}).to_csv("answers.csv")


if __name__ == "__main__":
    main(*sys.argv[1:])
