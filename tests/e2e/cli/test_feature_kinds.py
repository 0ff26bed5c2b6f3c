"""Features that were made otherwise than a model's are refused, whoever sends them."""

import json

import h5py
import numpy as np
import pytest
from cli_support import CHEAP, answer, read_rows, refusal, run, write_rows
from harness import BIN, Server, instances, make_bags, refused
from http_support import HTTP, predict_body, request
from python_support import milserve

BAGS, LABELS = make_bags(count=24, rows=12)
PROGRAM = {"program": BIN / "milserve"}
DONORS = ["--bag-column", "donor"]
TEXT = h5py.string_dtype()


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("store"), *HTTP) as running:
        yield running


@pytest.fixture(autouse=True)
def on_served(served, monkeypatch, tmp_path):
    monkeypatch.setenv("MILSERVE_SERVER", served.address)
    monkeypatch.chdir(tmp_path)
    write_rows(tmp_path / "labels.csv", [("slide_id", "label"), *((f"S{i}", one) for i, one in enumerate(LABELS))])


def save_slides(folder, tiles=lambda _: {}, **of_file):
    folder.mkdir()
    for i, bag in enumerate(BAGS):
        with h5py.File(folder / f"S{i}.h5", "w") as file:
            file["features"], file["coords"] = bag, np.arange(24).reshape(12, 2)
            file["coords"].attrs.update(tiles(i))
            file.attrs.update(of_file)
    return folder


