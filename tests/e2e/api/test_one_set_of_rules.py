"""Each case goes through the command line, Python and a bare gRPC stub, and has one result."""

import hashlib
import json
import subprocess
from dataclasses import dataclass, field

import grpc
import numpy as np
import pytest
from cli_support import command, write_rows
from harness import SUCCEEDED
from python_support import milserve

pytestmark = pytest.mark.filterwarnings("ignore::milserve.MilserveWarning")

N = 48
RANDOM = np.random.default_rng(0)
NOISE = list(RANDOM.standard_normal((N, 8, 12), np.float32))
COINS = [i % 2 for i in range(N)]
# Three slides of each patient resemble each other, and the labels are noise.
SLIDES = [0.2 * bag + NOISE[i // 3 * 3 + 1][0] for i, bag in enumerate(NOISE)]
OF_PATIENTS = [i // 3 % 2 for i in range(N)]
DAYS = (10 + 7 * RANDOM.permutation(N)).tolist()
DIED = [int(i % 3 > 0) for i in range(N)]
ALIVE = [1 - one for one in DIED]
SETTINGS = {"algorithm": "summary", "trees": 0, "landmarks": 0, "inner_folds": 2}


@dataclass
class Case:
    # The words of the stop, or else what the evaluation says.
    expected: str | dict
    outcome: dict = field(default_factory=lambda: {"label": COINS})
    task: str | None = None
    censored: bool = False
    ids: str = "S{0}"
    bags: list = field(default_factory=lambda: NOISE)
    # Further features: by name, a function of the bag's position that gives its rows' values.
    extra: dict = field(default_factory=dict)
    columns: dict = field(default_factory=dict)
    covariates: dict = field(default_factory=dict)
    folds: list | None = None
    # Fields of StudyOptions, and of TrainingSettings.
    study: dict = field(default_factory=dict)
    settings: dict = field(default_factory=dict)

    def __post_init__(self):
        self.ids = [self.ids.format(i, i // 3, i % 3, ("normal", "tumor")[COINS[i]]) for i in range(N)]
        self.names = [*(f"f{k}" for k in range(12)), *self.extra]
        self.bags = [
            np.column_stack([bag, *(np.broadcast_to(make(i), len(bag)) for make in self.extra.values())]).astype("f4")
            for i, bag in enumerate(self.bags)
        ]
        self.task = self.task or ("survival" if len(self.outcome) > 1 else None)


def survival(name, cells, expected, **more):
    return Case(expected, {"days": DAYS, name: cells}, **more)


def coded(values, code):
    return [code if i % 12 == 0 else value for i, value in enumerate(values)]


def scattered(i):
    return np.random.default_rng(i).uniform(0, 100, 8) + 60 * COINS[i]


GDC = {
    "days_to_death": [day if died else "" for day, died in zip(DAYS, DIED, strict=True)],
    "days_to_last_follow_up": ["" if died else day for day, died in zip(DAYS, DIED, strict=True)],
    "vital_status": [("Alive", "Dead")[one] for one in DIED],
}
UNEQUAL = [RANDOM.standard_normal((RANDOM.integers(6, 12) * (1 + 3 * coin), 12), np.float32) for coin in COINS]
PATIENTS = {"outcome": {"label": OF_PATIENTS}, "bags": SLIDES}
EVENTS = {"events": 32}
CASES = {
    **{name: survival(name, ALIVE, "1 is censored") for name in ("CNSR", "alive", "censor", "event_free")},
    "dead as censored": survival("dead", DIED, "1 is an event", censored=True),
    "censorship": survival("censorship", ALIVE, EVENTS, censored=True),
    "cens": survival("cens", DIED, "does not say what 1 means"),
    "cens as censored": survival("cens", DIED, "does not say what 1 means", censored=True),
    "cens stated": survival("cens", DIED, EVENTS, study={"event_value": ["1"]}),
    "R's status": survival("status", [one + 1 for one in DIED], "2 for the event"),
    "R's status stated": survival("status", [one + 1 for one in DIED], EVENTS, study={"event_value": ["2"]}),
    "two times": Case(EVENTS | {"bags": N}, GDC),
    "times of the dead": Case("16 of the 16 censored", {k: v for k, v in GDC.items() if "follow" not in k}),
    "percentages": Case("look like measurements", {"label": [f"{i // 2 + 0.5}%" for i in range(N)]}),
    "decimal commas": Case("look like measurements", {"label": [f"{i // 2},5" for i in range(N)]}),
    "look-alikes": Case("look like one class", {"label": ["high grade", "high_grade", "low"] * 16}),
    "code as a label": Case("-9 for 4 bags", {"label": coded(COINS, -9)}),
    "code as a value": Case("999 for 4 bags", {"v": coded(range(N), 999)}, "regression"),
    "real value": Case({"bags": N}, {"v": coded(range(N), 999)}, "regression", study={"real_values": ["v=999"]}),
    "code as a covariate": Case("999 for 4 bags", covariates={"age": coded(range(40, 88), 999)}),
    "declared code": Case(
        {"bags": N},
        covariates={"age": coded(range(40, 88), 999)},
        study={"missing_codes": ["999"]},
        settings={"missing": "impute"},
    ),
    **{
        form: Case({"groups": 16, "chance": True}, ids=form, **PATIENTS)
        for form in ("TCGA-05-{1:04}-01Z-00-DX{2}", "patient_{1}/slide{2}", "C3L-{1:05}-2{2}", "sub-{1:02}_ses-{2}")
    },
    "no groups": Case({"groups": 0, "chance": False}, ids="P{1}-{2}", study={"no_groups": True}, **PATIENTS),
    "a column of patients": Case({"groups": 16}, columns={"patient_id": [i // 3 for i in range(N)]}, **PATIENTS),
    "known groups win": Case({"groups": 8}, ids="P{1}-{2}", columns={"donor": [i // 6 for i in range(N)]}, **PATIENTS),
    **{form: Case({"groups": 0}, ids=form) for form in ("{3}_{0:03}", "{3}/{0}")},
    "a class of four": Case({"folds": 4}, {"label": [int(i < 4) for i in range(N)]}),
    "folds of -1": Case({"bags": 12}, folds=[-1] * 36 + [0] * 12),
    "a split": Case({"bags": 12}, folds=["train"] * 30 + ["val"] * 6 + ["test"] * 12),
    "positions": Case({"chance": True}, extra={"x": scattered, "y": scattered}),
    "positions kept": Case({"chance": False}, extra={"x": scattered, "y": scattered}, settings={"keep_features": "xy"}),
    "a cytometer's time": Case({"chance": True}, extra={"Time": scattered}),
    "a numeric type": Case({"chance": True}, extra={"cell_type": lambda i: scattered(i) // 20}),
    "a counter by name": Case("ImageNumber", extra={"ImageNumber": scattered}),
    "a counter": Case("counts up", extra={"n": lambda i: 8 * i + np.arange(8)}),
    "a fact of the bag": Case("never within one", extra={"ph": lambda i: i % 5}),
    "sizes": Case("size of the bags gives the outcome away", bags=UNEQUAL),
    "sizes confirmed": Case({"bags": N}, bags=UNEQUAL, settings={"size_is_evidence": True}),
    "sizes sampled": Case({"chance": True}, bags=UNEQUAL, settings={"sample_instances": 6}),
    "near copies": Case({"groups": 24}, bags=NOISE[:24] + [bag[1:].astype("f2") for bag in NOISE[:24]]),
}


def by_command_line(case, server, folder):
    facts = case.outcome | case.columns | case.covariates
    rows = [["bag_id", *facts, *case.names]]
    for i, bag in enumerate(case.bags):
        rows += [[case.ids[i], *(cells[i] for cells in facts.values()), *row] for row in bag.tolist()]
    words = ["evaluate", write_rows(folder / "bags.csv", rows), "--json", "--server", server.address]
    *first, last = case.outcome
    if case.task == "survival":
        words += ["--time-column", ",".join(first), "--censored-column" if case.censored else "--event-column", last]
    else:
        words += ["--label-column", last, *(["--task", case.task] if case.task else [])]
    words += [f"--covariates={name}" for name in case.covariates]
    for name, value in case.study.items():
        words.append(f"--{name.replace('_', '-')}" + ("" if value is True else f"={','.join(value)}"))
    for name, value in (SETTINGS | case.settings).items():
        words += [f"--set={name}={str(one).lower()}" for one in (value if name == "keep_features" else [value])]
    if case.folds:
        words += [
            "--folds",
            write_rows(folder / "f.csv", [["bag_id", "fold"], *zip(case.ids, case.folds, strict=True)]),
        ]
    done = subprocess.run(command(*words), capture_output=True, text=True, check=False)
    return json.loads(done.stdout)["id"] if done.returncode == 0 else ValueError(done.stderr)


def by_python(case, client):
    *first, last = case.outcome
    labels = {last: case.outcome[last]}
    if case.task == "survival":
        status = {"censored" if case.censored else "events": labels, "event_value": case.study.get("event_value")}
        labels = milserve.Survival({name: case.outcome[name] for name in first}, **status)
    bags = dict(zip(case.ids, case.bags, strict=True))
    options = {name: value for name, value in case.study.items() if name in ("missing_codes", "real_values")}
    settings = {name: list(value) if name == "keep_features" else value for name, value in case.settings.items()}
    try:
        return client.evaluate(
            milserve.Bags(bags, labels, feature_names=case.names, columns=case.columns or None),
            task=case.task,
            covariates=case.covariates or None,
            groups=False if "no_groups" in case.study else None,
            folds=case.folds,
            **(options | SETTINGS | settings),
        ).job_id
    except milserve.MilserveError as error:
        return error


def by_stub(case, api):
    """Labels go in the manifest, as they always could. Only what needs reading goes through CheckJob."""

    def columns(table):
        return [{"name": name, "values": list(map(str, cells))} for name, cells in table.items()]

    entries = [
        {"id": bag_id, "rows": len(bag), "sha256": hashlib.sha256(bag.tobytes()).digest()}
        | {"covariates": [str(cells[i]) for cells in case.covariates.values()]}
        | ({} if case.task else {"label": str(case.outcome["label"][i])})
        for i, (bag_id, bag) in enumerate(zip(case.ids, case.bags, strict=True))
    ]
    manifest = {"features": len(case.names), "feature_names": case.names, "bags": entries}
    manifest["covariates"] = [{"name": name} for name in case.covariates]
    settings = {"algorithm": "ALGORITHM_SUMMARY", "summary": {"trees": 0, "landmarks": 0}, "inner_folds": 2}
    spelling = {"keep_features": list, "missing": lambda word: f"MISSING_{word.upper()}"}
    settings |= {name: spelling.get(name, lambda one: one)(value) for name, value in case.settings.items()}
    plan = {"assignments": [{"folds": list(map(str, case.folds))}]} if case.folds else {}
    request = {"cross_validate": {"settings": settings, "plan": plan}, "study": case.study}
    try:
        if case.task or case.columns or "missing_codes" in case.study:
            table = {"outcome": columns(case.outcome), "censored": case.censored, "columns": columns(case.columns)}
            manifest["outcome"] = {"task": f"TASK_{(case.task or 'classes').upper()}"}
            manifest = api.CheckJob(job=request, manifest=manifest, table=table).study.manifest
        asking = api.UploadDataset([{"manifest": manifest}])
        chunks = [{"chunk": case.bags[i].tobytes()} for i in next(asking).missing_bags]
        asking.cancel()
        dataset = list(api.UploadDataset([{"manifest": manifest}, *chunks]))[1].dataset
        job = api.wait(api.CreateJob(dataset_id=dataset.id, **request))
    except grpc.RpcError as error:
        return ValueError(error.details())
    return job.id if job.state == SUCCEEDED else ValueError(job.error)


@pytest.mark.parametrize("name", CASES)
def test_every_client_gets_one_result(module_server, module_client, tmp_path, name):
    case, api = CASES[name], module_server.api
    ends = [by_command_line(case, module_server, tmp_path), by_python(case, module_client), by_stub(case, api)]
    if isinstance(case.expected, str):
        assert [isinstance(end, Exception) and case.expected in str(end) for end in ends] == [True] * 3, ends
        return
    assert not any(isinstance(end, Exception) for end in ends), ends
    first, *others = (api.GetJob(id=end).report for end in ends)
    assert all(other.figures == first.figures for other in others)
    found = {"bags": first.bags, "groups": first.groups, "events": first.events, "folds": len(first.folds)}
    found["chance"] = first.figures.auc.value < 0.8
    assert {key: found[key] for key in case.expected} == case.expected


def test_a_status_is_judged_by_its_name_after_scikit_learn_too(module_server):
    for status in ({"events": {"CNSR": ALIVE}}, {"censored": {"dead": DIED}}):
        bags = milserve.Bags(NOISE, milserve.Survival(DAYS, **status))
        with pytest.raises(milserve.InvalidArgumentError, match="its name says"):
            milserve.MILSurvival(module_server.address).fit(NOISE[:40], bags.y[:40])


def test_a_manifest_that_contradicts_itself_stops(module_server):
    entries = [{"id": f"S{i}", "rows": 8, "values": [DAYS[i], ALIVE[i]]} for i in range(N)]
    outcome = {"task": "TASK_SURVIVAL", "names": ["days"], "event_meaning": "alive = 1"}
    with pytest.raises(grpc.RpcError, match="1 is censored"):
        module_server.api.CheckJob(
            job={"cross_validate": {}}, manifest={"features": 12, "bags": entries, "outcome": outcome}
        )


def test_a_model_of_patients_scores_no_single_slide(module_server, module_client):
    module_client.train("joined", milserve.Bags(NOISE, COINS, bag_by="case_id"), **SETTINGS)
    slide = "TCGA-05-4250-01Z-00-DX1"
    with pytest.raises(milserve.InvalidArgumentError, match="one bag for each 'case_id'"):
        module_client.predict("joined", {slide: NOISE[0]})
    instances = {"features": 12, "data": NOISE[0].tobytes()}
    with pytest.raises(grpc.RpcError, match="one bag for each 'case_id'"):
        module_server.api.Predict(model={"name": "joined"}, bags=[{"id": slide, "instances": instances}])
    assert len(module_client.predict("joined", milserve.Bags({slide: NOISE[0]}, bag_by="case_id")).labels) == 1
