"""Where the Python package could give a wrong result, it does the right thing or stops."""

import resource

import numpy as np
import pandas as pd
import pytest
from harness import make_bags
from python_support import QUICK, milserve

BAGS, LABELS = make_bags()
NEW = make_bags(seed=1)[0]
NAMES = list("abcdef")
PATIENTS = np.arange(24) % 12


@pytest.fixture
def client(server):
    with milserve.Client(server.address) as connected:
        yield connected


def frame_of(bags, **per_bag):
    columns = {"slide_id": [f"s{i}" for i in range(24)], "label": LABELS, **per_bag}
    frame = pd.DataFrame(np.concatenate(bags), columns=NAMES)
    return frame.assign(**{name: np.repeat(values, 10) for name, values in columns.items()})


def test_a_version_says_whether_it_serves(client, tmp_path):
    narrow = [bag[:, :5] for bag in BAGS]
    assert client.train("m", BAGS, LABELS, **QUICK).serving
    client.export_model("m", tmp_path / "wide")
    with pytest.raises(milserve.FailedPreconditionError, match="5 features, not 6"):
        client.train("m", narrow, LABELS, **QUICK)
    assert len(client.list_datasets()) == 1
    assert client.train("m", narrow, LABELS, replace=True, **QUICK).serving
    with pytest.raises(milserve.FailedPreconditionError, match="6 features, not 5"):
        client.import_model("m", tmp_path / "wide")
    assert client.import_model("m", tmp_path / "wide", replace=True).serving

    client.promote_model("m:1")
    with pytest.warns(milserve.MilserveWarning) as caught:
        model = client.train("m", narrow, LABELS, **QUICK)
    assert not model.serving and client.get_job(model.job_id).serving is False
    said = " ".join(str(one.message) for one in caught)
    assert "5 features, not 6" in said and "promote_model('m:4')" in said
    with pytest.raises(milserve.FailedPreconditionError, match="force"):
        client.delete_model("m")
    assert client.delete_model("m", force=True) == [1, 2, 3, 4]


@pytest.mark.parametrize("columns", [NAMES, [1, 0, 2, 3, 4, 5]])
def test_names_that_the_model_lacks_need_by_position(client, columns):
    model = client.train("m", BAGS, LABELS, **QUICK)
    frames = [pd.DataFrame(bag, columns=columns) for bag in NEW]
    whole = frame_of(NEW).rename(columns=dict(zip(NAMES, columns, strict=True)))
    for data in (frames, whole):
        for ask in (client.predict, client.localize, lambda m, bags: client.evaluate(bags, LABELS, model=m)):
            with pytest.raises(milserve.InvalidArgumentError, match="by_position=True"):
                ask(model, data)
        expected = client.predict(model, NEW)
        assert np.array_equal(client.predict(model, data, by_position=True).probabilities, expected.probabilities)
        assert client.localize(model, data, by_position=True)[1].ranking[0] == 0
        accuracy = np.mean(expected.labels.astype(int) == LABELS)
        assert client.evaluate(data, LABELS, model=model, by_position=True).accuracy == accuracy


def test_numbered_columns_are_matched_by_number(client):
    frames = [pd.DataFrame(bag) for bag in BAGS]
    model = client.train("m", [frame[[5, 4, 3, 2, 1, 0]] for frame in frames], LABELS, **QUICK)
    expected = client.predict(model, [bag[:, ::-1] for bag in BAGS]).probabilities
    assert np.array_equal(client.predict(model, frames).probabilities, expected)


def test_another_encoder_is_refused(client):
    model = client.train("m", milserve.Bags(BAGS, LABELS, encoder="uni"), **QUICK)
    assert model.encoder == "uni"
    for bags in (NEW, [np.zeros((200_000, 6), np.float32)]):
        with pytest.raises(milserve.InvalidArgumentError, match=r"'conch'.*'uni'"):
            client.predict(model, milserve.Bags(bags, encoder="conch"))


def test_a_model_of_patients_joins_their_slides_or_stops(client):
    model = client.train("m", milserve.Bags.from_frame(frame_of(BAGS, patient=PATIENTS), bag="patient"), **QUICK)
    assert model.bag_by == "patient"
    frame = frame_of(NEW, patient=PATIENTS + 100)
    joined = [np.concatenate(NEW[i::12]) for i in range(12)]
    assert np.array_equal(client.predict(model, frame).probabilities, client.predict(model, joined).probabilities)
    assert client.evaluate(frame, model=model).tested_bags == 12
    for slides in (frame.drop(columns="patient"), milserve.Bags.from_frame(frame)):
        with pytest.raises(milserve.InvalidArgumentError, match="one bag for each 'patient'"):
            client.predict(model, slides)


