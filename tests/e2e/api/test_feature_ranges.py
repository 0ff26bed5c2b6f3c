"""Features that are dead or foreign, and sound bags that must not be taken for such."""

import numpy as np
import pandas as pd
import pytest
from evidence_support import cross_validated, finished
from harness import SHARED, instances, refused

DATA = SHARED / "data"
NAMES = {"feature_names": [f"CD{k}" for k in range(20)]}
TABLES = {
    "benchmarks": "musk1 musk2 elephant fox tiger corel1000 corel2000",
    "localization": "winter_wren hockey rec_autos comp_graphics sci_crypt",
    "outcomes": "affinity scenes",
    "slides": "lung kidney",
}
# The ranges do not depend on what is learned.
CHEAPEST = {
    "recipe": "RECIPE_PAPER",
    "algorithm": "ALGORITHM_JC2MIL",
    "jc2mil": {"concepts": 2, "width": 1, "rounds": 1},
}


def make_donors(count, seed):
    random = np.random.default_rng(seed)
    bags = random.normal(size=(count, 150, 20)) + np.arange(20) + 0.1 * random.normal(size=(count, 1, 20))
    bags[1::2, :5, 3] += 4
    return list(bags.astype(np.float32)), [i % 2 for i in range(count)]


def refusals(job):
    return [warning for warning in job.report.warnings if "would refuse" in warning]


def test_a_prediction_refuses_what_an_evaluation_scores_with_a_warning(module_server):
    api = module_server.api
    api.train("markers", api.upload(*make_donors(40, 0), NAMES))
    bags, labels = make_donors(6, 1)
    bags[1][:, 3] = 0
    bags[3][:, [3, 6]] = bags[3][:, [6, 3]]
    for index, words in ((1, "'CD3' is 0 in all 150"), (3, "'CD3' and 'CD6' seem swapped")):
        refused(lambda index=index: api.classify("markers", bags[index]), "INVALID_ARGUMENT", words)
        stream = [{"header": {"model": {"name": "markers"}, "rows": 150}}]
        stream += [{"chunk": instances(chunk)} for chunk in np.split(bags[index], 10)]
        refused(lambda stream=stream: api.ClassifyStream(stream), "INVALID_ARGUMENT", words)
        assert words in str(api.classify("markers", bags[index], allow_out_of_range=True).predictions[0].warnings[-1])
    assert not api.classify("markers", bags[5]).predictions[0].warnings
    job = finished(api, dataset_id=api.upload(bags, labels, NAMES), test={"model": {"name": "markers"}})
    (warning,) = refusals(job)
    assert job.report.bags == 6 and "'CD3' is 0" in warning and "'bag1', 'bag3'" in warning


@pytest.mark.skipif(not DATA.is_dir(), reason="the public data sets are absent")
@pytest.mark.parametrize("name", [f"{folder}/{name}" for folder, names in TABLES.items() for name in names.split()])
def test_no_held_out_bag_of_a_public_data_set_would_be_refused(module_server, name):
    folds = pd.read_csv(DATA / f"{name}.folds.csv", index_col=0, dtype=str).iloc[:, 0].fillna("")
    if name.startswith("slides"):
        bags = [np.load(DATA / name / f"{bag}.npy") for bag in folds.index]
    else:
        table = pd.read_csv(DATA / f"{name}.csv", index_col="bag_id", dtype={"bag_id": str}).filter(regex=r"^f\d+$")
        by_id = {bag: np.ascontiguousarray(rows, np.float32) for bag, rows in table.groupby(level=0)}
        bags = [by_id[bag] for bag in folds.index]
    api = module_server.api
    dataset = api.upload(bags, np.arange(len(bags)) % 2)
    job = cross_validated(api, dataset, CHEAPEST, {"assignments": [{"folds": list(folds)}]})
    assert not refusals(job) and len(job.report.warnings) < 20


def test_a_bag_of_zeros_is_dead_throughout(module_server):
    api = module_server.api
    api.train("zeros", api.upload(*make_donors(40, 0), NAMES), CHEAPEST)
    refused(lambda: api.classify("zeros", np.zeros((50, 20), np.float32)), "INVALID_ARGUMENT", "'CD0' is 0 in all 50")
