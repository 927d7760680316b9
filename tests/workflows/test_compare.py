import csv
import json
import shutil
from pathlib import Path

import cv2
import numpy as np
import pytest
from helpers import photo, run_cli, run_python, small_config
from markdown_it import MarkdownIt

from mmshadow.io.images import write_image
from mmshadow.workflows.compare import runs, saved
from mmshadow.workflows.compare.writing import choose_rows
from mmshadow.workflows.score import score_masks

NAMES = ("1", "1_1", "2", "3")


def band(rows):
    """A 10x10 mask whose top rows are set. The truth has five."""
    return np.repeat((np.arange(10) < rows)[:, None], 10, axis=1).astype(np.uint8) * 255


def write_masks(folder, rows, form="{}.png"):
    for name, count in zip(NAMES, np.broadcast_to(rows, 4), strict=True):
        write_image(Path(folder, form.format(name)), band(count))


def write_run(folder, method, seed, rows, **changes):
    """What `test --out` leaves of a shadow model that marks `rows` of each mask."""
    write_masks("truth", 5)
    write_masks(f"{folder}/predictions", rows)
    counts = [10 * rows, 0, 50 - 10 * rows, 50]
    images = [
        dict(name=name, subset="SBU", scene="", paths=[f"truth/{name}.png"], counts=counts)
        | dict(truth=f"truth/{name}.png", value_map=None)
        for name in NAMES
    ]
    run = dict(name=method, seed=seed, task="shadow", parameters=1_234_567, flops=2 * 10**9)
    run |= dict(size=[10, 10], metrics={"SBU/BER": 50 - 10 * rows, "SBU/images": 4}, images=images)
    Path(folder, "run.json").write_text(json.dumps(run | changes))


def compare(*words):
    return run_cli("compare", *words, "--out", "out")


def read_csv():
    with Path("out/table.csv").open(encoding="utf-8-sig") as file:
        return {row["method"]: row for row in csv.DictReader(file)}


def test_saved_masks_score_as_they_do_alone_and_need_no_torch():
    write_masks("truth", 5)
    write_masks("plain", [1, 2, 7, 4])
    write_masks("better", 4, "{}_pred.png")
    for name in NAMES:
        write_image(Path(f"images/{name}.jpg"), photo(10, 10))
    code = "import sys; from mmshadow.cli.main import main; main(sys.argv[1:]); print(*sys.modules)"
    words = "compare ber truth A=plain B=better --images images --out out"
    assert "torch" not in run_python(code, *words.split()).split()
    table, alone = read_csv(), score_masks("ber", Path("plain"), Path("truth"))
    assert {name: float(table["A"][name]) for name in alone} == pytest.approx(alone)
    assert float(table["B"]["BER difference"]) == pytest.approx(10 - alone["BER"])
    assert Path("out/figure.pdf").read_bytes().startswith(b"%PDF")
    height, width = cv2.imread("out/figure.png").shape[:2]
    assert width / height == pytest.approx(4 / 4, abs=0.1)


def test_runs_of_one_config_are_seeds_and_the_best_is_bold():
    for method, rows in dict(base=(1, 2), ours=(3, 5)).items():
        for seed, count in enumerate(rows):
            write_run(f"runs/{method}/{seed}/test", method, seed, count)
    assert compare("runs/ours", "runs") == 0
    assert Path("out/table.md").read_text().splitlines()[2:4] == [
        "| ours | 2 | 1.23 | 2.00 | **10.00** ± 14.14 | **20.00** ± 28.28 | **0.00** ± 0.00 "
        "| **90.00** ± 14.14 |  |",
        "| base | 2 | 1.23 | 2.00 | 35.00 ± 7.07 | 70.00 ± 14.14 | **0.00** ± 0.00 "
        "| 65.00 ± 7.07 | +25.00 (+10.00, +40.00) |",
    ]
    assert r"\textbf{10.00} $\pm$ 14.14" in Path("out/table.tex").read_text()
    assert compare("runs", "--metrics", "Acc") == 0
    assert "SER" not in read_csv()["ours"] and read_csv()["ours"]["flops"] == "2000000000"


