"""The HTML reports in headless Chromium, and the GeoJSON. Set MILSERVE_SCREENSHOTS to a folder to see the pages."""

import base64
import io
import json
import os
import re
import shutil
from pathlib import Path

import h5py
import numpy as np
import pytest
from cli_support import (
    CHEAP,
    OUTCOMES,
    QUICK,
    TASK_FLAGS,
    Study,
    read_rows,
    refusal,
    sample,
    save_h5,
    witness_rows,
    write,
    write_rows,
)
from harness import Server
from PIL import Image
from selenium import webdriver
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.common.by import By
from selenium.webdriver.support.select import Select
from sklearn.metrics import average_precision_score, roc_auc_score

MARKUP = "</script><img src=x onerror=alert(1)><!--"
CLASSES = ("<b>normal", "tumour" + MARKUP)
STRONGEST = (179, 88, 6)


class Page:
    def __init__(self, driver):
        self.driver = driver

    def open(self, path):
        self.driver.get(path.as_uri())
        self.shoot(path.stem)
        assert self.all("img, b") == []

    def shoot(self, name):
        assert self.driver.get_log("browser") == []
        if folder := os.environ.get("MILSERVE_SCREENSHOTS"):
            self.driver.save_screenshot(str(Path(folder) / f"{name}.png"))

    def all(self, selector):
        return self.driver.find_elements(By.CSS_SELECTOR, selector)

    def texts(self, selector):
        script = "return [...document.querySelectorAll(arguments[0])].map((node) => node.textContent)"
        return self.driver.execute_script(script, selector)

    def heat_map(self):
        url = self.driver.execute_script("return document.querySelector('canvas').toDataURL()")
        return np.array(Image.open(io.BytesIO(base64.b64decode(url.split(",")[1]))).convert("RGB"))

    def click_map(self, right, down):
        """In pixels from its centre."""
        pointer = webdriver.ActionChains(self.driver, duration=0)
        pointer.move_to_element_with_offset(self.all("canvas")[0], int(right), int(down)).click().perform()

    def area_under(self, plot):
        points = self.all(f"#{plot} .curve")[0].get_attribute("points")
        x, y = np.array([point.split(",") for point in points.split()], float).T
        left, bottom, side = 50, 292, 280
        return np.sum(np.diff(x - left) * (2 * bottom - y[1:] - y[:-1]) / 2) / side**2


@pytest.fixture(scope="module")
def page():
    options = webdriver.ChromeOptions()
    # Chromium's sandbox needs namespaces, which containers do not give.
    for flag in ("--headless=new", "--no-sandbox", "--disable-dev-shm-usage", "--window-size=1280,1250"):
        options.add_argument(flag)
    options.add_argument("--disable-background-networking")
    options.add_argument("--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost")
    options.set_capability("goog:loggingPrefs", {"browser": "WARNING"})
    with webdriver.Chrome(service=Service(shutil.which("chromedriver")), options=options) as driver:
        yield Page(driver)


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    rows = witness_rows(CLASSES, name=lambda i: f"{i}{MARKUP}")
    for row in rows[1:]:
        row[3] += "<b>"
    return write_rows(tmp_path_factory.mktemp("data") / "train.csv", rows)


@pytest.fixture(scope="module")
def trained(tmp_path_factory, data):
    with Server(tmp_path_factory.mktemp("store")) as running:
        running.cli("train", "m", data, *QUICK, "--positive", CLASSES[1])
        yield running


def save_slide(path, columns, rows, witness, **attributes):
    """A full grid of 256-pixel tiles, from (1024, 512), that has one witness."""
    features = np.random.default_rng(0).uniform(-1, 1, (columns * rows, 6)).astype("float32")
    features[witness[1] * columns + witness[0]] = [5, 5, 5, 0, 0, 0]
    coords = [(1024 + 256 * x, 512 + 256 * y) for y in range(rows) for x in range(columns)]
    save_h5(path, attributes, features=features, coords=coords)
    return path


