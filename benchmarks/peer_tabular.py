"""One peer of `tabular.py`, with its default settings: `python peer_tabular.py PEER FOLDER LABEL TASK`"""

import pickle
import sys
from pathlib import Path

import numpy as np
import pandas as pd


def with_dates_as_numbers(table):
    """As an analyst would give them: a trend, the day of the year and the weekday."""
    for name in [name for name in table if "date" in name.lower()]:
        dates = pd.to_datetime(table.pop(name))
        table[f"{name} trend"] = (dates - pd.Timestamp("1970")).dt.days
        table[f"{name} day"] = dates.dt.day_of_year
        table[f"{name} weekday"] = dates.dt.day_name()
    return table


def model_of(peer, is_regression, numbers, categories):
    if peer == "CatBoost":
        from catboost import CatBoostClassifier, CatBoostRegressor

        kind = CatBoostRegressor if is_regression else CatBoostClassifier
        return kind(cat_features=categories, verbose=0, allow_writing_files=False)
    if peer == "LightGBM":
        from lightgbm import LGBMClassifier, LGBMRegressor

        return (LGBMRegressor if is_regression else LGBMClassifier)(verbose=-1)
    from sklearn.compose import make_column_transformer
    from sklearn.impute import SimpleImputer
    from sklearn.linear_model import LogisticRegression, Ridge
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import OneHotEncoder, StandardScaler

    columns = make_column_transformer(
        (make_pipeline(SimpleImputer(add_indicator=True), StandardScaler()), numbers),
        (OneHotEncoder(handle_unknown="ignore"), categories),
    )
    return make_pipeline(columns, Ridge() if is_regression else LogisticRegression(max_iter=1000))


def main(peer, folder, label, task):
    train, test = (pd.read_csv(Path(folder, f"{split}.csv.gz")) for split in ("train", "test"))
    table = with_dates_as_numbers(pd.concat([train, test], ignore_index=True))
    labels = table.pop(label).to_numpy()
    numbers = list(table.select_dtypes("number"))
    categories = [name for name in table if name not in numbers]
    table[categories] = table[categories].fillna("").astype(str).astype("category")
    model = model_of(peer, task == "regression", numbers, categories).fit(table[: len(train)], labels[: len(train)])
    Path("model.pickle").write_bytes(pickle.dumps(model))
    inputs, true = table[len(train) :], labels[len(train) :]
    if task == "regression":
        print(np.sqrt(np.mean((model.predict(inputs) - true) ** 2)))
    else:
        chances = model.predict_proba(inputs)[true[:, None] == model.classes_]
        print(-np.log(np.maximum(chances, 1e-15)).mean())


if __name__ == "__main__":
    main(*sys.argv[1:])
