import numpy as np
import pandas as pd
import pytest


@pytest.fixture(scope="session")
def frame():
    """Columns on very different scales, with empty cells, a constant and categories."""
    rng = np.random.default_rng(0)
    small, late, town = rng.normal(size=300), rng.normal(size=300), rng.choice(["Århus", "東京", "<b>", ""], 300)
    price = 5000 + 100 * (small + late + (town == "東京"))
    small[::17] = np.nan
    columns = {"small": small / 1000, "town": town, "time": 1.7e9 + 10 * late, "fixed": 3.0}
    return pd.DataFrame(columns | {"price": price, "kind": np.where(price > 5000, "dear", "=cheap")})