@pytest.mark.parametrize("column", ["patient_id", "SubjectID", "Donor", "pt. no"])
def test_a_column_of_subjects_groups_and_is_no_feature(client, column):
    frame = frame_of(BAGS, case_id=np.arange(24), **{column: PATIENTS})
    assert client.evaluate(frame, cv=2, **QUICK).tested_groups == 12
    assert milserve.Bags.from_frame(frame, group=False).feature_names == tuple(NAMES)
    with pytest.raises(milserve.InvalidArgumentError, match="which of the columns"):
        client.evaluate(frame.assign(case_id=np.arange(240) // 20))


@pytest.mark.parametrize("form", ["TCGA-05-{:04}-01Z-00-DX{}", "patient_{:03}_node_{}"])
def test_the_patient_in_an_id_groups(form):
    frame = frame_of(BAGS).assign(bag_id=np.repeat([form.format(i % 12, i // 12) for i in range(24)], 10))
    assert milserve.Bags.from_frame(frame).inspect().groups == 12
    assert not milserve.Bags.from_frame(frame, group=False).groups


def test_spellings_of_labels_are_one_and_of_ids_stop():
    frame = frame_of(BAGS)
    mixed = frame.assign(label=pd.Series([float(v) if i % 7 else v for i, v in enumerate(frame.label)], dtype=object))
    assert milserve.Bags.from_frame(mixed).inspect().classes == {"0": 12, "1": 12}
    with pytest.raises(milserve.InvalidArgumentError, match="'s0', 'S0' differ only"):
        milserve.Bags.from_frame(frame.replace({"slide_id": {"s1": "S0"}}))
    for missing in (None, np.nan, pd.NA):
        with pytest.raises(milserve.InvalidArgumentError, match="no label: 's0'"):
            milserve.Bags.from_frame(frame.assign(label=pd.Series([missing] * 10 + [1] * 230, dtype=object)))


def test_variation_that_float32_cannot_hold_stops(client):
    def shifted(offset):
        return [bag + np.array([offset, offset, 0, 0, 0, 0], np.float64) for bag in BAGS]

    with_outlier = shifted(1e9)
    with_outlier[0][0] = -9999
    for bags, columns in [(frame_of(shifted(1e9)), "'a', 'b';"), (shifted(-1e8), "1, 2;"), (with_outlier, "1, 2;")]:
        with pytest.raises(milserve.InvalidArgumentError, match=f"float32.* columns {columns}"):
            client.train("m", bags, LABELS, **QUICK)
    assert milserve.Bags.from_frame(frame_of(shifted(1e9))).inspect().constant_features == ()

    frame = frame_of(shifted(1e4))
    harmless = {
        "constant": 1e9 + 0.5,
        "sum": frame.a / 3 * 3 / frame.a,
        "saturated": 1 - 1e-12 ** (frame.c < 2) * frame.d,
    }
    assert client.evaluate(frame.assign(**harmless), cv=2, **QUICK).tested_bags == 24


def test_features_to_keep_are_a_setting(client):
    model = client.train("m", frame_of(BAGS), keep_features=["a", 2], **QUICK)
    assert model.card["settings"]["keep_features"] == ["a", "2"]


def test_a_failed_export_leaves_the_old_file(client, tmp_path):
    model = client.train("m", BAGS, LABELS, **QUICK)
    (folder := tmp_path / "out").mkdir()
    file, link = folder / "file", folder / "link"
    file.write_text("old")
    file.chmod(0o640)
    link.symlink_to(file)
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (100, limits[1]))
    try:
        with pytest.raises(OSError, match="too large"):
            client.export_model(model, link)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert (file.read_text(), len(list(folder.iterdir()))) == ("old", 2)
    client.export_model(model, link)
    assert link.is_symlink() and (file.stat().st_size, file.stat().st_mode & 0o777) == (model.file_bytes, 0o640)


@pytest.mark.filterwarnings("ignore::milserve.MilserveWarning")
def test_a_model_gets_the_positions_and_types_that_it_was_told_to_keep(client):
    frame = frame_of(BAGS).rename(columns={"e": "x", "f": "y"}).assign(cell_type=np.arange(240) ** 2 % 7)
    assert client.train("plain", frame, **QUICK).feature_names == tuple("abcd")
    assert np.array_equal(client.localize("plain", frame)[0].coords, BAGS[0][:, 4:])
    model = client.train("kept", frame, keep_features=["x", "y", "cell_type"], **QUICK)
    assert model.feature_names == (*"abcdxy", "cell_type")
    expected = client.predict(model, frame).probabilities
    assert np.array_equal(client.predict(model, milserve.Bags.from_frame(frame)).probabilities, expected)
