"""Draws bags as rows of images, and outlines those that the model found."""

from dataclasses import dataclass
from pathlib import Path

from fashion import IMAGES_IN_A_BAG, SIDE, WANTED, Bag
from PIL import Image, ImageDraw, ImageFont

FONT = "/usr/share/fonts/truetype/dejavu/DejaVuSans.ttf"
TILE = 2 * SIDE
GAP = 10
STEP = TILE + GAP
MARGIN = 16
CAPTION_WIDTH = 170
TITLE_HEIGHT = 48
CREDIT_HEIGHT = 26
INK, FAINT, OUTLINE = "#1a1a1a", "#666666", "#d55e00"


@dataclass(frozen=True)
class Finding:
    bag: Bag
    probability: float
    # Positions in the bag, best first.
    found: list[int]


def draw_row(page: Image.Image, finding: Finding, top: int) -> None:
    pen = ImageDraw.Draw(page)
    pen.text((MARGIN, top + 8), f"P({WANTED}) = {finding.probability:.2f}", INK, ImageFont.truetype(FONT, 15))
    pen.text((MARGIN, top + 31), f"{finding.bag.id}, truly {finding.bag.label}", FAINT, ImageFont.truetype(FONT, 13))
    for index, image in enumerate(finding.bag.images):
        left = MARGIN + CAPTION_WIDTH + index * STEP
        page.paste(Image.fromarray(255 - image).resize((TILE, TILE), Image.Resampling.NEAREST), (left, top))
        if index in finding.found:
            pen.rectangle((left - 4, top - 4, left + TILE + 3, top + TILE + 3), outline=OUTLINE, width=3)


def draw(findings: list[Finding], path: Path) -> None:
    bottom = TITLE_HEIGHT + len(findings) * STEP
    width = 2 * MARGIN + CAPTION_WIDTH + IMAGES_IN_A_BAG * STEP - GAP
    page = Image.new("RGB", (width, bottom + CREDIT_HEIGHT), "white")
    pen = ImageDraw.Draw(page)
    title = f"Each row is a held-out bag. Trained on bag labels alone, the model outlines what it takes for {WANTED}."
    pen.text((MARGIN, 14), title, INK, ImageFont.truetype(FONT, 16))
    for row, finding in enumerate(findings):
        draw_row(page, finding, TITLE_HEIGHT + row * STEP)
    pen.text(
        (MARGIN, bottom + 2), "Images: Fashion-MNIST, Zalando SE, MIT licence", FAINT, ImageFont.truetype(FONT, 12)
    )
    page.save(path, optimize=True)
