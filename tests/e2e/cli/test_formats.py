"""What `milserve inspect` makes of users' files. No server is needed."""

import gzip

import h5py
import numpy as np
import pytest
import scipy.io
import scipy.sparse
from cli_support import answer, cells, refusal, sample, save_h5, write

MUSK1 = {"bags": 92, "instances": 476, "features": 166}
TABLE = "bag_id,label,a,b\nx,yes,1,2\ny,no,3,4\nx,yes,5,1\n"


def inspect(*arguments):
    return answer("inspect", *arguments)


def only(summary, expected):
    return {key: summary[key] for key in expected}


def warning(summary):
    (text,) = summary["warnings"]
    return text


@pytest.mark.parametrize(
    ("name", "flags", "expected"),
    [
        ("musk1.arff", [], {**MUSK1, "classes": {"0": 45, "1": 47}, "warnings": []}),
        ("mutagenesis3_atoms.arff", [], {"bags": 188, "features": 10}),
        ("miml_birds_random_20test.arff", ["--label-column", "HAFL"], {"features": 38}),
        ("clean1.data", [], {**MUSK1, "warnings": []}),
        ("clean1.names", [], MUSK1),
        ("tiger.data", [], {"bags": 200, "instances": 1220, "features": 230}),
        ("musk1_headerless.csv", ["--label-column", 1, "--bag-column", 2], MUSK1),
        ("musk1norm_matlab.mat", [], {**MUSK1, "classes": {"-1": 45, "1": 47}}),
        ("imagefeatures.mat", [], {"instances": 7947, "features": 9, "classes": {str(i): 100 for i in range(20)}}),
        ("musk1_cells.mat", ["--ignore", 167], {**MUSK1, "warnings": []}),
        ("clam/C3L-03262-22.h5", [], {"bags": 1, "instances": 195, "features": 1024, "type": "float32"}),
        ("stamp", [], {"bags": 1, "instances": 1896, "features": 768, "type": "float16"}),
    ],
)
def test_sample_is_read(name, flags, expected):
    assert only(inspect(sample("formats", name), *flags), expected) == expected


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("miml_birds_random_20test.arff", ["--label-column", "BRCR", "CONI"]),
        ("musk1_headerless.csv", ["no header", "--bag-column", "--label-column"]),
        ("musk1_prtools.mat", ["MATLAB object", "save("]),
        ("musk1_matlab_object.mat", ["MATLAB object", "save("]),
        ("clam/C3L-03262-22_blockmap.h5", ["attention_scores", "coords"]),
    ],
)
def test_sample_is_refused_with_a_way_out(name, words):
    refusal("inspect", sample("formats", name), says=[name, *words])


def test_samples_with_a_flaw_get_a_warning():
    cells = inspect(sample("formats", "musk1_cells.mat"))
    assert cells["features"] == 167
    assert "feature 167 gives the label away" in warning(cells)
    assert "C3L-03262-22_blockmap.h5" in inspect(sample("formats", "clam"))["warnings"][0]


def test_summary_names_roles_sizes_and_constant_features(tmp_path):
    text = "Case ID,BAG_ID,Label,tile,truth,note,a,flat\np,x,1,t1,1,hi,1,7\np,x,1,t2,0,,4,7\nq,y,0,t1,0,,3,7\n"
    summary = inspect(write(tmp_path, text), "--instance-id", "tile", "--instance-label", "truth", "--ignore", "note")
    assert summary["columns"] == {
        "bag": "BAG_ID",
        "label": "Label",
        "group": "Case ID",
        "instance_id": "tile",
        "instance_label": "truth",
        "ignored": ["note"],
    }
    assert summary["feature_names"] == ["a", "flat"]
    assert summary["constant_features"] == ["flat"]
    assert summary["bag_sizes"] == {"min": 1, "median": 1.5, "max": 2}
    assert summary["groups"] == 2


