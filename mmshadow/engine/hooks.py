"""Hooks that save checkpoints, stop a diverged run and draw results."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Literal

from mmengine.dist import is_main_process
from mmengine.hooks import Hook
from mmengine.registry import HOOKS

from mmshadow.engine.checkpoints import all_finite, step_checkpoints
from mmshadow.engine.loops import unwrap
from mmshadow.errors import InputError
from mmshadow.io.files import set_aside
from mmshadow.io.images import write_image
from mmshadow.visualization.overlays import contact_sheet

BEST_FILE = "best.pth"


@HOOKS.register_module()
class SafeCheckpointHook(Hook):
    """Writes `iter_N.pth` and `best.pth`. An old file goes only after a new one is whole.

    A checkpoint that is due waits for that step's validation, so it holds the tuned threshold.
    """

    priority = "VERY_LOW"

    def __init__(
        self,
        *,
        interval: int = 1000,
        max_keep_ckpts: int = 2,
        save_best: str | None = None,
        rule: Literal["less", "greater"] = "greater",
        by_epoch: Literal[False] = False,
    ) -> None:
        if by_epoch:
            raise InputError("SafeCheckpointHook counts iterations; use CheckpointHook for epochs")
        self.interval, self.max_keep_ckpts = interval, max_keep_ckpts
        self.save_best, self.sign = save_best, -1 if rule == "less" else 1
        self.due = False
        self.owns_folder = False

    def before_train(self, runner: Any) -> None:
        self.owns_folder = runner.resumed_in_place

    def after_train_iter(
        self, runner: Any, batch_idx: int, data_batch: Any = None, outputs: Any = None
    ) -> None:
        self.due = self.every_n_train_iters(runner, self.interval)

    def before_train_iter(self, runner: Any, batch_idx: int, data_batch: Any = None) -> None:
        self._save_if_due(runner)

    def after_train(self, runner: Any) -> None:
        self.due = True
        self._save_if_due(runner)

    after_broken_val = after_train

    def after_val_epoch(self, runner: Any, metrics: Any = None) -> None:
        if self.save_best is None:
            return
        if self.save_best not in metrics:
            raise InputError(f"save_best={self.save_best!r} is none of {', '.join(metrics)}")
        score = self.sign * metrics[self.save_best]
        if score >= runner.message_hub.get_info("best_signed_score", -math.inf):
            runner.message_hub.update_info("best_signed_score", score)
            self._save(runner, BEST_FILE, resumable=False)
            # Resuming from an earlier step would forget this score, and replace it with a worse.
            self.due = True

    def _save_if_due(self, runner: Any) -> None:
        if self.due and is_main_process():
            newest = self._save(runner, f"iter_{runner.iter}.pth", resumable=True)
            Path(runner.work_dir, "last_checkpoint").write_text(str(newest))
            saved = step_checkpoints(newest.parent)
            earlier = saved[: saved.index(newest) + 1]
            for old in earlier[: -self.max_keep_ckpts] if self.max_keep_ckpts > 0 else ():
                old.unlink()
        self.due = False

    def _save(self, runner: Any, name: str, *, resumable: bool) -> Path:
        if not all_finite(runner.model):
            raise InputError(f"The weights are not finite at step {runner.iter}; lower the rate")
        if is_main_process() and not self.owns_folder:
            self._set_earlier_run_aside(runner)
        runner.save_checkpoint(
            runner.work_dir,
            name,
            save_optimizer=resumable,
            save_param_scheduler=resumable,
            meta=dict(iter=runner.iter),
            by_epoch=False,
        )
        return Path(runner.work_dir, name)

    def _set_earlier_run_aside(self, runner: Any) -> None:
        folder = Path(runner.work_dir)
        if earlier := [*step_checkpoints(folder), *folder.glob(BEST_FILE)]:
            aside = set_aside(earlier, folder)
            runner.logger.info(f"Moved an earlier run's checkpoints to {aside}")
        self.owns_folder = True


@HOOKS.register_module()
class FiniteLossHook(Hook):
    """Stops the run once the loss has been NaN or infinite for `patience` steps in a row."""

    def __init__(self, *, patience: int = 20) -> None:
        self.patience, self.streak = patience, 0

    def after_train_iter(
        self, runner: Any, batch_idx: int, data_batch: Any = None, outputs: Any = None
    ) -> None:
        self.streak = 0 if outputs["loss"].isfinite() else self.streak + 1
        if self.streak >= self.patience:
            raise InputError(f"The loss is not finite at step {runner.iter + 1}; lower the rate")


@HOOKS.register_module()
class PictureHook(Hook):
    """Draws each test result, and with `maps` the model's inner maps beside it."""

    def __init__(self, *, folder: str, maps: bool = False) -> None:
        self.folder, self.maps = Path(folder), maps

    def after_test_iter(
        self, runner: Any, batch_idx: int, data_batch: Any = None, outputs: Sequence[Any] = ()
    ) -> None:
        model = unwrap(runner.model)
        for sample in outputs:
            picture = model.draw(sample.result)
            write_image(self.folder / "overlays" / f"{sample.name}.jpg", picture)
            if self.maps:
                sheet = contact_sheet({"result": picture} | model.explain(sample.result.images))
                write_image(self.folder / "maps" / f"{sample.name}.jpg", sheet)
