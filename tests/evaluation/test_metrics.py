import pytest
import torch

from mmshadow.evaluation.metrics import BoxAPMetric, MissRateMetric
from mmshadow.io import kaist
from mmshadow.io.boxes import Box


def _evaluate(metric, found):
    metric.dataset_meta = dict(classes=("person", "car"))
    rows = torch.tensor(found, dtype=torch.float32).reshape(-1, 6)
    boxes = [
        Box("person", 10, 10, 30, 60),
        Box("car", 99, 10, 60, 60),
        Box("crowd", 300, 0, 99, 99, ignore=True),
    ]
    predicted = dict(bboxes=rows[:, :4], scores=rows[:, 4], labels=rows[:, 5].long())
    metric.process(None, [dict(annotation=boxes, scene="night", pred_instances=predicted)])
    return metric.evaluate(1)


HIT, ON_CAR, IN_CROWD = (
    [10, 10, 40, 70, 0.5, 0],
    [99, 10, 159, 70, 0.9, 0],
    [310, 9, 330, 50, 0.9, 0],
)


@pytest.mark.parametrize(
    ("found", "expected"), [([], 0), ([HIT], 1), ([IN_CROWD, HIT], 1), ([ON_CAR, HIT], 0.5)]
)
def test_average_precision(found, expected):
    scores = _evaluate(BoxAPMetric(), found)
    assert scores["person_AP50"] == scores["night/person_AP50"] == pytest.approx(expected)
    assert scores["AP50"] == pytest.approx(expected / 2)


def test_miss_rate_and_its_result_file(tmp_path):
    assert _evaluate(MissRateMetric(), [])["MR"] == pytest.approx(100)
    metric = MissRateMetric(protocol="kaist")
    assert _evaluate(metric, [IN_CROWD, HIT])["night/MR"] < 1e-6
    metric.write_files(tmp_path)
    assert kaist.read_results(tmp_path / "kaist_results.txt", 1)[0][1].tolist() == [
        10,
        10,
        30,
        60,
        0.5,
    ]
