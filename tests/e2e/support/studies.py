"""Small seeded studies of each task. A bag's hidden amount is how far its first row stands out."""

from dataclasses import dataclass

import numpy as np
from python_support import milserve

TASKS = ["classes", "multilabel", "regression", "survival"]


@dataclass(frozen=True)
class Study:
    bags: list
    # 0 to 1, in features 0 and 1 of the first row.
    amounts: np.ndarray
    # Whether features 2 and 3 of the second row stand out.
    marks: np.ndarray
    # Whole numbers, so that both have ties.
    purity: np.ndarray
    months: np.ndarray
    died: np.ndarray

    def labels(self, task, order=slice(None)):
        high = self.amounts[order] > 0.5
        return {
            "classes": np.where(high, "tumour", "normal"),
            "multilabel": {"KRAS": high, "BRAF": self.marks[order]},
            "regression": self.purity[order],
            "survival": milserve.Survival(self.months[order], events=self.died[order]),
        }[task]

    def of(self, task, **about):
        return milserve.Bags(self.bags, self.labels(task), task=task, **about)


def make_study(count=120, seed=0):
    random = np.random.default_rng(seed)
    bags = random.standard_normal((count, 8, 6), np.float32)
    amounts, marks = random.random(count), random.random(count) < 0.35
    bags[:, 0, :2] += 10 * amounts[:, None]
    bags[marks, 1, 2:4] += 6
    lives = 20 * np.exp(-4 * (amounts - 0.5)) * random.exponential(size=count)
    followed = random.uniform(0, 80, count)
    purity = np.round(1000 + 100 * amounts + random.normal(0, 5, count))
    return Study(list(bags), amounts, marks, purity, np.ceil(np.minimum(lives, followed) / 2), lives <= followed)


def make_witnesses(labels, seed=0, shift=5, features=6):
    """Noise, in which row 3 is a witness where the label is true."""
    bags = np.random.default_rng(seed).standard_normal((len(labels), 10, features), np.float32)
    bags[np.asarray(labels, bool), 3, :3] += shift
    return list(bags)
