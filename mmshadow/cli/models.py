"""The commands that take a trained model."""

import importlib
import json
import sys
from argparse import ArgumentParser, Namespace
from contextlib import redirect_stdout
from pathlib import Path
from typing import TYPE_CHECKING, Any

from mmshadow.cli import common
from mmshadow.errors import InputError

if TYPE_CHECKING:
    from mmshadow.inference.predictor import Predictor


def import_own_parts(args: Namespace) -> None:
    for name in args.imports:
        importlib.import_module("mmshadow.register")
        path = Path(name)
        sys.path.append(str(path.absolute().parent))
        try:
            importlib.import_module(path.name.removesuffix(".py"))
        except ModuleNotFoundError as error:
            raise InputError(f"--import {name}: {error}") from error


def load_predictor(args: Namespace, **options: Any) -> "Predictor":
    from mmshadow.inference.loading import load

    import_own_parts(args)
    return load(args.model, device=args.device, plain=args.plain, **options)


def stored_options(args: Namespace) -> dict[str, Any]:
    return common.processing_options(args) | dict(rig=args.rig, classes=args.classes)


def predict(args: Namespace) -> None:
    """run a model on images, folders or video"""
    from mmshadow.io.processes import launched_share
    from mmshadow.workflows.predict import predict

    share, options = launched_share(args.launcher), stored_options(args)
    count = predict(
        load_predictor(args, mask_only=not args.labels, inner_maps=args.show_maps, **options),
        [source for source in (args.input, args.second) if source is not None],
        args.out,
        maps=args.show_maps,
        labels=args.labels,
        camera=args.camera,
        offset=args.offset,
        share=share,
    )
    print(f"Wrote {count} result(s) to {args.out}")


def export(args: Namespace) -> None:
    """write a model as ONNX, or as slim safetensors"""
    from mmshadow.inference.export import export

    import_own_parts(args)
    export(args.model, args.out, half=args.half, whole=args.end_to_end, **stored_options(args))
    print(f"Wrote {args.out} ({args.out.stat().st_size / 1e6:.1f} MB)")


def benchmark(args: Namespace) -> None:
    """time a config or a model on the fast path, beside the plain path and a yardstick"""
    from mmshadow.workflows.benchmark import benchmark
    from mmshadow.workflows.configs import parse_options

    import_own_parts(args)
    with redirect_stdout(sys.stderr):
        figures = benchmark(
            args.model,
            device=args.device,
            repeats=args.repeats,
            train=not args.no_train,
            compiled=args.compile,
            size=args.size,
            options=parse_options(args.cfg_options),
        )
    if args.json:
        print(json.dumps(figures))
    else:
        common.print_table([[key.replace("_", " "), str(value)] for key, value in figures.items()])


def list_all(args: Namespace) -> None:
    """show the starter models and the shipped configs"""
    from mmshadow import zoo
    from mmshadow.workflows.catalog import CONFIGS, shipped_configs

    print("Starter models")
    for name, path in zoo.starters().items():
        print(f"  {name:<12} {path.stat().st_size / 1e6:4.1f} MB  card: {path.with_suffix('.md')}")
    print(f"\nConfigs, in {CONFIGS}")
    for name, path in shipped_configs().items():
        print(f"  {name:<36} mmshadow::{path.relative_to(CONFIGS).as_posix()}")


def add_model_options(parser: ArgumentParser, *, runs: bool = True) -> None:
    parser.add_argument("model", help="a starter model's name, a checkpoint or an exported file")
    parser.add_argument(
        "--import",
        dest="imports",
        action="append",
        default=[],
        metavar="MODULE",
        help="a module or .py file that registers parts of your own",
    )
    if runs:
        parser.add_argument("--device", help="a torch device, such as cpu or cuda:1")
        parser.add_argument("--plain", action="store_true", help="plain fp32 PyTorch")


def add_stored_options(parser: ArgumentParser) -> None:
    common.add_processing_options(parser)
    parser.add_argument("--rig", type=Path, help="the cameras' warp, from `mmshadow align`")
    parser.add_argument("--classes", nargs="+", metavar="NAME", help="report only these classes")


def add_commands(commands: Any) -> None:
    parser = common.add_command(commands, "predict", predict)
    add_model_options(parser)
    parser.add_argument("input", help="an image, folder, video or stream: earlier or visible")
    parser.add_argument("second", nargs="?", help="for a pair: later or thermal")
    parser.add_argument("--out", type=Path, required=True, help="the folder for the results")
    parser.add_argument("--show-maps", action="store_true", help="also draw the inner maps")
    parser.add_argument("--labels", action="store_true", help="also write training labels")
    parser.add_argument("--camera", choices=["visible", "thermal"], help="the only input's camera")
    parser.add_argument(
        "--offset", type=float, default=0.0, help="seconds by which the second video runs late"
    )
    parser.add_argument(
        "--launcher",
        choices=["none", "pytorch", "slurm", "mpi"],
        default="none",
        help="share a folder out among the processes that this started",
    )
    add_stored_options(parser)

    parser = common.add_command(commands, "export", export)
    add_model_options(parser, runs=False)
    parser.add_argument("--out", type=Path, required=True, help="a .onnx or .safetensors file")
    parser.add_argument("--half", action="store_true", help="safetensors: store kernels as fp16")
    parser.add_argument(
        "--end-to-end", action="store_true", help="ONNX: add resizing, the threshold and NMS"
    )
    add_stored_options(parser)

    parser = common.add_command(commands, "benchmark", benchmark)
    add_model_options(parser, runs=False)
    parser.add_argument("--device", help="a torch device (default: a GPU if there is one)")
    parser.add_argument("--repeats", type=int, default=9, help="timed runs of each path")
    parser.add_argument("--no-train", action="store_true", help="for a config, skip training")
    parser.add_argument("--compile", action="store_true", help="compile the training step")
    parser.add_argument("--size", type=common.size, help="the network's input in prediction")
    common.add_overrides(parser)
    parser.add_argument("--json", action="store_true", help="print one JSON object")

    common.add_command(commands, "list", list_all)
