"""What a training says of itself."""

from collections.abc import Iterator, Mapping

from cellwatch.language.messages import Message, joined
from cellwatch.model.training import Training


def too_few_labels(needed: Mapping[str, int]) -> Message:
    wanted = joined((Message("%(count)s more %(state)s", count=n, state=state) for state, n in needed.items()), ", ")
    return Message(
        "Too few labels to train. Needed, on readings of cells in ordinary operation: %(wanted)s.", wanted=wanted
    )


def outcome(trained: Training, version: int, serves: bool) -> Message:
    return joined([_fate(trained, version, serves), *_findings(trained)])


def _fate(trained: Training, version: int, serves: bool) -> Message:
    if serves:
        return Message("Model %(version)s serves.", version=version)
    if trained.accepted:
        return Message("Model %(version)s is kept, but a pinned model serves.", version=version)
    return Message("Model %(version)s was refused, and the serving model stays.", version=version)


def _findings(trained: Training) -> Iterator[Message]:
    figures, gate = trained.figures, trained.figures["gate"]
    if trained.accepted:
        lower, upper = figures["macro_f1_interval"]
        yield Message(
            "Trained on %(labels)s labels, of which cleaning set %(rejected)s aside. "
            "Macro-F1 against held-out labels is %(score).2f (%(lower).2f to %(upper).2f).",
            labels=figures["labels"],
            rejected=figures["rejected"],
            score=figures["macro_f1"],
            lower=lower,
            upper=upper,
        )
    if count := gate["held_back"]:
        yield Message("%(count)s new labels are held back because the settled labels speak against them.", count=count)
    if trained.accepted and gate["plant_changed"]:
        yield Message("The plant has changed, so %(count)s older labels are retired.", count=gate["outdated"])
    if trained.accepted and trained.on_trial:
        yield Message("The model is on trial until it clearly beats chance.")