def trident(power, pixels=256, scanner=40):
    return {"target_magnification": power, "patch_size": pixels, "patch_size_level0": pixels * scanner // power}


def test_tiles_of_another_magnification_or_size_are_refused_by_every_client(served, tmp_path):
    # Scanners of 20x and 40x give the same tiles.
    same = save_slides(tmp_path / "20x", lambda i: trident(20, scanner=20 + i % 2 * 20))
    low = save_slides(tmp_path / "10x", lambda _: trident(10))
    run("train", "m", same, "--labels", "labels.csv", *CHEAP)
    assert answer("models", "show", "m")["extraction"]["magnification"] == 20
    assert len(answer("predict", "m", save_slides(tmp_path / "silent"))["predictions"]) == 24

    words = ["target_magnification", "10x", "20x"]
    for command in (["predict", "m"], ["localize", "m"], ["evaluate", "--model", "m", "--labels", "labels.csv"]):
        refusal(*command, low, says=words)
    refusal("predict", "m", save_slides(tmp_path / "wide", lambda _: trident(20, 512)), says=["512", "256 pixels"])
    refusal("train", "m", low, "--labels", "labels.csv", *CHEAP, says=[*words, "replace"])
    mixed = save_slides(tmp_path / "mixed", lambda i: trident(10 + i % 2 * 10))
    refusal("inspect", mixed, says=[*words, "S0.h5", "S1.h5"])
    some = answer("predict", "m", mixed, "--keep-going", status=3)["predictions"]
    assert all(("error" in one) == (int(one["bag_id"][1:]) % 2 == 0) for one in some)

    with milserve.Client(served.address) as client:
        assert client.get_model("m").extraction == {"magnification": 20, "tile_pixels": 256}
        for bags in (
            milserve.read(low, unlabelled=True, **PROGRAM),
            milserve.Bags(BAGS, extraction={"magnification": 10}),
        ):
            with pytest.raises(milserve.InvalidArgumentError, match="10x"):
                client.predict("m", bags)
    stated = {"extraction": {"magnification": 10}}
    bag = {"instances": instances(BAGS[0]), **stated}
    refused(lambda: served.api.Predict(model={"name": "m"}, bags=[bag]), "INVALID_ARGUMENT", *words)
    header = {"model": {"name": "m"}, "rows": 12, **stated}
    refused(lambda: served.api.PredictStream(header=header, chunk=instances(BAGS[0])), "INVALID_ARGUMENT", *words)
    tensor = {"name": "instances", "datatype": "FP32", "shape": [12, 6], "data": BAGS[0].tolist()}
    for power, status in ((20, 200), (10, 400)):
        body = {"inputs": [tensor], "parameters": {"magnification": power}}
        assert request(served, "/v2/models/m/infer", body).status == status


def test_the_tiles_of_stamp_and_slideflow_are_checked_too(tmp_path):
    old = save_slides(tmp_path / "old", extractor="virchow2-0a1b2c3d", unit="um", tile_size=256)
    run("train", "stamp", old, "--labels", "labels.csv", *CHEAP)
    run("predict", "stamp", save_slides(tmp_path / "new", extractor="virchow2", tile_size_um=256, tile_size_px=224))
    refusal("predict", "stamp", save_slides(tmp_path / "small", tile_size_um=128), says=["128 microns", "256 microns"])
    (tmp_path / "bags").mkdir()
    np.save("bags/one.npy", BAGS[0])
    (tmp_path / "bags/bags_config.json").write_text('{"tile_px": 224, "tile_um": 302}')
    refusal("predict", "stamp", "bags", says=["302 microns"])


def test_tiles_lie_where_slideflow_and_early_stamp_cut_them(tmp_path):
    run("train", "plain", save_slides(tmp_path / "slides"), "--labels", "labels.csv", *CHEAP)
    corners = np.array([(x, y) for y in range(0, 672, 224) for x in range(0, 896, 224)])
    np.save("flow.npy", BAGS[0])
    np.savez("flow.index.npz", corners + 112)
    for name, coords in (("fresh", corners), ("cached", corners[:, ::-1])):
        with h5py.File(f"{name}.h5", "w") as file:
            file["feats"], file["coords"] = BAGS[0], coords
            file.attrs["extractor"] = "STAMP-extract-001_01-10-2023_ctranspath"
        run("localize", "plain", f"{name}.h5", "--output", "tiles.csv")
        rows = sorted(read_rows(tmp_path / "tiles.csv"), key=lambda row: int(row["index"]))
        assert [[int(row["x"]), int(row["y"])] for row in rows] == corners.tolist()
    run("localize", "plain", "flow.npy", "--geojson", "out", "--tile-size", 224)
    tiles = json.loads((tmp_path / "out/flow.geojson").read_text())["features"]
    assert sorted(tile["geometry"]["coordinates"][0][0] for tile in tiles) == sorted(corners.tolist())


def test_null_in_a_list_of_values_is_refused(served, tmp_path):
    run("train", "json", save_slides(tmp_path / "slides"), "--labels", "labels.csv", *CHEAP)
    body = predict_body(BAGS[1], "json")
    body["bags"][0] |= {"id": "null, [null", "encoder": None}
    assert request(served, "/milserve.v1.Prediction/Predict", body).status == 200
    body["bags"][0]["instances"]["values"][:6] = [None] * 6
    found = request(served, "/milserve.v1.Prediction/Predict", body)
    assert found.status == 400 and '"NaN"' in found.json["message"]


def expression(seed, donors=24):
    """Counts of 30 genes. In every second donor, a quarter of the cells express five genes more."""
    rate = np.tile(np.random.default_rng(0).gamma(2, 1.5, 30), (donors, 40, 1))
    rate[1::2, :10, :5] *= 8
    return np.random.default_rng(seed).poisson(rate).reshape(-1, 30)


def normalized(counts, total=1e4):
    return np.log1p(counts / counts.sum(1, keepdims=True) * total)


def save_cells(path, x, writer="anndata", **arrays):
    """`arrays` are by their path, with two underscores for the slash."""

    def strings(group, name, texts):
        if writer == "nullable":
            group = group.create_group(name)
            group["mask"], name = np.zeros(len(texts), bool), "values"
        group[name] = np.array(texts, "S" if writer == "seuratdisk" else TEXT)

    donor = np.arange(len(x)) // 40
    columns = {"donor": ([f"D{i:02}" for i in range(donor[-1] + 1)], donor), "status": (["control", "case"], donor % 2)}
    with h5py.File(path, "w") as file:
        file["X"] = x.astype("f4")
        for frame, count in (("obs", len(x)), ("var", x.shape[1])):
            file.create_group(frame).attrs["_index"] = "_index"
            strings(file[frame], "_index", [f"{frame}{i}" for i in range(count)])
        for name, (levels, codes) in columns.items():
            if writer == "seuratdisk":
                file[f"obs/{name}"] = codes
                strings(file.require_group("obs/__categories"), name, levels)
            else:
                file[f"obs/{name}/codes"] = codes
                file[f"obs/{name}"].attrs["encoding-type"] = "categorical"
                strings(file[f"obs/{name}"], "categories", levels)
        for name, array in arrays.items():
            file[name.replace("__", "/")] = array
    return path


def cases_found(*arguments):
    return [one["label"] for one in answer("predict", *arguments, *DONORS)["predictions"]] == ["control", "case"] * 12


@pytest.mark.parametrize("writer", ["seuratdisk", "nullable"])
def test_categories_are_read_by_name_from_every_writer(writer):
    x = normalized(expression(1))
    found, plain = (
        answer("inspect", save_cells("cells.h5ad", x, one), *DONORS, "--label-column", "status")
        for one in (writer, "anndata")
    )
    assert found == plain and found["classes"] == {"case": 12, "control": 12}


def test_cells_that_were_normalized_otherwise_are_refused():
    train = save_cells("train.h5ad", normalized(expression(1)))
    run("train", "genes", train, *DONORS, "--label-column", "status")
    counts = expression(2)
    same = normalized(counts)
    assert cases_found("genes", save_cells("same.h5ad", same))
    for other in (counts, normalized(counts, np.median(counts.sum(1))), (same - same.mean(0)) / same.std(0)):
        refusal("predict", "genes", save_cells("other.h5ad", other), *DONORS, says=["normalization"])


def test_a_pca_must_be_that_of_training(served):
    def axes_of(x):
        return np.linalg.svd(x - x.mean(0), full_matrices=False)[2][:8].T

    old, new = normalized(expression(1)), normalized(expression(2))

    def save(name, x, axes, loadings=True):
        stored = {"varm__PCs": axes} if loadings else {}
        return save_cells(f"{name}.h5ad", x, obsm__X_pca=(x - old.mean(0)) @ axes, **stored)

    learning = [*DONORS, "--label-column", "status", "--variable", "obsm/X_pca"]
    run("train", "pca", save("train", old, axes_of(old)), *learning)
    assert cases_found("pca", save("projected", new, axes_of(old)))
    refitted = save("refitted", new, axes_of(new))
    for flags in ([], ["--projected"]):
        refusal("predict", "pca", refitted, *DONORS, *flags, says=["another basis", "varm/PCs"])
    bare = save("bare", new, axes_of(old), loadings=False)
    refusal("predict", "pca", bare, *DONORS, says=["--projected"])
    assert cases_found("pca", bare, "--projected")

    # A model without a basis knows only the file that it was trained on.
    run("train", "bare", bare, *learning)
    assert cases_found("bare", bare)
    refusal("predict", "bare", "train.h5ad", *DONORS, says=["--projected"])
    cells = ((new - old.mean(0)) @ axes_of(old)).astype("f4")[40:80]
    refused(lambda: served.api.classify("pca", cells), "INVALID_ARGUMENT", "projected")
    with milserve.Client(served.address) as client:
        with pytest.raises(milserve.InvalidArgumentError, match="projected"):
            client.predict("pca", [cells])
        assert list(client.predict("pca", milserve.Bags([cells], extraction={"projected": True})).labels) == ["case"]
        read = milserve.read("projected.h5ad", unlabelled=True, bag_column="donor", variable="obsm/X_pca", **PROGRAM)
        assert list(client.predict("pca", read).labels) == ["control", "case"] * 12


def test_one_file_of_a_folder_is_one_bag_unless_a_column_could_name_several(tmp_path):
    (tmp_path / "cells").mkdir()
    for i, bag in enumerate(BAGS):
        write_rows(tmp_path / f"cells/S{i}.csv", [["Ki67"], *bag[:, :1]])
    run("train", "marker", "cells", "--labels", "labels.csv", *CHEAP)
    whole = {one["bag_id"]: one for one in answer("predict", "marker", "cells")["predictions"]}
    assert answer("predict", "marker", "cells/S1.csv", "cells/S2.csv")["predictions"] == [whole["S1"], whole["S2"]]
    refusal("inspect", "cells/S1.csv", says=["one column", "folder"])
    several = write_rows(tmp_path / "several.csv", [["sample", "Ki67"], [1, 0.5], [2, 0.1]])
    refusal("predict", "marker", several, says=["--bag-column"])