def test_gzip_is_read_and_a_cut_one_is_refused(tmp_path):
    packed = gzip.compress(TABLE.encode())
    assert inspect(write(tmp_path, packed, "whole.csv.gz")) == inspect(write(tmp_path, TABLE))
    refusal("inspect", write(tmp_path, packed[:-9], "cut.csv.gz"), says=["cut short"])


def test_ids_and_labels_are_text(tmp_path):
    summary = inspect(write(tmp_path, "bag_id,label,a\n007,0,1\n7,FALSE,2\n7.0,0,3\nNA,FALSE,4\n"))
    assert only(summary, ["bags", "classes"]) == {"bags": 4, "classes": {"0": 2, "FALSE": 2}}


@pytest.mark.parametrize(
    ("one", "other"),
    [("Tumour", "tumour"), ("high grade", "high  grade"), ("1", "1.0"), ("Ödem", "ödem"), ("\u00e9", "e\u0301")],
)
def test_spellings_of_a_label_are_one_class(tmp_path, one, other):
    summary = inspect(write(tmp_path, f"bag_id,label,a\nx,{one},1\ny,{other},2\nz,else,3\nw,else,4\n"))
    assert sorted(summary["classes"].values()) == [2, 2]
    assert "are read as one class" in warning(summary)


def test_ids_that_would_stop_training_get_a_warning(tmp_path):
    text = "bag_id,label,case_id,a\nS 1,0,p,1\nS\u00a01,1,P,2\n1_11,0,q,3\n11_1,1,r,4\n"
    summary = inspect(write(tmp_path, text))
    assert 'spacing: "S 1" and "S\u00a01". ' in warning(summary)
    assert summary["groups"] == 3


def test_a_single_class_gets_a_warning(tmp_path):
    assert 'the only class is "0"' in warning(inspect(write(tmp_path, "bag_id,label,a\nx,0,1\ny,0,2\n")))


def test_a_bad_first_row_is_not_taken_for_a_header(tmp_path):
    data = [write(tmp_path, "x,yes,<0.1,7\ny,no,3,4\nz,yes,5,6\n"), "--bag-column", 1, "--label-column", 2]
    refusal("inspect", *data, says=["line 1", "--header"])
    refusal("inspect", *data, "--header", "no", says=['line 1 (bag "x", row 1), column "3"'])
    assert inspect(*data, "--header", "yes")["bags"] == 2


def test_unnamed_features_are_counted_as_ignore_counts_them(tmp_path):
    rows = "".join(f"b{i},{i % 2},{i},7,{i % 2 * 5}\n" for i in range(20))
    data = [write(tmp_path, rows), "--bag-column", 1, "--label-column", 2]
    assert inspect(*data)["constant_features"] == ["4"]
    assert warning(inspect(*data)).endswith("--ignore 5")
    assert inspect(*data, "--ignore", 5)["warnings"] == []
    np.save(tmp_path / "bag.npy", [[1, 2, 7], [3, 4, 7]])
    assert inspect(tmp_path / "bag.npy", "--ignore", 1)["constant_features"] == ["3"]


def test_the_closing_dot_of_c45_is_no_part_of_the_class(tmp_path):
    write(tmp_path, "0,1.\nbag: x,y,z.\nname: t.\na: continuous.\n", "bags.names")
    data = write(tmp_path, 'x,t,1,0.\n"y","t","2","1."\nz,t,3,1 . | a comment\n', "bags.data")
    assert inspect(data)["classes"] == {"0": 1, "1": 2}


def test_a_class_of_one_bag_gets_a_warning(tmp_path):
    text = "bag_id,label,a\nv,normal,1\nw,tumour,2\nx,normal,3\ny,tumour,4\nz,tumor,5\n"
    assert 'only one bag has the label "tumor"' in warning(inspect(write(tmp_path, text)))


