"""The default model for tables beside CatBoost, LightGBM and a linear model: `python tabular.py FOLDER [TABLE...]`

FOLDER holds NAME/train.csv.gz and NAME/test.csv.gz for each table, and an index.csv whose columns are `table`, `label`
and `error`, which is "RMSE" or "log loss". Every contender is a whole command that reads, trains, saves and scores.
"""

import csv
import json
import sys
from pathlib import Path
from statistics import geometric_mean

import harness
from commands import GLASSNET, run

PEERS = ("CatBoost", "LightGBM", "linear")
PEER_SCRIPT = [sys.executable, str(Path(__file__).resolve().with_name("peer_tabular.py"))]


def measure(folder, label, error):
    """Each contender's test error and seconds."""
    task, key = ("regression", "test_rmse") if error == "RMSE" else ("classification", "test_loss")
    ours = [*GLASSNET, "train", folder, "--label", label, "--task", task, "--no-report", "--json"]
    run([*ours, "--epochs", "1"])  # Fills the compile cache.
    seconds, _, printed = run(ours)
    found = {"glassnet": (json.loads(printed)[key], seconds)}
    for peer in PEERS:
        seconds, _, printed = run([*PEER_SCRIPT, peer, folder, label, task])
        found[peer] = float(printed), seconds
    return found


def main(folder, *wanted):
    folder, results = Path(folder).resolve(), []
    harness.print_header("Test error (seconds)", "glassnet", *PEERS, "glassnet / CatBoost")
    for table in csv.DictReader((folder / "index.csv").read_text().splitlines()):
        if table["table"] in wanted or not wanted:
            results.append(found := measure(folder / table["table"], table["label"], table["error"]))
            cells = " | ".join(f"{error:,.5g} ({seconds:.1f})" for error, seconds in found.values())
            ratio = found["glassnet"][0] / found["CatBoost"][0]
            print(f"| {table['table']}, {table['error']} | {cells} | {ratio:.3f} |", flush=True)
    names = ("glassnet", *PEERS)
    ratios = [geometric_mean(each[name][0] / each["CatBoost"][0] for each in results) for name in names]
    totals = [sum(each[name][1] for each in results) for name in names]
    print(f"| Error over CatBoost's, geometric mean | {' | '.join(f'{ratio:.3f}' for ratio in ratios)} | |")
    print(f"| Seconds in all | {' | '.join(f'{total:.1f}' for total in totals)} | {totals[0] / totals[1]:.2f} |")


if __name__ == "__main__":
    main(*sys.argv[1:])
