"""Superheat stability states."""

from typing import Literal, get_args

State = Literal["H", "F", "L"]
STATES: list[str] = list(get_args(State))
PROBABILITY_COLUMNS = [f"p_{state}" for state in STATES]
