"""What an evaluation keeps beside its figures: heat maps, findings, provenance and warnings."""

import numpy as np
import pytest
from evidence_support import MAIN_FIGURES, SUMMARY, cross_validated, finished, held_out, make_amounts, upload_task
from harness import FAILED, QUICK, instances, make_bags, refused

MARKERS = {"feature_names": ["CD3", "CD8", "CD4", "CD19", "CD56", "Ki67"]}


@pytest.fixture
def api(module_server):
    return module_server.api


def upload_details(api, of_bags):
    return api.UploadInstanceDetails([{"bag_index": i, "details": one} for i, one in enumerate(of_bags)]).id


def test_a_kept_heat_map_is_that_of_a_model_which_never_saw_the_bag(server):
    api, (bags, labels) = server.api, make_bags(rows=3000)
    tiles = [{"x": np.arange(3000) + i, "y": np.zeros(3000), "slides": [{"id": "s", "rows": 3000}]} for i in range(24)]
    evidence = {"keep_heat_maps": True, "instance_details_id": upload_details(api, tiles)}
    plan = {"assignments": [{"folds": ["test"] * 6 + [""] * 18}, {"folds": [""] * 18 + ["test"] * 6}]}
    job = cross_validated(api, api.upload(bags, labels), plan=plan, evidence=evidence)
    api.train("same", api.upload(bags[6:], labels[6:]))
    maps = [api.GetHeatMap(job_id=job.id, bag_id=f"bag{i}") for i in range(6)]
    for i, kept in enumerate(maps):
        found = api.Localize(model={"name": "same"}, bags=[{"instances": instances(bags[i])}]).bags[0]
        assert np.array(kept.scores)[found.instances.indexes] == pytest.approx(found.instances.scores, abs=1e-4)
        assert kept.score == pytest.approx(found.score) == pytest.approx(kept.base + sum(kept.contributions), abs=1e-3)
        assert (kept.details.x[7], kept.details.slides[0].id, kept.fold) == (7 + i, "s", "test")
    scale, scores = job.report.heat_maps, [kept.scores for kept in maps]
    assert (scale.bags, scale.least_score, scale.most_score) == (6, np.min(scores), np.max(scores))
    part = api.GetHeatMap(job_id=job.id, bag_id="bag1", first_row=2990, rows=50)
    assert (part.rows, part.scores, part.details.x) == (3000, maps[1].scores[2990:], maps[1].details.x[2990:])
    refused(lambda: api.GetHeatMap(job_id=job.id, bag_id="bag23"), "NOT_FOUND", "first repeat")

    def holders():
        needle = np.float32(maps[1].scores[:8]).tobytes()
        return [path for path in server.store.rglob("*") if path.is_file() and needle in path.read_bytes()]

    (blob,) = holders()
    assert blob.parent.name == "blobs"
    whole = blob.read_bytes()
    blob.chmod(0o600)
    blob.write_bytes(whole[:100] + bytes([whole[100] ^ 1]) + whole[101:])
    refused(lambda: api.GetHeatMap(job_id=job.id, bag_id="bag0"), "DATA_LOSS", "damaged")
    api.DeleteJob(id=job.id)
    assert not holders()
    refused(lambda: api.GetHeatMap(job_id=job.id, bag_id="bag1"), "NOT_FOUND")


def test_the_maps_of_all_folds_explain_one_class(api):
    # Each class has witnesses of its own, so the folds' models choose differently.
    bags = np.random.default_rng(0).normal(size=(40, 16, 6)).astype("float32")
    for i, bag in enumerate(bags):
        bag[:2, i % 2] += 4
    dataset = api.upload(list(bags), ["A", "B"] * 20)
    work = {"dataset_id": dataset, "cross_validate": {"plan": {"folds": 10}}}
    job = finished(api, **work, evidence={"keep_heat_maps": True})
    kept = job.report.heat_maps
    told = finished(api, **work, evidence={"keep_heat_maps": True, "heat_map_target": kept.class_name})
    assert (kept.least_score, kept.most_score) == (told.report.heat_maps.least_score, told.report.heat_maps.most_score)
    for i in range(40):
        assert api.GetHeatMap(job_id=job.id, bag_id=f"bag{i}") == api.GetHeatMap(job_id=told.id, bag_id=f"bag{i}")


def test_heat_maps_explain_the_label_that_was_asked_for(api):
    dataset = upload_task(api, "multilabel", *make_amounts())
    job = cross_validated(api, dataset, SUMMARY, evidence={"keep_heat_maps": True, "heat_map_target": "BRAF"})
    first = held_out(api, job)[0]
    kept = api.GetHeatMap(job_id=job.id, bag_id=first.bag_id)
    assert kept.class_name == "BRAF" and 1 / (1 + np.exp(-kept.score)) == pytest.approx(first.probabilities[1])
    refused(lambda: cross_validated(api, dataset, SUMMARY, evidence={"heat_map_target": "X"}), "INVALID_ARGUMENT", "X")
    plain = cross_validated(api, dataset, SUMMARY)
    refused(lambda: api.GetHeatMap(job_id=plain.id, bag_id="bag0"), "FAILED_PRECONDITION", "kept no heat maps")


