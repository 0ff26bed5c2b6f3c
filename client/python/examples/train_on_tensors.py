"""Trains on a folder of .pt files, each a tensor of (tiles, features), and shows each slide's best tiles.

The table has the columns slide_id (a file's name without .pt) and label. A column such as
patient_id or case_id keeps a patient's slides together.
"""

import argparse
import csv
import re
from pathlib import Path

import milserve
import torch

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("folder", type=Path)
parser.add_argument("table", type=Path)
parser.add_argument("--output", type=Path, default=Path("slides.model"), help="the model file to write")
parser.add_argument("--group", help="the column that names the patient, if it has no usual name")
arguments = parser.parse_args()

with arguments.table.open(newline="", encoding="utf-8-sig") as file:
    rows = list(csv.DictReader(file))
if not rows or not {"slide_id", "label"} <= rows[0].keys():
    parser.error(f"{arguments.table} needs the columns slide_id and label, and a row for each slide")
paths = [arguments.folder / f"{row['slide_id']}.pt" for row in rows]
if missing := [str(path) for path in paths if not path.is_file()]:
    parser.error(f"the table names files that do not exist: {', '.join(missing)}")
usual = [name for name in rows[0] if re.fullmatch(r"(?i)(patient|subject|participant|donor|case)[ _.-]?(id)?", name)]
if arguments.group not in rows[0] and (arguments.group or len(usual) > 1):
    parser.error(f"give --group with one of the columns {', '.join(usual or rows[0])}")
group = arguments.group or next(iter(usual), None)

bags = milserve.Bags(
    # weights_only refuses a file that would run code, and mmap lets the cohort be larger than memory.
    [torch.load(path, map_location="cpu", weights_only=True, mmap=True) for path in paths],
    [row["label"] for row in rows],
    ids=[row["slide_id"] for row in rows],
    groups=[row[group] for row in rows] if group else None,
)

with milserve.local() as client:
    evaluation = client.evaluate(bags)
    print(f"Cross-validated accuracy {evaluation.accuracy:.2f}, AUC {evaluation.auc:.2f}")
    model = client.train("slides", bags)
    client.export_model(model, arguments.output)
    print(f"Wrote {arguments.output}")
    for slide in client.localize(model, bags, top=3):
        print(f"{slide.bag_id}: {slide.label}; the tiles most like {slide.class_name} are {slide.ranking.tolist()}")
