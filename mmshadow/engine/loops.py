"""Training that resumes exactly, and validation that draws the same samples every time."""

from typing import Any

import torch
from mmengine.dist import get_rank
from mmengine.hooks import EMAHook
from mmengine.registry import LOOPS
from mmengine.runner import IterBasedTrainLoop, Runner, ValLoop
from torch import nn

from mmshadow.engine.precision import fast_autocast
from mmshadow.engine.seeding import derive_seed, sampler_of, seeded_batches, training_batches
from mmshadow.engine.state import is_plain, unwrap


@LOOPS.register_module()
class SeededTrainLoop(IterBasedTrainLoop):
    """Seeds every sample and every step, so a resumed run repeats an unbroken one.

    Fine-tuning scores its starting weights first, so the best checkpoint is never worse.
    """

    def __init__(
        self,
        runner: Runner,
        dataloader: Any,
        max_iters: int,
        val_begin: int = 1,
        val_interval: int = 1000,
    ) -> None:
        # The base class starts workers on the loader that it is given, so it gets one with none.
        loader = runner.build_dataloader(dataloader, seed=runner.seed)
        idle = torch.utils.data.DataLoader(loader.dataset)
        super().__init__(runner, idle, max_iters, val_begin, val_interval)
        self.dataloader, self.first_seed = loader, runner.seed

    def run(self) -> nn.Module:
        runner = self.runner
        runner.call_hook("before_train")
        runner.call_hook("before_train_epoch")
        # Resuming has brought back the run's own seed since the sampler was built.
        if getattr(sampler := sampler_of(self.dataloader), "seed", None) == self.first_seed:
            sampler.seed = runner.seed
        draws = training_batches(self.dataloader, runner.seed, self._iter)
        batches = seeded_batches(self.dataloader, draws)
        if runner._has_loaded and self._iter == 0:
            self._validate()
        runner.model.train()
        while self._iter < self._max_iters and not self.stop_training:
            batch = next(batches)
            torch.manual_seed(derive_seed(runner.seed, get_rank(), self._iter))
            self.run_iter(batch)
            due = self._iter >= self.val_begin and self._iter % self.val_interval == 0
            if due and self._iter < self._max_iters:
                self._validate()
        # Outside the loop, so that a run that broke in its last validation resumes with it.
        self._validate()
        runner.call_hook("after_train_epoch")
        runner.call_hook("after_train")
        return runner.model

    def _validate(self) -> None:
        if self.runner.val_loop is None:
            return
        try:
            self.runner.val_loop.run()
        except (Exception, KeyboardInterrupt):
            self.runner.call_hook("after_broken_val")
            raise
        self.runner.model.train()


@LOOPS.register_module()
class TuningValLoop(ValLoop):
    """Seeds each sample, so that scores and thresholds on augmented data can be compared."""

    def run(self) -> dict[str, float]:
        runner = self.runner
        runner.call_hook("before_val")
        runner.call_hook("before_val_epoch")
        try:
            metrics = self._score()
        except (Exception, KeyboardInterrupt):
            # A checkpoint follows, which must not take the averaged weights for the trained ones.
            for hook in runner.hooks:
                if isinstance(hook, EMAHook):
                    hook.after_val_epoch(runner)
            raise
        runner.call_hook("after_val_epoch", metrics=metrics)
        runner.call_hook("after_val")
        return metrics

    def _score(self) -> dict[str, float]:
        device = unwrap(self.runner.model.eval()).data_preprocessor.device
        draws = [[(index, index) for index in batch] for batch in self.dataloader.batch_sampler]
        for index, batch in enumerate(seeded_batches(self.dataloader, draws)):
            self.runner.call_hook("before_val_iter", batch_idx=index, data_batch=batch)
            with torch.no_grad(), fast_autocast(device, not is_plain(self.runner)):
                outputs = self.runner.model.val_step(batch)
            self.evaluator.process(data_samples=outputs, data_batch=batch)
            self.runner.call_hook(
                "after_val_iter", batch_idx=index, data_batch=batch, outputs=outputs
            )
        return self.evaluator.evaluate(len(self.dataloader.dataset))
