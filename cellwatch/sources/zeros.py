"""Cells' leading zeros, which a spreadsheet drops."""

import re
from collections import Counter
from collections.abc import Set

_PADDED = re.compile(r"0+(\d+)")


def with_lost_zeros(given: Set[str], known: Set[str]) -> dict[str, str]:
    """Excel makes 101 of 0101. So in a table where no number has kept its zeros, an unknown 101 is the plant's 0101."""
    if any(map(_PADDED.fullmatch, given)):
        return {}
    unknown = given - known
    padded = [match for match in map(_PADDED.fullmatch, sorted(known)) if match and match[1] in unknown]
    rivals = Counter(match[1] for match in padded)
    return {match[1]: match[0] for match in padded if rivals[match[1]] == 1}
