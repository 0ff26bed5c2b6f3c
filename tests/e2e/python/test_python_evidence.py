"""Subgroups, comparisons, kept heat maps and findings, from Python."""

import numpy as np
import pandas as pd
import pytest
from harness import make_bags
from python_support import QUICK, milserve
from sklearn.metrics import roc_auc_score

BAGS, LABELS = make_bags(count=36)
SMALL = {"algorithm": "witness", "inner_folds": 2}
SITES = np.repeat([1, 2, 3], 12)

pytestmark = pytest.mark.filterwarnings("ignore::milserve.MilserveWarning")


def cells():
    """The witness is the first cell of a bag, and the only T cell."""
    frame = pd.DataFrame(np.concatenate(BAGS), columns=["CD3", "CD4", "CD8", "a", "b", "c"])
    per_bag = {"bag_id": range(36), "response": LABELS, "site": SITES, "donor_id": np.arange(36) // 2}
    frame = frame.assign(**{name: np.repeat(values, 10) for name, values in per_bag.items()})
    return frame.assign(cell_type=pd.Categorical(["T", *"BBBB", *["NK"] * 5] * 36))


def test_by_and_folds_by_name_columns_that_are_then_no_features(module_client):
    evaluation = module_client.evaluate(cells(), "response", by="site", folds_by="site", **QUICK)
    held_out = module_client.held_out(evaluation)
    assert held_out.folds.tolist() == SITES[held_out.bag_indexes].astype(str).tolist()
    assert evaluation.subgroup_column == "site" and list(evaluation.subgroups) == ["1", "2", "3"]
    for site, subgroup in evaluation.subgroups.items():
        own = held_out.folds == site
        assert (subgroup.bags, subgroup.groups, subgroup.classes) == (12, 6, {"0": 6, "1": 6})
        expected = roc_auc_score(held_out.labels[own], held_out.probabilities[own, 1])
        assert subgroup.figures["auc"] == pytest.approx(expected)
        assert subgroup.intervals["auc"][0] <= expected <= subgroup.intervals["auc"][1]
    origin = evaluation.provenance
    assert (origin.outcome_columns, origin.group_column, origin.grouped) == (("response",), "donor_id", True)
    assert origin.release == milserve.__version__ and origin.settings["seed"] == 0 and "site" in origin.folds


def test_a_column_that_decides_the_label_draws_a_warning_that_the_job_keeps(module_client):
    with pytest.warns(milserve.MilserveWarning, match="scanner"):
        evaluation = module_client.evaluate(BAGS, LABELS, by=pd.Series(LABELS, name="scanner"), cv=2, **QUICK)
    assert any("scanner" in text for text in module_client.get_job(evaluation).warnings)
    with pytest.raises(milserve.InvalidArgumentError, match=r"columns=\['sex'\]"):
        module_client.evaluate(BAGS, LABELS, by="sex")
    with pytest.raises(milserve.InvalidArgumentError, match="either"):
        module_client.evaluate(BAGS, LABELS, folds_by=SITES, folds=SITES)


@pytest.mark.parametrize("name", ["site", "seqBatch_ID", "leiden_0.5", "Plate", "batch2", "snn_res_0.8", "tile_id"])
def test_a_number_named_like_a_batch_is_no_feature_until_it_is_confirmed(module_client, name):
    frame = cells().rename(columns={"site": name, "a": "cluster_size"})
    with pytest.raises(milserve.InvalidArgumentError, match=rf"keep_features=\['{name}'\]"):
        module_client.train("batch", frame, "response", **QUICK)
    assert (
        name in module_client.train("batch", frame, "response", keep_features=name, replace=True, **QUICK).feature_names
    )


def test_compare_pairs_two_evaluations_and_refuses_other_folds(module_client):
    first = module_client.evaluate(BAGS, LABELS, cv=3, **QUICK)
    second = module_client.evaluate([bag[:, 3:] for bag in BAGS], LABELS, cv=3, **QUICK)
    comparison = module_client.compare(first, second.job_id)
    assert comparison.differences["auc"] == pytest.approx(first.auc - second.auc)
    assert comparison.intervals["auc"][0] > 0 and comparison.p_values["auc"] < 0.05 and comparison.bags == 36
    with pytest.raises(milserve.FailedPreconditionError, match="folds"):
        module_client.compare(first, module_client.evaluate(BAGS, LABELS, cv=2, **QUICK))


def test_findings_name_the_markers_and_the_type_that_carry_the_class(module_client):
    frame = cells().drop(columns="site")
    evaluation = module_client.evaluate(frame, "response", cv=2, **SMALL)
    model = module_client.train("cells", frame, "response", **SMALL)
    for owner in (evaluation, model):
        assert {one.name for one in owner.feature_findings[:3]} == {"CD3", "CD4", "CD8"}
    (contrast,) = evaluation.type_contrasts
    assert (contrast.column, contrast.types[0].name, contrast.types[0].instances) == ("cell_type", "T", 36)
    assert pd.DataFrame(contrast.types).share.sum() == pytest.approx(1)
    assert module_client.localize(model, frame, top=1)[1].to_frame().cell_type.tolist() == ["T"]


def test_kept_heat_maps_come_whole_with_their_details(module_client):
    # More rows than one answer holds.
    matrices = [*BAGS[:-1], np.tile(BAGS[-1], (10_001, 1))]
    coords = [np.column_stack([np.arange(len(bag)), np.zeros(len(bag))]) for bag in matrices]
    types = [["T", *"BBBBBBBBB"] * (len(bag) // 10) for bag in matrices]
    bags = milserve.Bags(matrices, LABELS, coords=coords, instance_types=types)
    folds = [None] * 30 + ["test"] * 6
    evaluation = module_client.evaluate(bags, folds=folds, heat_maps=True, **SMALL)
    for position in (31, 35):
        found = module_client.heat_map(evaluation, position)
        assert np.array_equal(found.coords, coords[position]) and found.instance_types.tolist() == types[position]
        assert found.base + found.contributions.sum(dtype=float) == pytest.approx(found.score, abs=1e-3)
        assert found.ranking[0] == 0 and len(found.to_frame()) == len(matrices[position])
        assert evaluation.heat_map_range[0] <= found.scores.min() <= found.scores.max() <= evaluation.heat_map_range[1]
    usual, huge = (module_client.heat_map(evaluation, position) for position in (31, 35))
    assert usual.flagged[0] and huge.flag_above > usual.flag_above
    with pytest.raises(milserve.FailedPreconditionError):
        module_client.heat_map(module_client.evaluate(BAGS, LABELS, cv=2, **QUICK), 1)
