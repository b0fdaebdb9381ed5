"""What a plant would write without cellwatch. Each runs as a process of its own, as cellwatch's commands do."""

import sqlite3
import sys

import pandas as pd


def copy(historian_url: str, target_url: str) -> None:
    """With no checks, key or index."""
    pd.read_sql("SELECT * FROM daily", historian_url).to_sql("copied", target_url, index=False, chunksize=50_000)


def copy_with_sqlite3(historian_url: str, target_url: str) -> None:
    """The same without SQLAlchemy, which pandas allows for SQLite alone."""
    historian, target = (sqlite3.connect(url.removeprefix("sqlite:///")) for url in (historian_url, target_url))
    pd.read_sql("SELECT * FROM daily", historian).to_sql("copied_bare", target, index=False)


def self_train(readings_file: str, labels_file: str) -> None:
    from sklearn.ensemble import RandomForestClassifier
    from sklearn.semi_supervised import SelfTrainingClassifier

    readings, labels = (pd.read_csv(file, dtype={"cell": str}) for file in (readings_file, labels_file))
    labelled = readings.merge(labels.drop_duplicates(["cell", "time"]), on=["cell", "time"], how="left")
    classes = labelled["label"].map({"H": 0, "F": 1, "L": 2}).fillna(-1).astype(int)
    forest = RandomForestClassifier(n_jobs=-1, random_state=0)
    SelfTrainingClassifier(forest).fit(readings.drop(columns=["cell", "time"]), classes)


if __name__ == "__main__":
    {"copy": copy, "copy-with-sqlite3": copy_with_sqlite3, "self-train": self_train}[sys.argv[1]](*sys.argv[2:])
