"""Reads a Figures message. The descriptors say which figures exist."""

from ._schema import Message, message_class

FIGURES = tuple(message_class("Figures").DESCRIPTOR.fields_by_name)


def values_of(figures: Message) -> dict[str, float]:
    """Those that are defined, by name."""
    return {one.name: figure.value for one, figure in figures.ListFields()}


def all_values_of(figures: Message) -> dict[str, float | None]:
    return dict.fromkeys(FIGURES) | values_of(figures)


def intervals_of(figures: Message) -> dict[str, tuple[float, float]]:
    return {one.name: (figure.low, figure.high) for one, figure in figures.ListFields() if figure.HasField("low")}


def p_values_of(figures: Message) -> dict[str, float]:
    return {one.name: figure.p_value for one, figure in figures.ListFields() if figure.HasField("p_value")}
