"""Reads a Figures message. The descriptors say which figures exist."""

from typing import Any

from ._schema import Message, message_class, optional

FIGURES = tuple(message_class("Figures").DESCRIPTOR.fields_by_name)


def values_of(figures: Message) -> dict[str, float]:
    """Those that are defined, by name."""
    return {one.name: figure.value for one, figure in figures.ListFields()}


def all_values_of(figures: Message) -> dict[str, float | None]:
    return dict.fromkeys(FIGURES) | values_of(figures)


def intervals_of(figures: Message) -> dict[str, tuple[float, float]]:
    return {one.name: (figure.low, figure.high) for one, figure in figures.ListFields() if figure.HasField("low")}


def judged(figure: Message) -> dict[str, Any]:
    """Its "value", and its "interval" and "p_value" or else None."""
    interval = (figure.low, figure.high) if figure.HasField("low") else None
    return {"value": figure.value, "interval": interval, "p_value": optional(figure, "p_value")}


def all_judged(figures: Message) -> dict[str, dict[str, Any]]:
    return {one.name: judged(figure) for one, figure in figures.ListFields()}


def p_values_of(figures: Message) -> dict[str, float]:
    return {one.name: figure.p_value for one, figure in figures.ListFields() if figure.HasField("p_value")}
