"""How features were made, beside the name of their encoder: the fields of extraction.proto."""

from collections.abc import Mapping
from typing import Any

from ._schema import Message, message_class
from .errors import InvalidArgumentError


def read_extraction(message: Message) -> dict[str, Any]:
    """Only what is known."""
    return {one.name: tuple(value) if one.name == "basis" else value for one, value in message.ListFields()}


def checked_extraction(given: Mapping[str, Any] | None) -> dict[str, Any]:
    try:
        return read_extraction(message_class("Extraction")(**(given or {})))
    except (TypeError, ValueError) as error:
        raise InvalidArgumentError(
            f"extraction takes numbers for magnification, tile_pixels and tile_microns, and True for projected: {error}"
        ) from None