@pytest.mark.parametrize(("task", "headline"), [("drop", "F1"), ("rgbt", "MR")])
def test_a_tested_run_keeps_its_score_and_is_drawn(task, headline, rendered, trained):
    from mmshadow.workflows.test import test

    metrics = test(small_config(task, rendered), trained[task], out=Path("runs/test"))
    shutil.copytree("runs", "again")
    assert compare("one=runs", "two=again") == 0
    key = min((key for key in metrics if key.endswith(headline)), key=len)
    assert float(read_csv()["two"][headline]) == pytest.approx(metrics[key])
    assert float(read_csv()["two"][f"{headline} difference high"]) == 0
    study = runs.read_runs([(None, Path("runs"))])
    ((run,),) = study.methods.values()
    whole = np.ones((1, len(study.examples)), int)
    assert run.headlines[key].score(whole) == pytest.approx([metrics[key]])
    assert [cell.image.shape[:2] for cell in study.row(0)] == [(128, 160)] * 4


def test_a_rigs_run_is_drawn_on_its_canvas():
    write_image(Path("v.png"), photo(40, 30))
    write_image(Path("t.png"), photo(30, 15))
    matrix = [[2, 0, -19.5], [0, 2, 0.5], [0, 0, 1]]
    image = dict(name="0", subset="", scene="", paths=["v.png", "t.png"], labels=[0, 0])
    image |= dict(rig=dict(visible_size=[40, 30], thermal_size=[30, 15], matrix=matrix))
    image |= dict(boxes=[["person", 2, 2, 8, 20, 0, False]])
    image |= dict(detections=[[40, 2, 8, 20, 0.1], [2, 3, 8, 20, 0.9]])
    write_run("run", "m", 0, 3, task="rgbt", classes=["person"], images=[image], metrics={})
    row = runs.read_runs([(None, Path("run"))]).row(0)
    assert [cell.image.shape[:2] for cell in row] == [(30, 60)] * 4
    assert list(row[-1].boxes.values()) == [[[2, 3, 8, 20]], []]


def test_users_text_stays_text():
    write_masks("truth", 5)
    names = [
        "=SUM(A1)",
        "[x](y) | *b* <i> &amp;",
        r"$\oops{a_b}$ 5% #1 --",
        "lr=0.1 é",
        "two\nlines",
    ]
    assert compare("f1", "truth", *(f"{name}=truth" for name in names)) == 0
    shown = [*names[:-1], "two lines"]
    tokens = MarkdownIt().enable("table").parse(Path("out/table.md").read_text())
    firsts = [tokens[i + 2].children for i, x in enumerate(tokens) if x.type == "tr_open"][1:]
    assert [[(x.type, x.content) for x in cell] for cell in firsts] == [
        [("text", name)] for name in shown
    ]
    assert list(read_csv()) == ["'=SUM(A1)", *shown[1:]]
    latex = Path("out/table.tex").read_text()
    assert r"\$\textbackslash{}oops\{a\_b\}\$ 5\% \#1 -{}- &" in latex
    assert "\n{[}x{]}(y) \\textbar{} {*}b{*} \\textless{}i\\textgreater{} \\&amp; &" in latex


@pytest.mark.parametrize(
    ("changes", "complaint"),
    [
        (dict(seed=0), "both seed 0 of m"),
        (dict(size=[20, 20]), "NAME=FOLDER"),
        (dict(task="drop"), "one task"),
        (dict(images=None), "run that again"),
    ],
)
def test_runs_that_do_not_belong_together_are_refused(changes, complaint, capsys):
    write_run("runs/0", "m", 0, 3)
    write_run("runs/1", "m", **dict(seed=1, rows=4) | changes)
    assert compare("runs") == 2
    assert complaint in capsys.readouterr().err and not Path("out").exists()
    assert compare("one=runs/0", "two=runs/1") == (2 if changes.keys() & {"task", "images"} else 0)


def test_runs_on_other_images_are_refused(capsys):
    write_run("runs/0", "m", 0, 3)
    write_run(
        "runs/1", "n", 0, 3, images=json.loads(Path("runs/0/run.json").read_text())["images"][1:]
    )
    assert compare("runs") == 2
    assert "differ in their test images" in capsys.readouterr().err


