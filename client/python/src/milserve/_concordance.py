"""Harrell's concordance, for scoring an estimator on any bags."""

import bisect
import itertools
import math
from collections.abc import Iterable


def concordance(times: Iterable[float], events: Iterable[bool], risks: Iterable[float]) -> float:
    """The share of pairs in which the bag with the earlier event has the higher risk. NaN without such pairs.

    Equal risks count half. A bag that is censored at the time of an event outlasted it.
    """
    latest_first = sorted(zip(times, events, risks, strict=True), key=lambda bag: (-bag[0], bag[1]))
    later: list[float] = []
    halves = pairs = 0
    for (_, event), bags in itertools.groupby(latest_first, key=lambda bag: bag[:2]):
        tied = [risk for _, _, risk in bags]
        if event:
            halves += sum(bisect.bisect_left(later, risk) + bisect.bisect_right(later, risk) for risk in tied)
            pairs += len(tied) * len(later)
        for risk in tied:
            bisect.insort(later, risk)
    return halves / pairs / 2 if pairs else math.nan
