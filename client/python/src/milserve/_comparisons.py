"""Two evaluations of the same bags and folds, paired."""

from dataclasses import dataclass, field

from ._figures import intervals_of, p_values_of, values_of
from ._schema import Message


@dataclass(frozen=True)
class Comparison:
    """Each dict is by figure, such as "auc"."""

    # A sentence on whether either is better.
    verdict: str
    # The first less the second, with a 95% interval and a two-sided p-value against no difference.
    differences: dict[str, float]
    intervals: dict[str, tuple[float, float]] = field(repr=False)
    p_values: dict[str, float] = field(repr=False)
    first: dict[str, float] = field(repr=False)
    second: dict[str, float] = field(repr=False)
    # The same for the figures over all held-out predictions at once.
    pooled_differences: dict[str, float] = field(repr=False)
    pooled_intervals: dict[str, tuple[float, float]] = field(repr=False)
    pooled_p_values: dict[str, float] = field(repr=False)
    bags: int
    # The units that were resampled: groups, or else bags.
    groups: int
    warnings: tuple[str, ...]


def read_comparison(answer: Message) -> Comparison:
    return Comparison(
        verdict=answer.verdict,
        differences=values_of(answer.differences),
        intervals=intervals_of(answer.differences),
        p_values=p_values_of(answer.differences),
        first=values_of(answer.first),
        second=values_of(answer.second),
        pooled_differences=values_of(answer.pooled_differences),
        pooled_intervals=intervals_of(answer.pooled_differences),
        pooled_p_values=p_values_of(answer.pooled_differences),
        bags=answer.bags,
        groups=answer.groups,
        warnings=tuple(answer.warnings),
    )
