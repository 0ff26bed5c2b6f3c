"""Draws a Document, which the server has put into words, as plain text."""

from collections.abc import Iterable, Iterator, Sequence

from ._schema import Message, enum_word


def _aligned(rows: Sequence[Sequence[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)


def _blocks(sections: Iterable[Message]) -> Iterator[str]:
    for part in (part for section in sections for part in section.parts if enum_word(part, "reach") != "pages"):
        kind = part.WhichOneof("content")
        if kind == "choice":
            yield from _blocks(part.choice.options)
        elif kind == "facts":
            yield _aligned([(fact.name, fact.text) for fact in part.facts.facts])
        elif kind == "table":
            rows = [[cell.text or "-" for cell in row.cells] for row in part.table.rows]
            yield _aligned([[column.name for column in part.table.columns], *rows])
        elif kind in ("verdict", "warning", "paragraph", "note"):
            yield getattr(part, kind)


def text_of(document: Message) -> str:
    return "\n\n".join(filter(None, _blocks(document.sections)))
