"""Do 150 labels from the daily list teach as much as 300 random ones?"""

import numpy as np
import pandas as pd

from cellwatch.model.examples import are_enough
from cellwatch.model.suggest import choose
from cellwatch.model.training import knowledge_of, train_on
from models.nightly.plants import Plant, judged, show, with_mean

SEEDS = range(5)
LISTS, PER_LIST = 15, 10


def run(plants: list[Plant]) -> None:
    runs = pd.DataFrame([_compare(plant, seed) for plant in plants for seed in SEEDS]).set_index("plant")
    show("Macro-F1 by how the labels were chosen", with_mean(runs.groupby("plant").mean()))
    lead = runs["150 listed"] - runs["300 random"]
    print(f"150 listed less 300 random: {lead.mean():+.3f}, standard error {lead.sem():.3f}")


def _compare(plant: Plant, seed: int) -> dict:
    random = np.random.default_rng(seed)
    at_random = judged(plant.earlier.sample(300, random_state=random), random)
    arms = {"150 random": at_random[:150], "300 random": at_random, "150 listed": listed(plant, random)}
    models = {name: train_on(plant.examples(labels), "ssnel", seed, None).model for name, labels in arms.items()}
    scores = {name: plant.macro_f1(model.predict(plant.test_past).argmax(axis=1)) for name, model in models.items()}
    return {"plant": plant.name, **scores}


def listed(plant: Plant, random: np.random.Generator) -> pd.DataFrame:
    """Lists on days drawn from the year, with their random cells, starting from no model."""
    days, lists, knowledge = plant.earlier.groupby("time").indices, [], None
    for day in sorted(random.choice(list(days), LISTS, replace=False)):
        rows, seed = days[day], int(random.integers(2**31))
        views = plant.views(plant.described[0][rows])
        informative, at_random = choose(views, knowledge, np.ones(len(rows), bool), PER_LIST, seed)
        lists.append(judged(plant.earlier.iloc[rows[informative + at_random]], random))
        if are_enough(labels := pd.concat(lists)):
            knowledge = knowledge_of(plant.examples(labels).seen_through(plant.views))
    return labels
