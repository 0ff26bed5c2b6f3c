"""Bags of Fashion-MNIST images (Zalando SE, MIT licence), from Debian's dataset-fashion-mnist."""

import csv
import gzip
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

FOLDER = Path("/usr/share/datasets/fashion-mnist")
SIDE = 28
ITEMS = ("T-shirt", "trousers", "pullover", "dress", "coat", "sandal", "shirt", "sneaker", "handbag", "ankle boot")
WANTED = "trousers"
OTHER = "none"
IMAGES_IN_A_BAG = 12
# Each of the two parts of the data set holds at least this many.
IMAGES_READ = 10_000


@dataclass(frozen=True)
class Bag:
    id: str
    images: NDArray[np.uint8]
    # What each image shows. Training is told only the bag's label.
    items: list[str]

    @property
    def label(self) -> str:
        return WANTED if WANTED in self.items else OTHER


def read_bytes(name: str, header: int, count: int) -> NDArray[np.uint8]:
    with gzip.open(FOLDER / name) as file:
        return np.frombuffer(file.read(header + count), np.uint8, offset=header)


def draw_bags(part: str, count: int) -> list[Bag]:
    """Every second bag has one or two wanted items. No image is used twice. `part` is train or test."""
    prefix = {"train": "train", "test": "t10k"}[part]
    images = read_bytes(f"{prefix}-images-idx3-ubyte.gz", 16, IMAGES_READ * SIDE * SIDE).reshape(-1, SIDE, SIDE)
    items = read_bytes(f"{prefix}-labels-idx1-ubyte.gz", 8, IMAGES_READ)
    random = np.random.default_rng(1)
    is_wanted = items == ITEMS.index(WANTED)
    wanted, others = (list(random.permutation(np.flatnonzero(mask))) for mask in (is_wanted, ~is_wanted))
    bags = []
    for number in range(1, count + 1):
        witnesses = random.integers(1, 3) if number % 2 else 0
        rows = random.permutation([(wanted if i < witnesses else others).pop() for i in range(IMAGES_IN_A_BAG)])
        bags.append(Bag(f"{part}-{number}", images[rows], [ITEMS[item] for item in items[rows]]))
    return bags


def write_table(bags: list[Bag], path: Path) -> None:
    """One row for each image. Its features are its pixels at half the resolution."""
    half = SIDE // 2
    with path.open("w", newline="") as file:
        table = csv.writer(file)
        table.writerow(["bag_id", "label", *(f"pixel_{i}" for i in range(half * half))])
        for bag in bags:
            pixels = bag.images.reshape(-1, half, 2, half, 2).mean(axis=(2, 4)).reshape(-1, half * half)
            table.writerows([bag.id, bag.label, *row] for row in pixels.tolist())
