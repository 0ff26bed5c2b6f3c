"""Studies in the layouts that public projects write, and the command line with no server to start."""

import os
import pickle
import struct
import subprocess

import anndata
import h5py
import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from cli_support import answer, command, read_rows, refusal, run, save_h5, write, write_rows
from file_writers import save_pt, save_workbook, save_zip, tensor_pickle

FIT = ["--algorithm", "jc2mil", "--recipe", "paper", "--set", "gamma=0.1"]
SLIDES = [f"S{i:02}" for i in range(16)]
PATIENTS = [f"P{i // 2}" for i in range(16)]
CLASSES = [i // 2 % 2 for i in range(16)]
# Whole numbers, which every type holds and lzf can shrink.
BAGS = np.random.default_rng(0).integers(0, 3, (16, 30, 5)).astype("float32")
BAGS[:, 0, :2] += 9 * np.array(CLASSES)[:, None]


@pytest.fixture(autouse=True)
def _in_a_study(monkeypatch, module_server, tmp_path):
    monkeypatch.setenv("MILSERVE_SERVER", module_server.address)
    monkeypatch.chdir(tmp_path)
    save_bags(tmp_path / "features")
    table(tmp_path / "labels.csv", case_id=PATIENTS, slide_id=SLIDES, label=CLASSES)


STUDY = ["features", "--labels", "labels.csv"]


def save_bags(folder, save=np.save, names=SLIDES):
    for name, bag in zip(names, BAGS, strict=True):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        save(folder / name, bag)
    return folder


def table(path, /, **columns):
    rows = max(map(len, columns.values()))
    padded = [[*cells, *[""] * (rows - len(cells))] for cells in columns.values()]
    return write_rows(path, [list(columns), *zip(*padded, strict=True)])


def split(fold, words=("test", "val", "train", "train")):
    return [words[(i // 4 - fold) % 4] for i in range(16)]


def lists(fold, cells=SLIDES, suffix=""):
    return {
        part + suffix: [cell for cell, its in zip(cells, split(fold), strict=True) if its == part]
        for part in ("train", "val", "test")
    }


def held_out(folder, *arguments):
    """The bags that an evaluation tests, and its warnings."""
    done = run("evaluate", *arguments, *FIT, "--output", folder / "out.csv")
    return sorted(row["bag_id"] for row in read_rows(folder / "out.csv")), done.stderr


@pytest.mark.parametrize(
    "words", [("test", "val", "train", "train"), ("Holdout", "VALID", "Training cohort", "train_set")]
)
def test_only_cells_of_test_are_tested(tmp_path, words):
    folds = {"fold_0": split(0, words), "fold_1": split(1, words)}
    both = table(tmp_path / "all.csv", case_id=PATIENTS, slide_id=SLIDES, subtype=CLASSES, age=range(16), **folds)
    bags, said = held_out(tmp_path, "features", "--labels", both, "--label-column", "subtype", "--folds", both)
    assert bags == SLIDES[:8]
    assert "marked val (8) are trained on" in said
    assert 'not read as splits: "age"\n' in said


def test_unclear_splits_are_refused(tmp_path):
    for columns, says in [
        ({"split": split(0, ("test", "external", "train", "train"))}, '"external"'),
        ({"split": split(0, ("val", "val", "train", "train"))}, "no bag as test"),
        ({"split": split(0), "fold": CLASSES}, 'column "fold"'),
        ({"split": split(0, ("test_1", "train_1", "train_1", "train_1"))}, "looks like one split"),
        ({"cohort": split(0, ("external", "internal", "internal", "internal"))}, "looks like one split"),
        ({"test_fold0": split(0, (True, False, False, False))}, "looks like one split"),
        ({"label": CLASSES, "sex": CLASSES, "round": CLASSES}, "which of the columns"),
    ]:
        refusal("evaluate", *STUDY, "--folds", table(tmp_path / "f.csv", bag_name=SLIDES, **columns), says=[says])
    twice = table(tmp_path / "f.csv", train=SLIDES, test=SLIDES[:1])
    refusal("evaluate", *STUDY, "--folds", twice, says=['"S00" is listed twice'])


def test_only_columns_of_folds_are_repeats(tmp_path):
    both = table(
        tmp_path / "all.csv", slide_id=SLIDES, label=CLASSES, sex=["f", "m"] * 8, fold=split(0, (0, 1, -1, -1))
    )
    bags, said = held_out(tmp_path, "features", "--labels", both, "--folds", both)
    assert (bags, 'not read as splits: "sex"' in said) == (SLIDES[:8], True)
    flags = table(tmp_path / "f.csv", slide_id=SLIDES, in_test=split(0, (1, 0, 0, 0)))
    assert held_out(tmp_path, *STUDY, "--folds", flags)[0] == SLIDES[:4]


def test_drawn_folds_do_not_depend_on_the_order_of_the_bags(tmp_path):
    files = [f"features/{slide}.npy" for slide in SLIDES]
    folds = []
    for order in (files, files[::-1]):
        held_out(tmp_path, *order, "--labels", "labels.csv", "--cv", 2)
        folds.append({row["bag_id"]: row["fold"] for row in read_rows(tmp_path / "out.csv")})
    assert folds[0] == folds[1]


@pytest.mark.parametrize(
    "name", ["case_submitter_id", "cases.submitter_id", "bcr_patient_uuid", "Patient ID (anon)", "patient_id.1", "pat"]
)
def test_a_patient_groups_under_any_usual_name(tmp_path, name):
    labels = table(tmp_path / "l.csv", slide_id=SLIDES, label=CLASSES, **{name: PATIENTS})
    assert answer("inspect", "features", "--labels", labels)["groups"] == 8


@pytest.mark.parametrize("form", ["TCGA-05-{:04}-01Z-00-DX{}", "patient_{:03}_node_{}"])
def test_the_patient_in_an_id_groups(tmp_path, form):
    ids = [form.format(i // 2, i % 2) for i in range(16)]
    data = [save_bags(tmp_path / "f", names=ids), "--labels", table(tmp_path / "l.csv", slide_id=ids, label=CLASSES)]
    assert answer("inspect", *data)["groups"] == 8
    assert "patient" not in run("inspect", *data, "--no-groups").stdout.replace(str(tmp_path), "")


def test_another_id_that_repeats_is_asked_about(tmp_path):
    records = table(tmp_path / "l.csv", slide_id=SLIDES, label=CLASSES, site_id=CLASSES, record_id=PATIENTS)
    refusal("train", "m", "features", "--labels", records, says=["--group-by record_id", "--no-groups"])
    for flags in (["--group-by", "record_id"], ["--no-groups"]):
        assert answer("inspect", "features", "--labels", records, *flags)["warnings"] == []
    slides = table(tmp_path / "s.csv", slide_id=SLIDES, accession=PATIENTS)
    clinical = table(tmp_path / "c.csv", accession=PATIENTS[::2], label=CLASSES[::2])
    refusal("train", "m", "features", "--labels", slides, "--labels", clinical, says=["--group-by accession"])


def test_a_test_without_the_groups_of_training_says_so(tmp_path):
    run("train", "grouped", *STUDY, *FIT)

    def test_on(names):
        others = save_bags(tmp_path / names[0], lambda stem, bag: np.save(stem, bag + 0.5), names)
        labels = table(tmp_path / "l.csv", slide_id=names, label=CLASSES)
        return ["evaluate", others, "--labels", labels, "--model", "grouped"]

    assert "16 of the 16 bags are not new" in run(*test_on(SLIDES), status=1).stderr
    test = test_on([f"T{i}" for i in range(16)])
    assert "these have none" in run(*test).stderr
    assert "these have none" not in run(*test, "--other-cohort").stderr


@pytest.mark.parametrize("word", ["'--", "Unknown", "[Not Evaluated]", "not reported", "#DIV/0!"])
def test_words_for_unknown_are_no_class(tmp_path, word):
    labels = table(tmp_path / "l.csv", slide_id=SLIDES, label=[word, word, *CLASSES[2:]])
    assert answer("inspect", "features", "--labels", labels, "--drop-incomplete")["classes"] == {"0": 6, "1": 8}


def test_columns_that_would_be_misread_are_refused(tmp_path):
    columns = {
        "purity": [f"{5 * i + 5}%" for i in range(16)],
        "age": [">89", *[60, 70, 80] * 5],
        "months": range(1, 17),
    }
    labels = table(tmp_path / "l.csv", slide_id=SLIDES, survived=CLASSES, **columns)
    for flags, says in [
        (["--label-column", "purity"], "look like measurements"),
        (["--label-column", "survived", "--covariates", "age"], '">89" is not a plain number'),
        (["--time-column", "months", "--event-column", "survived"], "--censored-column"),
    ]:
        refusal("train", "m", "features", "--labels", labels, *flags, says=[says])
    lower = table(tmp_path / "l.csv", slide_id=[slide.lower() for slide in SLIDES], label=CLASSES)
    refusal("train", "m", "features", "--labels", lower, says=['It has "s00", and the data has "S00"'])


def test_files_without_the_encoder_of_the_others_are_named(tmp_path):
    with h5py.File("named.h5", "w") as file:
        file.create_dataset("features", data=BAGS[0]).attrs["encoder"] = "uni"
    assert 'from "uni", as the others are: "S00.npy"' in run("inspect", "named.h5", "features").stderr


def test_splits_of_clam_and_transmil(tmp_path):
    (folder := tmp_path / "splits").mkdir()
    for k in range(2):
        table(folder / f"splits_{k}.csv", **{"": range(8)}, **lists(k))
    flags = {part: [its == part for its in split(0)] for part in ("train", "val", "test")}
    table(folder / "splits_0_bool.csv", **{"": SLIDES}, **flags)
    for folds, count in [("splits/splits_0.csv", 4), ("splits/splits_0_bool.csv", 4), ("splits", 8)]:
        assert held_out(tmp_path, *STUDY, "--folds", folds)[0] == SLIDES[:count]
    both = table(tmp_path / "fold0.csv", **{"": range(8)}, **lists(0), **lists(0, CLASSES, "_label"))
    assert held_out(tmp_path, "features", "--labels", both, "--folds", both)[0] == SLIDES[:4]


def test_no_file_below_a_folder_goes_unmentioned(tmp_path):
    names = SLIDES[:8] + [f"b/{i % 2}/{slide}" for i, slide in enumerate(SLIDES[8:])]
    folder = save_bags(tmp_path / "nested", names=names)
    write(folder / "b", "", "S99.h5.part")
    (folder / ".old").mkdir()
    (folder / "b" / "loop").symlink_to(folder)
    found = answer("inspect", folder, "--labels", "labels.csv")
    assert (found["bags"], found["groups"]) == (16, 8)
    assert 'passed over 3 other files in the folder: ".old/", "b/S99.h5.part", "b/loop/"' in found["warnings"]
    run("train", "nested", folder, "--labels", "labels.csv", *FIT)
    assert [one["bag_id"] for one in answer("predict", "nested", folder)["predictions"]] == sorted(names)
    np.save(folder / "b" / "S15", BAGS[0])
    refusal("inspect", folder, "--labels", "labels.csv", says=['"S15" could be "b/1/S15" or "b/S15"'])
    elsewhere = table(tmp_path / "l.csv", slide_id=[*names[:15], "c/S15"], label=CLASSES)
    refusal("train", "m", folder, "--labels", elsewhere, says=['no file or rows: "c/S15"'])


@pytest.mark.parametrize("form", ["study/{}", "a/b/{}.csv", "{}.fcs", "C:\\study\\{}.pt"])
def test_ids_with_paths(tmp_path, form):
    labels = table(tmp_path / "l.csv", patient=PATIENTS, slide=[form.format(one) for one in SLIDES], kind=CLASSES)
    found = answer("inspect", "features", "--labels", labels)
    assert (found["classes"], found["groups"], found["warnings"]) == ({"0": 8, "1": 8}, 8, [])


def test_an_empty_file_and_a_blank_id_are_incomplete(tmp_path):
    write(tmp_path / "features", b"", "S03.npy")
    table(tmp_path / "labels.csv", slide_id=["", *SLIDES], label=[1, *CLASSES])
    refusal("train", "m", *STUDY, says=['a file that is empty: "S03.npy"', 'a blank id: "line 2"', "--drop-incomplete"])
    assert answer("inspect", *STUDY, "--drop-incomplete")["bags"] == 15


def test_zipped_tables_and_workbooks(tmp_path):
    text = (tmp_path / "labels.csv").read_text()
    rows = ['<c t="s"><v>0</v></c><c r="C1" t="s"><v>1</v></c>']
    rows += [
        f'<c t="inlineStr"><is><t>{slide}</t></is></c><c r="C{i + 2}"><v>{CLASSES[i]}</v></c>'
        for i, slide in enumerate(SLIDES)
    ]
    for labels in (save_zip(tmp_path / "l.csv.zip", {"l.csv": text}), save_workbook(tmp_path / "l.xlsx", rows)):
        assert answer("inspect", "features", "--labels", labels)["classes"] == {"0": 8, "1": 8}
    huge = bytearray((tmp_path / "l.csv.zip").read_bytes())
    struct.pack_into("<I", huge, huge.rindex(b"PK\1\2") + 24, 2**31)
    for labels, says in [
        (write(tmp_path, huge, "huge.zip"), "past the limit"),
        (save_zip(tmp_path / "two.zip", {"a.csv": text, "b.csv": text}), '"a.csv", "b.csv"'),
        (save_workbook(tmp_path / "two.xlsx", rows, sheets=2), '"sheet0", "sheet1"'),
        (save_workbook(tmp_path / "f.xlsx", [*rows, '<c r="A18"><f>1+1</f></c>']), "cell A18"),
        (write(tmp_path, b"PAR1", "l.parquet"), "pandas.read_parquet"),
    ]:
        refusal("inspect", "features", "--labels", labels, says=[says])


def save_lzf(stem, bag):
    with h5py.File(f"{stem}.h5", "w") as file:
        assert file.create_dataset("features", data=bag, compression="lzf").id.get_storage_size() < bag.nbytes


WRITERS = {
    "lzf": save_lzf,
    "csv": lambda stem, bag: write_rows(stem.with_suffix(".csv"), [range(5), *bag]),
    "headerless": lambda stem, bag: write_rows(stem.with_suffix(".csv"), bag),
    "pt": save_pt,
    "half": lambda stem, bag: save_pt(stem, bag.astype("float16"), "Half"),
    "bfloat": lambda stem, bag: save_pt(stem, (bag.view("uint32") >> 16).astype("uint16"), "BFloat16"),
    "transposed": lambda stem, bag: save_pt(stem, bag.T.astype("float64"), "Double", strides=(1, 30)),
    "view": lambda stem, bag: save_pt(stem, np.concatenate([bag + 1, bag, bag + 2]), offset=150),
}


@pytest.mark.parametrize("kind", WRITERS)
def test_each_kind_of_file_gives_the_same_values(tmp_path, kind):
    folder = save_bags(tmp_path / kind, WRITERS[kind])
    run("train", kind, *STUDY, *FIT)
    expected = answer("predict", kind, "features")["predictions"]
    assert answer("predict", kind, folder, "--by-position")["predictions"] == expected


def test_tables_of_bags_must_be_clear(tmp_path):
    (folder := tmp_path / "tables").mkdir()
    write(folder, "0,1,2\n4,5,6\n", "a.csv")
    refusal("inspect", folder, says=["a.csv", "--header"])
    assert [answer("inspect", folder, "--header", word)["instances"] for word in ("yes", "no")] == [1, 2]
    write(folder, "x,y,z\n4,5,6\n", "b.csv")
    refusal("inspect", folder, "--header", "yes", says=["b.csv", "same header"])


def test_a_pt_file_is_only_ever_a_tensor(tmp_path):
    class Maker:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "made"),)

    plain = tensor_pickle("Float", 150, 0, (30, 5), (5, 1))
    for described in (pickle.dumps(Maker()), pickle.dumps({"features": 1}), plain[:-1], plain + b"N."):
        path = save_zip(tmp_path / "a.pt", {"a/data.pkl": described, "a/data/0": BAGS[0].tobytes()})
        refusal("inspect", path, says=["not one plain tensor"])
    refusal("inspect", write(tmp_path, pickle.dumps(Maker()), "a.pt"), says=["not one plain tensor"])
    assert not (tmp_path / "made").exists()
    for layout in ({"offset": 1}, {"strides": (6, 1)}, {"shape": (10**6, 5), "strides": (0, 1)}):
        save_pt(tmp_path / "a", BAGS[0], **layout)
        refusal("inspect", "a.pt", says=["do not hold"])
    save_pt(tmp_path / "a", BAGS[0])
    write(tmp_path, (tmp_path / "a.pt").read_bytes().replace(BAGS[0].tobytes(), BAGS[1].tobytes()), "a.pt")
    refusal("inspect", "a.pt", says=["damaged"])


def test_an_index_holds_the_coords_of_its_slide(tmp_path):
    save_pt(tmp_path / "one", BAGS[0])
    np.savez(tmp_path / "one.index.npz", np.arange(60).reshape(30, 2))
    run("train", "index", *STUDY, *FIT)
    instances = answer("localize", "index", "one.pt")["bags"][0]["instances"]
    assert sorted(one["coords"] for one in instances) == np.arange(60).reshape(30, 2).tolist()


def test_a_vector_is_a_bag_of_one_instance(tmp_path):
    run("train", "vectors", *STUDY, *FIT)
    rows = save_bags(tmp_path / "rows", lambda stem, bag: np.save(stem, bag[:1]))
    h5 = save_bags(tmp_path / "h5", lambda stem, bag: save_h5(f"{stem}.h5", features=bag[0], coords=bag[:, :2]))
    for folder in (h5, save_bags(tmp_path / "npy", lambda stem, bag: np.save(stem, bag[0]))):
        assert "a bag of one instance" in run("inspect", folder).stderr
        assert answer("localize", "vectors", folder)["bags"] == answer("localize", "vectors", rows)["bags"]


@pytest.mark.parametrize(
    "name",
    ["batch", "Site_ID", "seurat_clusters", "leiden_0.5", "batch2", "site_A", "scanner_model", "tile_id", "index"],
)
def test_a_batch_is_no_feature_unasked(tmp_path, name):
    values = {name: [i % 3 for i in range(16)], "cluster_size": range(16), "center_x": range(16), "b": BAGS[:, 0, 0]}
    data = table(tmp_path / "data.csv", bag_id=SLIDES, label=CLASSES, **values)
    refusal("evaluate", data, says=[f"--ignore {name}, or add --keep {name} "])
    for flag, features in (("--ignore", 3), ("--keep", 4)):
        found = answer("inspect", data, flag, name)
        assert (found["features"], "no measurement" in str(found["warnings"])) == (features, False)


@pytest.mark.parametrize("form", [np.asarray, scipy.sparse.csr_matrix, scipy.sparse.csc_matrix])
def test_anndata_gives_the_donors_cells(tmp_path, form):
    # The donors' cells alternate.
    values = BAGS.transpose(1, 0, 2).reshape(-1, 5)
    facts = {
        "sample": pd.Categorical(SLIDES * 30),
        "donor": PATIENTS * 30,
        "ill": np.array(CLASSES * 30, dtype=bool),
        "grade": pd.array([None, *CLASSES[1:]] * 30, dtype="Int64"),
        "n_genes": np.arange(480.0),
    }
    obs, var = pd.DataFrame(facts, index=[f"c{i}" for i in range(480)]), pd.DataFrame(index=list("abcde"))
    embeddings = {"X_pca": values[:, :2], "X_scvi": values[:, 2:4]}
    anndata.AnnData(form(values), obs, var, obsm=embeddings).write_h5ad(tmp_path / "cells.h5ad")
    data = ["cells.h5ad", "--bag-column", "sample"]
    found = answer("inspect", *data, "--label-column", "ill", "--ignore", "e")
    assert (found["classes"], found["groups"], found["features"]) == ({"False": 8, "True": 8}, 8, 4)
    assert answer("inspect", *data, "--variable", "obsm/X_pca")["features"] == 2
    refusal("train", "m", *data, "--label-column", "grade", says=['no label: "S00"'])
    refusal("inspect", *data, "--variable", "obsm/X_umap", says=["obsm/X_umap", "--variable"])
    run("train", "cells", *data, "--label-column", "ill", *FIT)
    expected = answer("predict", "cells", "features", "--by-position")["predictions"]
    assert answer("predict", "cells", *data)["predictions"] == expected
    run("train", "pca", *data, "--label-column", "ill", "--variable", "obsm/X_pca", *FIT)
    assert answer("predict", "pca", *data) == answer("predict", "pca", *data, "--variable", "obsm/X_pca")
    refusal("predict", "pca", *data, "--variable", "obsm/X_scvi", says=["obsm/X_pca"])


def test_arff_is_read_or_refused_by_name(tmp_path):
    def arff(kind, rows):
        header = f"@attribute bag_id string\n@attribute x {kind}\n@attribute class {{p,q}}\n@data\n"
        return write(tmp_path, header + rows, "a.arff")

    assert answer("inspect", arff("{0,1}", "a 0 p\nb  1 , q\n"))["classes"] == {"p": 1, "q": 1}
    for weight in (",{2}", " {2}", ", {2}"):
        refusal("inspect", arff("numeric", f"a,0,p{weight}\n"), says=["instance weights"])
    refusal("inspect", arff("{1,2,3}", "a,1,p\n"), says=['"x" is nominal'])


def test_local_commands_on_a_model_file(tmp_path):
    (scratch := tmp_path / "scratch").mkdir()
    alone = {"TMPDIR": str(scratch), "MILSERVED_DATABASE": "nonsense"}
    run("--local", "train", "./m.milserve", *STUDY, *FIT, **alone)
    run("train", "served", *STUDY, *FIT)
    local = answer("--local", "predict", "./m.milserve", "features", **alone)
    assert local["predictions"] == answer("predict", "served", "features")["predictions"]
    assert list(scratch.iterdir()) == []
    assert "file-m" not in run("models", "list").stdout
    refusal("--local", "predict", "./m.milserve", "features", "--output", "m.milserve", says=["also an input"])
    refusal("--local", "train", "./labels.csv", *STUDY, says=["also an input"])
    refusal("--local", "models", "delete", "./m.milserve", says=["no model file"], status=2)
    refusal("--local", "evaluate", *STUDY, "--detach", says=["--detach"], status=2)


def test_a_local_store_is_kept():
    local = ["--local", "--store", "kept"]
    run(*local, "train", "m", *STUDY, *FIT)
    run(*local, "models", "export", "m", "m.milserve")
    assert len(answer(*local, "predict", "./m.milserve", "features")["predictions"]) == 16
    assert [one["model"] for one in answer(*local, "models", "list")["models"]] == ["m"]
    refusal("--local", "--store", "labels.csv/store", "health", says=["did not start", "labels.csv"])


def test_a_local_server_ends_with_a_killed_command(tmp_path):
    (scratch := tmp_path / "scratch").mkdir()
    os.mkfifo("pipe.csv")
    # The server and its supervisor inherit this pipe, so it closes once both have ended.
    reading, writing = os.pipe()
    environment = os.environ | {"TMPDIR": str(scratch)}
    with subprocess.Popen(command("--local", "evaluate", "pipe.csv"), env=environment, pass_fds=[writing]) as process:
        os.close(writing)
        with (tmp_path / "pipe.csv").open("w"):
            assert len(list(scratch.iterdir())) == 1
            process.kill()
    with os.fdopen(reading) as pipe:
        assert pipe.read() == ""
    assert list(scratch.iterdir()) == []