def test_details_that_do_not_fit_are_refused(api):
    dataset = api.upload(*make_bags())
    for details, words in (
        ({"x": [1]}, "pairs"),
        ({"x": [np.nan], "y": [0]}, "finite"),
        ({"types": [1], "type_names": ["T"]}, "index"),
        ({"type_names": map(str, range(1001))}, "more than 1000"),
    ):
        refused(lambda details=details: upload_details(api, [details]), "INVALID_ARGUMENT", words)
    refused(lambda: api.UploadInstanceDetails([{"bag_index": 1}, {"bag_index": 1}]), "INVALID_ARGUMENT", "ascending")
    for unknown in ("0" * 64, "../metadata.sqlite"):
        evidence = {"instance_details_id": unknown}
        refused(lambda evidence=evidence: cross_validated(api, dataset, evidence=evidence), "NOT_FOUND", "upload")
    short = {"instance_details_id": upload_details(api, [{"x": [1], "y": [1]}])}
    job = api.wait(api.CreateJob(dataset_id=dataset, cross_validate={"settings": QUICK}, evidence=short))
    assert job.state == FAILED and "'bag0': they describe 1 instances, but the bag has 10" in job.error


@pytest.mark.parametrize("task", MAIN_FIGURES)
def test_the_rare_type_and_its_markers_carry_the_difference(api, task):
    bags, amounts = make_amounts(rows=20, shift=10)
    names = ["rare", "common", "other", "absent"]
    types = {"type_column": "cell_type", "type_names": names, "types": [0] + [1] * 15 + [2] * 4}
    evidence = {"instance_details_id": upload_details(api, [types] * 60)}
    dataset = upload_task(api, task, bags, amounts, MARKERS)
    report = cross_validated(api, dataset, SUMMARY, evidence=evidence).report
    assert len(report.type_contrasts) == (2 if task == "multilabel" else 1) and not report.HasField("heat_maps")
    for contrast in report.type_contrasts:
        rare = contrast.types[0]
        assert (contrast.column, rare.name, len(contrast.types)) == ("cell_type", "rare", 3)
        assert 0 < rare.low < rare.difference == pytest.approx(rare.first_contribution - rare.second_contribution)
        assert rare.share > 0.4 and rare.first_abundance == pytest.approx(0.05)
    api.train(task, dataset, SUMMARY)
    for findings in (report.feature_findings, api.GetModel(model={"name": task}).card.feature_findings):
        assert {one.name for one in findings.features[:2]} == {"CD3", "CD8"} and findings.bags == 60
        assert findings.features[0].importance > 2 * findings.features[2].importance
    if task != "multilabel":
        assert findings.features[0].difference > 1 and findings.features[0].top_mean > 2


def test_the_types_differences_add_up_to_that_of_the_scores(api):
    bags, labels = make_bags()
    types = {"type_names": ["T", "B"], "types": [0, 1] * 5}
    evidence = {"keep_heat_maps": True, "instance_details_id": upload_details(api, [types] * 24)}
    job = cross_validated(api, api.upload(bags, labels), evidence=evidence)
    sums = np.array([sum(api.GetHeatMap(job_id=job.id, bag_id=f"bag{i}").contributions) for i in range(24)])
    (contrast,) = job.report.type_contrasts
    assert (contrast.first, contrast.second, contrast.first_bags) == ("1", "0", 12)
    assert sum(one.difference for one in contrast.types) == pytest.approx(sums[1::2].mean() - sums[::2].mean(), 1e-4)


def test_a_marker_is_found_among_many_and_an_embedding_gets_no_findings(api):
    bags, labels = make_bags(40, features=120)
    for names, expected in (("gene{}x", {"gene0x", "gene1x", "gene2x"}), ("f{}", set())):
        about = {"feature_names": [names.format(i) for i in range(120)]}
        findings = cross_validated(api, api.upload(bags, labels, about), SUMMARY).report.feature_findings
        assert {one.name for one in findings.features[:3]} == expected and len(findings.features) <= 32


def test_results_and_models_record_what_they_came_from(api):
    bags, labels = make_bags()
    dataset = api.upload(bags, labels, {"encoder": "uni", "bag_by": "case"}, group=[f"p{i // 2}" for i in range(24)])
    settings = QUICK | {"seed": 7}
    said = {"origin": {"outcome_columns": ["TP53"], "group_column": "site"}, "warnings": ["a file was skipped"]}
    evaluation = cross_validated(api, dataset, settings, request_id="once", **said)
    training = finished(api, dataset_id=dataset, train={"model_name": "known", "settings": settings}, **said)
    card = api.GetModel(model={"name": "known"}).card
    for one in (evaluation, evaluation.report, training, card):
        made = one.provenance
        assert (made.origin.outcome_columns, made.origin.group_column, made.grouped) == (["TP53"], "site", True)
        assert (made.encoder, made.bag_by, made.data_digest, made.settings.seed) == ("uni", "case", dataset, 7)
        assert made.release == api.ServerMetadata().version
    assert evaluation.report.provenance.folds == "3 stratified folds drawn from seed 7"
    later = api.GetJob(id=evaluation.id)
    assert later.warnings[0] == later.report.warnings[0] == training.warnings[0] == "a file was skipped"
    assert cross_validated(api, dataset, settings, request_id="once", origin=said["origin"]).id == evaluation.id
    wordy = cross_validated(api, dataset, warnings=["a" + "é" * 2000] * 101)
    assert list(wordy.warnings) == ["a" + "é" * 999] * 100


def test_pages_of_predictions_are_those_of_the_stream(api):
    job = cross_validated(api, api.upload(*make_bags()), plan={"folds": 3, "repeats": 2})
    for size in (5, 8, 48, 0):
        pages = [api.ListPredictions(job_id=job.id, page_size=size)]
        while token := pages[-1].next_page_token:
            pages.append(api.ListPredictions(job_id=job.id, page_size=size, page_token=token))
        assert [one for page in pages for one in page.predictions] == held_out(api, job) and pages[-1].predictions
    refused(lambda: api.ListPredictions(job_id=job.id, page_token="x"), "INVALID_ARGUMENT", "token")