def test_localization_lists_bags_by_probability_and_keeps_markup_as_text(trained, data, page, tmp_path):
    report = tmp_path / "strips.html"
    bags = trained.cli("localize", "m", data, "--report", report, "--top", 1)["bags"]
    bags.sort(key=lambda bag: -bag["score"])
    page.open(report)
    assert page.texts("#bags .id") == [bag["bag_id"] for bag in bags]
    assert page.texts("#bags .note")[0] == CLASSES[1]
    assert page.texts("#best td:first-child")[0] == "t0<b>"
    assert len(page.all("#best tbody tr")) == 10
    assert page.texts("#concepts td:nth-child(3)") == [match["id"] for match in bags[0]["matches"]]

    by_score, legend = page.heat_map(), page.texts("#legend")
    assert tuple(by_score[20, 20]) == STRONGEST
    page.all("input[value=contributions]")[0].click()
    assert (page.heat_map() != by_score).any()
    assert page.texts("#legend") != legend
    page.all("input[type=search]")[0].send_keys("22<")
    page.all("#bags button")[0].click()
    assert page.texts("#bags .id") == page.texts("#detail > h2") == ["22" + MARKUP]
    page.shoot("strips-searched")


def test_one_witness_shows_in_its_place_among_200_000_tiles(trained, page, tmp_path):
    slide = save_slide(tmp_path / "large.h5", 1250, 160, witness=(1000, 40))
    trained.cli("localize", "m", slide, "--report", tmp_path / "large.html", "--top", 1)
    assert (tmp_path / "large.html").stat().st_size < 5e6
    page.open(tmp_path / "large.html")
    image = page.heat_map()
    assert image.shape[1] < 1250
    (place,) = np.argwhere((image == STRONGEST).all(axis=2))
    assert place / image.shape[:2] == pytest.approx([40 / 160, 1000 / 1250], abs=0.01)
    assert page.texts("#best td:first-child")[0] == f"#51000 at ({1024 + 256 * 1000}, {512 + 256 * 40})"

    page.click_map(*(place[::-1] - np.array(image.shape[1::-1]) // 2))
    page.shoot("large-zoomed")
    enlarged = np.argwhere((page.heat_map() == STRONGEST).all(axis=2))
    assert len(enlarged) > 100
    assert enlarged.mean(axis=0) == pytest.approx(place, abs=40)
    page.click_map(0, 0)
    assert (page.heat_map() == image).all()


def test_joined_slides_each_get_a_map_and_a_geojson_file(trained, page, tmp_path):
    save_slide(tmp_path / "a.h5", 6, 4, witness=(2, 1), patch_size=128, patch_level=1, downsample=[2.0, 2.0])
    save_slide(tmp_path / "b.h5", 3, 5, witness=(0, 4), patch_size=512, patch_size_level0=256)
    joined = [tmp_path, "--labels", write(tmp_path, "case_id,slide_id\np,a\np,b\n"), "--bag-by", "case_id"]
    files = ["--report", tmp_path / "joined.html", "--geojson", tmp_path / "new" / "out", "--output", tmp_path / "o"]
    (bag,) = trained.cli("localize", "m", *joined, *files)["bags"]
    assert sorted((one["slide"], one["coords"]) for one in bag["instances"][:2]) == [
        ("a", [1536, 768]),
        ("b", [1024, 1536]),
    ]
    assert {(row["slide"], row["x"]) for row in read_rows(tmp_path / "o")[:2]} == {("a", "1536"), ("b", "1024")}
    page.open(tmp_path / "joined.html")
    assert page.texts("figure h3") == ["a", "b"]

    for slide, count, (x, y) in [("a", 24, (1536, 768)), ("b", 15, (1024, 1536))]:
        tiles = json.loads((tmp_path / "new" / "out" / f"{slide}.geojson").read_text())["features"]
        best = next(one for one in bag["instances"] if one["slide"] == slide)
        assert len(tiles) == count
        ring = [[x, y], [x + 256, y], [x + 256, y + 256], [x, y + 256], [x, y]]
        assert tiles[0]["geometry"] == {"type": "Polygon", "coordinates": [ring]}
        assert tiles[0]["properties"]["objectType"] == "tile"
        assert tiles[0]["properties"]["measurements"] == {key: best[key] for key in ("index", "score", "contribution")}


def test_geojson_asks_for_what_the_file_does_not_say(trained, data, tmp_path):
    def localize(path):
        return ["localize", "m", path, "--geojson", tmp_path, "--server", trained.address]

    refusal(*localize(data), says=["coords"])
    slide = save_slide(tmp_path / "s.h5", 2, 2, witness=(0, 0))
    refusal(*localize(slide), says=["--tile-size"])
    with h5py.File(slide, "a") as file:
        file.attrs.update(tile_size_um=256.0)
    refusal(*localize(slide), says=["--mpp"])
    save_h5(slide, feats=np.ones((1, 6)), coords=[[448, 224]])
    refusal(*localize(slide), "--tile-size", 224, says=["early STAMP", "--mpp"])


@pytest.mark.parametrize(
    ("array", "attributes", "flags", "corners"),
    [
        ("features", {}, ["--tile-size", 100], [[448, 224], [548, 324]]),
        ("features", {}, ["--tile-size", 100, "--mpp", 0.5, "--origin", "96,48"], [[800, 400], [1000, 600]]),
        ("features", {}, ["--tile-size", 100, "--mpp", 0.5], [[896, 448], [1096, 648]]),
        ("feats", {"tile_size_um": 100.0}, ["--mpp", 0.5], [[896, 448], [1096, 648]]),
        ("feats", {"tile_size": 100, "unit": "um"}, ["--mpp", 0.5], [[896, 448], [1096, 648]]),
        ("feats", {"tile_size": 224, "unit": "px"}, ["--mpp", 0.5], [[1024, 512], [1536, 1024]]),
        ("feats", {}, ["--tile-size", 224, "--mpp", 0.5], [[1024, 512], [1536, 1024]]),
    ],
)
def test_geojson_is_in_the_slides_pixels(trained, tmp_path, array, attributes, flags, corners):
    with h5py.File(tmp_path / "s.h5", "w") as file:
        file[array], file["coords"] = np.ones((1, 6)), [[448, 224]]
        file.attrs.update(attributes)
    trained.cli("localize", "m", tmp_path / "s.h5", "--geojson", tmp_path, *flags)
    (tile,) = json.loads((tmp_path / "s.geojson").read_text())["features"]
    np.testing.assert_allclose(tile["geometry"]["coordinates"][0][:3:2], corners)


@pytest.mark.parametrize(("folder", "array"), [("clam", "features"), ("stamp", "feats")])
def test_real_slides(trained, page, tmp_path, folder, array):
    slide = min(sample("formats", folder).glob("*.h5"), key=lambda path: len(path.name))
    with h5py.File(slide) as file:
        features, coords = file[array][:], file["coords"][:]
    # Bags of the slide's own tiles; the positive ones hold some of the tenth that is most like one tile.
    order = np.argsort(np.linalg.norm(features.astype(float) - features[len(features) // 2], axis=1))
    alike, unlike = order[: len(order) // 10], order[len(order) // 3 :]
    random = np.random.default_rng(0)
    for i in range(20):
        np.save(tmp_path / f"{i}.npy", features[[*random.choice(unlike, 8), *random.choice(alike, 3 * (i % 2))]])
    labels = write_rows(tmp_path / "labels.csv", [["slide_id", "label"], *([i, i % 2] for i in range(20))])
    trained.cli("train", folder, tmp_path, "--labels", labels, *QUICK)

    (bag,) = trained.cli("localize", folder, slide, "--report", tmp_path / f"{folder}.html")["bags"]
    assert [one["coords"] for one in bag["instances"]] == [coords[one["index"]].tolist() for one in bag["instances"]]
    page.open(tmp_path / f"{folder}.html")
    image = page.heat_map()
    tile = 256 if folder == "clam" else 224
    across = (bag["instances"][0]["coords"] - coords.min(axis=0) + tile / 2) / (np.ptp(coords, axis=0) + tile)
    x, y = (across * image.shape[1::-1]).astype(int)
    assert tuple(image[y, x]) == STRONGEST


def test_evaluation_page_agrees_with_the_predictions(trained, page, tmp_path):
    rows = witness_rows(CLASSES, name=lambda i: f"{i}{MARKUP}")
    for row in rows[1:41]:
        row[1] = CLASSES[row[1] == CLASSES[0]]
    files = ["--report", tmp_path / "evaluation.html", "--output", tmp_path / "out.csv"]
    data = write_rows(tmp_path / "mislabelled.csv", rows)
    report = trained.cli("evaluate", data, *QUICK, "--positive", CLASSES[1], "--cv", 3, *files)
    held_out = read_rows(tmp_path / "out.csv")
    truth = [row["label"] == CLASSES[1] for row in held_out]
    probabilities = [float(row["probability_" + CLASSES[1]]) for row in held_out]

    page.open(tmp_path / "evaluation.html")
    assert page.area_under("roc") == pytest.approx(roc_auc_score(truth, probabilities), abs=2e-3)
    assert page.area_under("precision-recall") == pytest.approx(average_precision_score(truth, probabilities), abs=2e-3)
    assert len(page.all("#calibration circle")) == len({min(9, int(10 * p)) for p in probabilities})
    assert page.texts("#confusion td") == [str(x) for i in (0, 1) for x in (CLASSES[i], *report["confusion"][i])]
    assert float(page.texts("#figures td:nth-child(2)")[0]) == pytest.approx(report["accuracy"], abs=1e-3)
    assert len(page.all("#folds tbody tr")) == 3
    wrong = [row for row in held_out if row["label"] != row["predicted"]]
    wrong.sort(key=lambda row: -float(row["probability_" + row["predicted"]]))
    assert page.texts("#wrong td:first-child") == [row["bag_id"] for row in wrong] != []


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    return Study(tmp_path_factory.mktemp("study"))


def marked_up(study, task):
    """The study's data and the flags of the task, with markup in the name of every column."""
    columns = {name + "<b>": study.columns[name] for name in OUTCOMES}
    columns["BRAF<b>"] = ["", "", *columns["BRAF<b>"][2:]] if task == "multilabel" else columns["BRAF<b>"]
    flags = [re.sub("|".join(rf"\b(?<!-){name}" for name in OUTCOMES), r"\g<0><b>", flag) for flag in TASK_FLAGS[task]]
    return study.data(**columns), [*flags, "--covariates", "age<b>,sex<b>"]


def open_evaluation(server, page, study, task):
    data, flags = marked_up(study, task)
    path, output = study.folder / f"evaluation-{task}.html", study.folder / "out.csv"
    report = server.cli("evaluate", *data, *flags, *CHEAP, "--report", path, "--output", output)
    page.open(path)
    assert page.texts(".verdict") == report["verdicts"]
    assert page.texts("#figures th")[3:] == ["Baseline", "Covariates alone", "Pooled"]
    assert report["pooled_note"] in page.texts(".note")
    return report, read_rows(output)


def test_regression_plots_predicted_against_true(trained, page, study):
    report, rows = open_evaluation(trained, page, study, "regression")
    dots = np.array([[dot.get_attribute(axis) for axis in ("cx", "cy")] for dot in page.all("#scatter circle")], float)
    assert np.corrcoef(dots[:, 0], [float(row["label"]) for row in rows])[0, 1] > 0.9999
    assert np.corrcoef(dots[:, 1], [float(row["value"]) for row in rows])[0, 1] < -0.9999
    assert page.texts("#figures td:nth-child(4)")[0] == f"{report['baseline']['spearman']:.3f}"
    worst = max(rows, key=lambda row: abs(float(row["label"]) - float(row["value"])))
    assert page.texts("#wrong td")[0] == worst["bag_id"]


def test_survival_has_curves_with_numbers_at_risk(trained, page, study):
    report, rows = open_evaluation(trained, page, study, "survival")
    ticks = [float(text) for text in page.texts("#kaplan-meier text[y='349']")]
    assert len(ticks) > 3
    expected = [
        str(sum(row["risk_group"] == group and float(row["time"]) >= tick for row in rows))
        for group in ("low", "high")
        for tick in ticks
    ]
    assert page.texts(".at-risk text") == expected
    for curve, group in zip(page.all("#kaplan-meier .curve"), report["risk_groups"], strict=True):
        heights = [float(point.split(",")[1]) for point in curve.get_attribute("points").split()]
        assert (332 - np.array(heights[2::2])) / 320 == pytest.approx(group["survival"], abs=1e-3)
    assert f"{report['log_rank_statistic']:.3f}" in page.texts("#log-rank")[0]
    assert "56 events, taken from event<b> = 1" in page.texts(".note")[0]


def test_several_labels_have_figures_and_curves_each(trained, page, study):
    report, rows = open_evaluation(trained, page, study, "multilabel")
    assert page.texts("#labels td:nth-child(2)") == ["80", "78"]
    assert page.texts("#labels td:nth-child(4)") == [f"{one['threshold']:.3f}" for one in report["targets"].values()]
    for name in report["targets"]:
        Select(page.all("select")[0]).select_by_visible_text(name)
        known = [(row[f"label_{name}"], row[f"probability_{name}"]) for row in rows if row[f"label_{name}"]]
        assert page.area_under("roc") == pytest.approx(roc_auc_score(*np.array(known, float).T), abs=2e-3)


@pytest.mark.parametrize("task", TASK_FLAGS)
def test_heat_maps_of_every_task_share_one_scale(trained, page, study, task):
    data, flags = marked_up(study, task)
    trained.cli("train", task, *data, *flags)
    path = study.folder / f"localization-{task}.html"
    target = ["--target", "BRAF<b>"] if task == "multilabel" else []
    bags = trained.cli("localize", task, *data, *target, "--report", path)["bags"]
    page.open(path)
    assert bags[0]["score_unit"] in page.texts("#detail > p")[0]
    assert page.texts("#covariates td:first-child") == ["age<b>", "sex<b>"]
    assert len(page.all("#legend .cut-off")) == ("flag_above" in bags[0]) == (task in ("classes", "multilabel"))
    assert ("--target" in page.texts(".note")[0]) == bool(target)
    legend, highest = page.texts("#legend"), max(bags, key=lambda bag: bag["instances"][0]["score"])
    lowest = min(bags, key=lambda bag: bag["instances"][0]["score"])
    for bag in (lowest, highest):
        page.all(f"#bags button[title={bag['bag_id']}]")[0].click()
        assert page.texts("#legend") == legend
        assert (page.heat_map() == STRONGEST).all(axis=2).any() == (bag is highest)
    if "flag_above" in highest:
        page.all("input[value=flags]")[0].click()
        flagged = [one["flagged"] for one in sorted(highest["instances"], key=lambda one: one["index"])]
        assert (page.heat_map()[20, 20::40] == STRONGEST).all(axis=1).tolist() == flagged
        assert page.texts("#best td:nth-child(4)").count("yes") == sum(flagged) > 0


def test_several_labels_have_a_heat_map_each(trained, page, study):
    data, flags = marked_up(study, "multilabel")
    trained.cli("train", "labels", *data, *flags)
    trained.cli("localize", "labels", *data, "--report", study.folder / "labels.html")
    page.open(study.folder / "labels.html")
    for witness, name in enumerate(["KRAS<b>", "BRAF<b>"]):
        Select(page.all("#target")[0]).select_by_visible_text(name)
        page.all("#bags button")[0].click()
        assert name in page.texts("#legend")[0]
        assert page.texts("#best td:first-child")[0] == f"#{witness}"


def test_geojson_has_flags_and_may_be_written_again(trained, data, tmp_path):
    trained.cli("train", "flags", data, "--positive", CLASSES[1])
    slide = save_slide(tmp_path / "s.h5", 3, 2, witness=(2, 1), patch_size=256)
    for _ in range(2):
        (bag,) = trained.cli("localize", "flags", slide, "--geojson", tmp_path)["bags"]
        tiles = json.loads((tmp_path / "s.geojson").read_text())["features"]
        assert [one["properties"]["measurements"]["flagged"] for one in tiles] == [1, 0, 0, 0, 0, 0]
        assert [one["flagged"] for one in bag["instances"]] == [True] + [False] * 5
