import csv
import json
import tarfile
from pathlib import Path

import numpy as np
import pytest
from helpers import run_cli, run_python
from hypothesis import given
from hypothesis import strategies as st

from mmshadow.evaluation import pixels
from mmshadow.evaluation.miss_rate import KAIST_SUBSETS, Scored, Subset, miss_rate_curves
from mmshadow.io.boxes import Box
from mmshadow.io.images import write_image
from mmshadow.workflows.score import score_kaist


@pytest.fixture
def folders():
    """Totals: 3 hits, 1 miss, 2 false alarms and 6 true negatives, unevenly over two images."""
    for name, predicted, true in (
        ("a", [126, 125, 255, 0], [255, 255, 0, 0]),
        ("b", [1, 1, 1, 0, 0, 0, 0, 0], [1, 1, 0, 0, 0, 0, 0, 0]),
    ):
        write_image(Path(f"predicted/{name}.png"), np.array([predicted], np.uint8))
        write_image(Path(f"true/{name}.bmp"), np.array([true], np.uint8))
    return "predicted", "true"


@pytest.mark.parametrize(
    ("kind", "expected"),
    [
        ("ber", dict(BER=25, SER=25, NER=25, Acc=75)),
        ("f1", dict(precision=60, recall=75, F1=200 / 3, IoU=50)),
    ],
)
def test_scores_are_pixel_totals(folders, capsys, kind, expected):
    assert run_cli("score", kind, *folders, "--json") == 0
    assert json.loads(capsys.readouterr().out) == pytest.approx(expected)


def test_class_coded_truth_takes_a_value_map(folders, capsys):
    write_image(Path("true/a.bmp"), np.array([[50, 170, 170, 255]], np.uint8))
    assert run_cli("score", "f1", *folders) == 2
    assert "--value-map" in capsys.readouterr().err
    codes = ["0=0", "1=1", "50=1", "170=255", "255=0"]
    assert run_cli("score", "f1", *folders, "--json", "--value-map", *codes) == 0
    assert json.loads(capsys.readouterr().out)["IoU"] == 75


def test_scoring_imports_no_torch(folders):
    code = "import sys; from mmshadow.cli.main import main; main(sys.argv[1:])\n"
    code += "print('torch' in sys.modules)"
    assert run_python(code, "score", "ber", *folders).endswith("False\n")


def test_a_missing_prediction_is_refused(folders, capsys):
    Path("predicted/b.png").unlink()
    assert run_cli("score", "ber", *folders) == 2
    assert "b.bmp" in capsys.readouterr().err


@given(st.integers(0, 1000), st.integers(0, len(pixels.THRESHOLDS) - 1))
def test_the_sweep_equals_thresholding(seed, index):
    rng = np.random.default_rng(seed)
    probability, truth = rng.random((9, 7)), rng.choice(np.uint8([0, 1, 255]), (9, 7))
    direct = pixels.count_pixels(probability > pixels.THRESHOLDS[index], truth)
    assert np.array_equal(pixels.count_at_thresholds(probability, truth)[:, index], direct)


def test_objects_are_found_by_overlap():
    truth, predicted = np.uint8([[1, 1, 0, 1, 0, 0, 0]]), np.array([[0, 1, 0, 0, 0, 1, 1]], bool)
    assert pixels.count_objects(predicted, truth).tolist() == [2, 1, 1]


def test_matching_follows_the_devkit():
    boxes = [Box("person", 10, 10, 30, 60), Box("people", 200, 10, 200, 200, ignore=True)]
    found = np.array(
        [[10, 10, 30, 60, 0.9], [11, 10, 30, 60, 0.8], [210, 20, 9, 9, 0.7], [220, 20, 9, 9, 0.6]]
    )
    outcomes, positives = Scored(found, boxes).match(KAIST_SUBSETS["all"])
    assert (outcomes.tolist(), positives) == ([1, 0, -1, -1], 1)


def test_an_image_with_no_detection_keeps_its_misses():
    person = [Box("person", 10, 10, 30, 60)]
    images = [Scored(np.array([[10, 10, 30, 60, 0.9]]), person), Scored(np.empty((0, 5)), person)]
    assert miss_rate_curves(images, dict(all=Subset()))["all"].log_average() == pytest.approx(50)


@pytest.mark.parametrize("form", ["json", "bbgt"])
def test_kaist_equals_the_devkit(real_data, form, tmp_path):
    folder = real_data / "rgbt" / "kaist-eval"
    annotations = folder / "KAIST_annotation.json"
    if form == "bbgt":
        with tarfile.open(folder / "test-annotations-bbgt.tar.gz") as archive:
            archive.extractall(annotations := tmp_path, filter="data")
    rows = list(csv.DictReader((folder / "expected.csv").read_text().splitlines()))
    methods = {row["method"] for row in rows}
    scores = {name: score_kaist(folder / f"{name}_result.txt", annotations) for name in methods}
    assert len(rows) == 36
    for row in rows:
        assert scores[row["method"]][row["subset"]] == pytest.approx(
            float(row["miss_rate"]), abs=1e-3
        )
