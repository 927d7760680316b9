"""`mmshadow compare`."""

from argparse import Namespace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from mmshadow.cli import common
from mmshadow.cli.scoring import value_pair
from mmshadow.errors import InputError

if TYPE_CHECKING:
    from mmshadow.workflows.compare.study import Study

MASK_TASKS = {"ber": "shadow", "f1": "drop"}
MAX_ROWS = 30
USAGE = """%(prog)s [NAME=]WORK_DIR... --out D [options]
       %(prog)s ber|f1|kaist TRUTH NAME=PATH... [--images DIR] --out D [options]"""


def _named(word: str) -> tuple[str | None, Path]:
    """Both a name and a path may hold `=`, so the cut is the first that leaves a real path."""
    if "=" not in word or Path(word).exists():
        return None, Path(word)
    cuts = [(word[:i], word[i + 1 :]) for i, sign in enumerate(word) if sign == "="]
    name, path = next((cut for cut in cuts if Path(cut[1]).exists()), cuts[0])
    if not (name.strip() and path):
        raise InputError(f"{word}: write NAME=PATH")
    # A shell leaves the ~ of NAME=~/path alone.
    return name, Path(path).expanduser()


def _read(args: Namespace) -> "Study":
    from mmshadow.workflows.compare import runs, saved

    kind, *words = args.inputs
    if args.value_map and kind not in MASK_TASKS:
        raise InputError("--value-map is for `compare ber` and `compare f1`")
    if kind not in (*MASK_TASKS, "kaist"):
        if args.images:
            raise InputError("--images is for saved predictions; a run knows its own images")
        return runs.read_runs([_named(word) for word in args.inputs])
    if len(words) < 2 or len(args.images) > 2:
        raise InputError(f"write: compare {kind} TRUTH NAME=PATH... [--images DIR [--images DIR]]")
    truth = Path(words[0])
    given = [(name or str(path), path) for name, path in map(_named, words[1:])]
    named = list({(name, path.resolve()): (name, path) for name, path in given}.values())
    if kind == "kaist":
        return saved.read_kaist(truth, named, images=args.images)
    task = MASK_TASKS[kind]
    return saved.read_masks(task, truth, named, images=args.images, value_map=args.value_map)


def compare(args: Namespace) -> None:
    """make a table and a figure from tested runs, or from any methods' saved predictions"""
    from mmshadow.workflows.compare.writing import write_study

    if not 1 <= args.rows <= MAX_ROWS or len(args.show) > MAX_ROWS:
        raise InputError(f"the figure takes 1 to {MAX_ROWS} rows")
    table = write_study(_read(args), args.out, metrics=args.metrics, rows=args.rows, show=args.show)
    common.print_table(table.cells())
    print(f"Wrote the table (.md, .csv, .tex) and the figure (.pdf, .png) to {args.out}")


def add_commands(commands: Any) -> None:
    parser = common.add_command(commands, "compare", compare)
    parser.usage = USAGE
    parser.add_argument(
        "inputs",
        nargs="+",
        metavar="INPUT",
        help="the first method is the baseline; a name that comes again is another seed",
    )
    parser.add_argument("--out", type=Path, required=True, help="the folder for the results")
    parser.add_argument(
        "--images",
        type=Path,
        action="append",
        default=[],
        metavar="DIR",
        help="the test images, for the figure; give it twice for a pair",
    )
    parser.add_argument(
        "--metrics", nargs="+", default=[], metavar="NAME", help="the columns, such as night/MR"
    )
    parser.add_argument("--rows", type=int, default=5, help="the figure's rows, from easy to hard")
    parser.add_argument(
        "--show", nargs="+", default=[], metavar="NAME", help="draw these images instead"
    )
    parser.add_argument(
        "--value-map", type=value_pair, nargs="+", metavar="STORED=LABEL", help="as for `score`"
    )