def test_leaks_and_duplicates_get_a_warning(tmp_path):
    rows = "".join(f"b{i},{i % 2},{i},{i % 2 * 5}\n" for i in range(20))
    assert '"code" gives the label away' in warning(inspect(write(tmp_path, "bag_id,label,a,code\n" + rows)))
    twins = inspect(write(tmp_path, TABLE + "z,no,5,1\nz,no,1,2\n"))
    assert '("x", "z", with different labels)' in warning(twins)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("", ["empty"]),
        ("bag_id,label,a\n", ["no rows"]),
        ("slide,label,a\nx,1,2\n", ["--bag-column", '"slide"']),
        (TABLE + "y,yes,1,1\n", ["line 5", 'bag "y" has two different labels']),
        (TABLE + "z,no,1\n", ["line 5", "3 cells"]),
        (TABLE + 'z,no,"1,2\n', ["line 5", "never closes"]),
        (TABLE + ",no,1,2\n", ["line 5", "blank"]),
        (TABLE + "y,no,1,inf\n", ['line 5 (bag "y", row 2), column "b"', "not finite"]),
        (TABLE + "y,no,,1\nz,no,1,NA\n", ["2 columns", "--ignore a,b"]),
        ("bag_id,label,name,a\nx,1,first,2\n", ['"first" is not a number', "--instance-id"]),
        ("bag_id,label,a,a\nx,1,2,3\n", ['both named "a"']),
        ('bag_id,label,a\nx,1,0.5\ny,0,"1,200"\n', ["thousands separators"]),
        ("bag_id,label,a\n\u00e9,1,2\n".encode("cp1252"), ["line 2", "UTF-8"]),
        (TABLE.encode("utf-16"), ["UTF-8"]),
        ("bag_id,label,a\n" + "x" * 1025 + ",1,2\n", ["limit of 1024 bytes"]),
    ],
)
def test_a_bad_table_is_refused_with_its_place(tmp_path, text, words):
    refusal("inspect", write(tmp_path, text), says=["data.csv", *words])


def test_text_cannot_steer_the_terminal(tmp_path):
    message = refusal("inspect", write(tmp_path, TABLE + "y,\x1b[2J,1,1\n"), says=["\\x1b[2J"])
    assert "\x1b" not in message


@pytest.fixture
def slides(tmp_path):
    """A folder with the slides a, b and c, of 2, 3 and 4 tiles."""
    folder = tmp_path / "slides"
    folder.mkdir()
    values = np.random.default_rng(0).normal(size=(4, 5))
    save_h5(folder / "a.h5", features=values[:2])
    save_h5(folder / "b.h5", feats=values[:3].astype("float16"))
    np.save(folder / "c.npy", values.astype("float32"))
    return folder


def test_label_table_finds_files_and_groups_by_patient(slides, tmp_path):
    labels = write(tmp_path, "PATIENT,FILENAME,grade\np,a.svs,high\np,/scans/b.ndpi,high\nq,c,low\n")
    expected = {"bags": 3, "instances": 9, "groups": 2, "classes": {"high": 2, "low": 1}, "warnings": []}
    assert only(inspect(slides, "--labels", labels), expected) == expected
    joined = inspect(slides, "--labels", labels, "--bag-by", "patient")
    assert only(joined, ["bags", "bag_sizes"]) == {"bags": 2, "bag_sizes": {"min": 4, "median": 4.5, "max": 5}}


def test_a_label_table_without_a_header_keeps_its_first_row(slides, tmp_path):
    labels = write(tmp_path, "a.svs,high\nb.svs,high\nc.svs,low\n")
    summary = inspect(slides, "--labels", labels, "--bag-column", 1, "--label-column", 2)
    assert summary["classes"] == {"high": 2, "low": 1}


def test_label_table_finds_a_file_whose_accents_are_stored_apart(slides, tmp_path):
    (slides / "a.h5").rename(slides / "Mu\u0308ller.h5")
    labels = write(tmp_path, "slide_id,label\nM\u00fcller.svs,1\nb,0\nc,0\n")
    assert inspect(slides, "--labels", labels)["warnings"] == []