def test_an_untested_run_is_told_its_command(capsys):
    write_run("runs/0/test", "m", 0, 3)
    for name in ("0/best.pth", "0/before_2026/best.pth", "my 1/best.pth", "my 1/2026/m.py"):
        Path("runs", name).parent.mkdir(exist_ok=True)
        Path("runs", name).touch()
    assert compare("runs") == 2
    command = "mmshadow test 'runs/my 1/2026/m.py' 'runs/my 1/best.pth' --out 'runs/my 1/test'"
    assert command in capsys.readouterr().err


def test_a_run_that_was_tested_twice_does_not_stand_in_for_another():
    for seed in (0, 1):
        write_run(f"runs/0/test{seed}", "m", seed, 3)
        Path(f"runs/{seed}").mkdir(exist_ok=True)
        Path(f"runs/{seed}/best.pth").touch()
    assert compare("runs") == 2


def test_a_run_takes_the_name_of_its_nearest_named_folder():
    write_run("runs/a", "m", 0, 3)
    write_run("runs/b", "m", 0, 4)
    assert compare("runs", "λ ≤ 2=runs/b") == 0
    assert list(read_csv()) == ["m", "λ ≤ 2"]
    assert r"$\lambda$ $\leq$ 2 &" in Path("out/table.tex").read_text()


def test_one_folder_is_one_seed_however_it_is_written():
    write_masks("truth", 5)
    assert compare("ber", "truth", "A=truth", "A=./truth/") == 0
    assert read_csv()["A"]["seeds"] == "1"


def test_runs_still_compare_away_from_their_data():
    write_run("runs/0", "m", 0, 3)
    Path("truth").rename("elsewhere")
    assert compare("runs") == 0
    assert read_csv()["m"]["BER"] == "20.0"


def test_an_edited_table_is_kept(capsys):
    write_masks("truth", 5)
    assert compare("ber", "truth", "A=truth") == 0
    Path("out/table.tex").write_text("mine")
    assert compare("ber", "truth", "B=truth") == 2
    assert Path("out/table.tex").read_text() == "mine" and "A" in read_csv()


def test_the_figures_rows_run_from_easy_to_hard():
    write_masks("truth", [5, 5, 0, 5])
    write_masks("found", [1, 5, 0, 3])
    study = saved.read_masks("shadow", Path("truth"), [("A", Path("found"))])
    assert choose_rows(study, 5) == [1, 3, 0]
    assert choose_rows(study, 5, ["2"]) == [2]
    assert [cell.image.sum() // 2550 for cell in study.row(3)] == [5, 3]


def test_names_pair_up_and_no_method_may_leave_out_an_image(capsys):
    write_masks("truth", [1, 2, 3, 4], "{}_gt.png")
    write_masks("one", [1, 2, 3, 4], "{}_pred.png")
    write_masks("two", [1, 2, 3, 4], "{}-final.png")
    assert compare("f1", "truth", "A=one", "B=two/*-final.png") == 0
    assert [row["F1"] for row in read_csv().values()] == ["100.0"] * 2
    Path("one/2_pred.png").unlink()
    assert compare("f1", "truth", "A=one") == 2
    assert "2_gt.png: has no partner" in capsys.readouterr().err


def test_published_kaist_results_give_the_devkits_figures(real_data):
    folder = real_data / "rgbt" / "kaist-eval"
    results = [f"{name}={folder / f'{name}_result.txt'}" for name in ("MSDS-RCNN", "INSANet")]
    assert compare("kaist", folder / "KAIST_annotation.json", *results) == 0
    ours = {
        key: float(value) for key, value in read_csv()["INSANet"].items() if "MR" in key and value
    }
    assert [ours[key] for key in ("MR", "day MR", "night MR", "MR difference")] == pytest.approx(
        [5.762, 6.631, 4.202, 5.762 - 11.336], abs=0.002
    )
    assert ours["MR difference low"] < ours["MR difference"] < ours["MR difference high"] < 0
    assert Path("out/miss_rate.pdf").exists()
