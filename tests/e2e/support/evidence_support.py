"""Studies of each task, and their evaluations, through the bare API."""

import numpy as np
from harness import QUICK, SUCCEEDED

# Two settings that learn in milliseconds, for any task.
SUMMARY = {"algorithm": "ALGORITHM_SUMMARY", "summary": {"landmarks": 0}}
WITNESS = {"algorithm": "ALGORITHM_WITNESS"}
MAIN_FIGURES = {"classes": "auc", "multilabel": "macro_auc", "regression": "spearman", "survival": "c_index"}


def make_amounts(count=60, seed=0, shift=6.0, rows=8, features=6):
    """Bags whose first row stands out in features 0 and 1 by a hidden amount from 0 to 1."""
    random = np.random.default_rng(seed)
    bags = random.standard_normal((count, rows, features), np.float32)
    amounts = random.random(count)
    bags[:, 0, :2] += shift * amounts[:, None]
    return list(bags), amounts


def upload_task(api, task, bags, amounts, about=None, **columns):
    """The outcome follows the amounts."""
    if task == "classes":
        return api.upload(bags, np.where(amounts > 0.5, "tumour", "normal"), about, **columns)
    names, values = {
        "multilabel": (["KRAS", "BRAF"], [[amount > 0.5, amount > 0.7] for amount in amounts]),
        "regression": (["purity"], [[amount] for amount in amounts]),
        "survival": (["months"], [[50 * (1.1 - amount), i % 5 > 0] for i, amount in enumerate(amounts)]),
    }[task]
    outcome = {"outcome": {"task": f"TASK_{task.upper()}", "names": names}}
    return api.upload(bags, [""] * len(bags), outcome | (about or {}), values=np.array(values, float), **columns)


def finished(api, **request):
    job = api.wait(api.CreateJob(**request))
    assert job.state == SUCCEEDED, job
    return job


def cross_validated(api, dataset, settings=QUICK, plan=None, **request):
    work = {"settings": settings, "plan": plan or {"folds": 3}}
    return finished(api, dataset_id=dataset, cross_validate=work, **request)


def held_out(api, job):
    return [one for part in api.ReadPredictions(job_id=job.id) for one in part.predictions]


def column(name, values):
    return {"name": name, "values": [str(value) for value in values]}