@pytest.mark.parametrize(
    ("table", "flags", "words"),
    [
        ("slide_id,label\na,1\na.svs,1\n", [], ["line 3", "both claim"]),
        ("slide_id,grade,stage\na,1,2\n", [], ["--label-column", '"grade", "stage"']),
        ("scan,label\na,1\n", [], ["--bag-column"]),
        ("case_id,slide_id,label\np,a,1\np,b,0\nq,c,0\n", ["--bag-by", "case_id"], ['"p" has two different labels']),
    ],
)
def test_a_bad_label_table_is_refused(slides, tmp_path, table, flags, words):
    refusal("inspect", slides, "--labels", write(tmp_path, table, "labels.csv"), *flags, says=["labels.csv", *words])


def test_incomplete_bags_are_listed_and_dropped_only_on_request(slides, tmp_path):
    save_h5(slides / "blank.h5", features=np.zeros((0, 5)))
    data = [slides, "--labels", write(tmp_path, "slide_id,label\na,1\nb,\nblank,0\nlost,0\n")]
    listed = ['no file or rows: "lost"', 'no rows: "blank"', 'no label: "b", "c"']
    refusal("train", "m", *data, says=[*listed, "--drop-incomplete"])
    assert inspect(*data)["bags"] == 3
    dropped = inspect(*data, "--drop-incomplete")
    assert dropped["bags"] == 1
    assert all(text in " ".join(dropped["warnings"]) for text in listed)


def test_files_of_another_width_or_with_bad_values_are_named(slides):
    np.save(slides / "d.npy", np.zeros((2, 6)))
    refusal("inspect", slides, says=["d.npy", "6 features", '"a.h5" has 5'])
    np.save(slides / "d.npy", np.where(np.arange(10).reshape(2, 5) == 7, np.nan, 0))
    refusal("inspect", slides, says=['bag "d"', "row 2", "column 3"])


def test_pickles_are_refused_with_a_way_round(tmp_path):
    write(tmp_path, b"\x80\x02", "a.pkl")
    refusal("inspect", tmp_path, says=["a.pkl", "pickle", "numpy.save"])
    np.save(tmp_path / "ragged.npy", np.array([[1], [1, 2]], dtype=object))
    refusal("inspect", tmp_path / "ragged.npy", says=["pickle"])


def test_files_that_declare_more_than_they_hold_are_refused(tmp_path):
    with (tmp_path / "short.npy").open("wb") as file:
        np.lib.format.write_array_header_1_0(file, {"descr": "<f4", "fortran_order": False, "shape": (10**7, 4096)})
    refusal("inspect", tmp_path / "short.npy", says=["cut short"])
    with h5py.File(tmp_path / "hollow.h5", "w") as file:
        file.create_dataset("features", shape=(10**7, 4096), dtype="float32", chunks=(1, 4096))
    refusal("inspect", tmp_path / "hollow.h5", says=["not all were written"])
    scipy.io.savemat(tmp_path / "whole.mat", {"features": np.ones((50, 4)), "bag_ids": np.arange(50)})
    refusal("inspect", write(tmp_path, (tmp_path / "whole.mat").read_bytes()[:-80], "cut.mat"), says=["cut short"])


@pytest.mark.parametrize("compressed", [False, True])
def test_matlab_layouts_agree(tmp_path, compressed):
    x = np.random.default_rng(0).normal(size=(5, 4))
    ids = [1, 1, 2, 2, 2]
    for variables in [
        {"features": x, "bag_ids": ids, "labels": [0, 0, 1, 1, 1]},
        {"X": scipy.sparse.csc_matrix(x.T), "bag_ids": ids, "y": [0, 1]},
        {"bags": cells(x[:2], x[2:]), "labels": cells("0", "1")},
        {"D": cells(x[:2].T, x[2:].T), "L": [0, 1]},
    ]:
        scipy.io.savemat(tmp_path / "bags.mat", variables, do_compression=compressed)
        expected = {"instances": 5, "features": 4, "classes": {"0": 1, "1": 1}, "warnings": []}
        assert only(inspect(tmp_path / "bags.mat"), expected) == expected
