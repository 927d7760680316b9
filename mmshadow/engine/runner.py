"""mmengine's runner, made to run on CPUs, take the fast path and lose no checkpoint."""

import logging
import os
from collections import OrderedDict
from pathlib import Path
from typing import Any

import mmengine.runner
import torch
from mmengine.device import get_device
from mmengine.dist import is_distributed, master_only
from mmengine.logging import MessageHub
from mmengine.model import MMDistributedDataParallel, revert_sync_batchnorm
from mmengine.registry import RUNNERS
from timm.layers import convert_sync_batchnorm
from torch import nn

from mmshadow.engine import checkpoints
from mmshadow.engine.loops import unwrap
from mmshadow.engine.precision import fast_optimizer, keep_freed_memory, lay_out_for_training
from mmshadow.errors import InputError
from mmshadow.io.description import KEY, Description


def _not_about_one_parameter(record: logging.LogRecord) -> bool:
    return not str(record.msg).startswith("paramwise_options")


@RUNNERS.register_module("MMShadowRunner")
class Runner(mmengine.runner.Runner):
    """`plain = True` in the config turns the fast path off."""

    resumed_in_place = False
    _has_loaded: bool

    @property
    def fast(self) -> bool:
        return not self.cfg.get("plain", False)

    @property
    def config_name(self) -> str:
        return Path(self.cfg.filename or "model").stem

    def setup_env(self, env_cfg: dict[str, Any]) -> None:
        if get_device() == "cpu":
            if self.fast:
                keep_freed_memory()
            if self.distributed and not is_distributed():
                torch.distributed.init_process_group("gloo")
        super().setup_env(env_cfg)

    def _log_env(self, env_cfg: dict[str, Any]) -> None:
        self.logger.info(
            f"{self.config_name}: torch {torch.__version__} on {get_device()}, {self.world_size} "
            f"process(es) of {torch.get_num_threads()} thread(s), seed {self.seed}. "
            f"The config and the logs are in {self.log_dir}"
        )

    def get_hooks_info(self) -> str:
        return ", ".join(type(hook).__name__ for hook in self.hooks)

    @master_only
    def dump_config(self) -> None:
        # In the run's own folder: the work folder may be where the user keeps the config.
        self.cfg.dump(Path(self.log_dir, f"{self.config_name}.py"))

    def build_message_hub(self, message_hub: Any = None) -> MessageHub:
        hub = super().build_message_hub(message_hub)
        # mmengine would hand a second runner of the same name the first one's scores.
        hub.load_state_dict(dict(log_scalars=OrderedDict(), runtime_info={}, resumed_keys={}))
        return hub

    def wrap_model(self, model_wrapper_cfg: dict[str, Any] | None, model: nn.Module) -> nn.Module:
        model = model.to(get_device())
        if self.cfg.get("train_cfg"):
            lay_out_for_training(model, fast=self.fast)
        on_gpus = self.distributed and get_device() == "cuda"
        if on_gpus and self.cfg.get("sync_bn"):
            # torch's own conversion drops the activation inside timm's BatchNormAct2d.
            model = convert_sync_batchnorm(model)
        elif not on_gpus and any(isinstance(part, nn.SyncBatchNorm) for part in model.modules()):
            model = revert_sync_batchnorm(model)
        if not self.distributed or not any(p.requires_grad for p in model.parameters()):
            return model
        options = dict(
            device_ids=[int(os.environ["LOCAL_RANK"])] if on_gpus else None,
            broadcast_buffers=False,
            gradient_as_bucket_view=True,
            find_unused_parameters=self.cfg.get("find_unused_parameters", False),
        )
        options |= {key: value for key, value in (model_wrapper_cfg or {}).items() if key != "type"}
        return MMDistributedDataParallel(module=model, **options)

    def build_optim_wrapper(self, optim_wrapper: Any) -> Any:
        if self.fast and isinstance(optim_wrapper, dict) and "optimizer" in optim_wrapper:
            optim_wrapper = fast_optimizer(optim_wrapper, torch.device(get_device()))
        # The constructor logs up to three lines for every parameter.
        self.logger.addFilter(_not_about_one_parameter)
        try:
            return super().build_optim_wrapper(optim_wrapper)
        except (TypeError, KeyError, ValueError) as error:
            raise InputError(
                f"{self.config_name}: check the types and keys in optim_wrapper ({error})"
            ) from error

    def load_or_resume(self) -> None:
        if self._has_loaded:
            return
        self._has_loaded = True
        if self._resume and self._resume_newest():
            return
        if self._load_from is not None:
            self.load_checkpoint(self._load_from)

    def _resume_newest(self) -> bool:
        candidates = checkpoints.step_checkpoints(Path(self.work_dir).resolve())
        if isinstance(self._resume, str):
            self.resumed_in_place = [Path(self._resume).resolve()] == candidates[-1:]
            self.resume(self._resume)
            return True
        for path in reversed(candidates):
            try:
                checkpoints.read_checkpoint(path)
            except InputError as error:
                self.logger.warning(f"Passing over {error}")
            else:
                self.resumed_in_place = True
                self.resume(str(path))
                return True
        if candidates:
            raise InputError(f"{self.work_dir}: no checkpoint there is whole; drop --resume")
        self.logger.info(f"No checkpoint in {self.work_dir}, so starting from the beginning")
        return False

    def load_checkpoint(self, filename: str, *, strict: bool = False) -> dict[str, Any]:
        """Strict unless this runner trains. Nothing in the file is executed."""
        checkpoint = checkpoints.read_checkpoint(filename)
        self.call_hook("after_load_checkpoint", checkpoint=checkpoint)
        model, self._has_loaded = unwrap(self.model), True
        if self._train_loop is not None and not strict:
            checkpoints.load_for_fine_tuning(model, checkpoint, filename)
            return checkpoint
        checkpoints.load_exactly(model, checkpoint, filename)
        if KEY in checkpoint["meta"]:
            saved = Description.from_metadata(checkpoint["meta"], Path(filename))
            wanted = checkpoints.self_contained(self.cfg.model)
            if differing := checkpoints.conflicts(saved.model, wanted):
                raise InputError(
                    f"{filename}: is {saved.name}, with {differing[0]}; use its config"
                )
            if getattr(model, "tunes_threshold", False):
                model.processing.threshold = saved.processing["threshold"]
        return checkpoint

    def resume(self, filename: str) -> None:
        checkpoint = self.load_checkpoint(filename, strict=True)
        if "optimizer" not in checkpoint:
            raise InputError(f"{filename}: holds weights only; resume from an iter_N.pth")
        meta = checkpoint["meta"]
        self.train_loop._epoch, self.train_loop._iter = meta["epoch"], meta["iter"]
        self.set_randomness(**{**self._randomness_cfg, "seed": meta["seed"]})
        self.message_hub.load_state_dict(checkpoint["message_hub"])
        self._resume_optimizer(checkpoint)
        if not self.resumed_in_place:
            self.message_hub.pop_info("best_signed_score")  # That best.pth is another run's.
        self.logger.info(f"Resumed from {filename} at step {self.iter}")

    def _resume_optimizer(self, checkpoint: dict[str, Any]) -> None:
        schedulers, saved = self.param_schedulers or [], checkpoint["optimizer"]
        current = self.optim_wrapper.state_dict()
        rates = [
            [group.get("initial_lr", group["lr"]) for group in x["param_groups"]]
            for x in (saved, current)
        ]
        if (
            checkpoint["meta"].get("max_iters", self.max_iters) == self.max_iters
            and rates[0] == rates[1]
        ):
            for index, scheduler in enumerate(schedulers):
                scheduler.load_state_dict(checkpoint["param_schedulers"][index])
        else:
            # The rate or the length has changed, so walk the new schedule to this step.
            for _ in range(self.iter):
                for scheduler in schedulers:
                    scheduler.step()
            saved = self.optim_wrapper.state_dict() | dict(state=saved["state"])
        optimizer = self.optim_wrapper.optimizer
        for group, now in zip(saved["param_groups"], optimizer.param_groups, strict=False):
            group["fused"] = now.get("fused")
        self.optim_wrapper.load_state_dict(saved)
        # A fused step walks raw memory, so the state must be laid out as its parameter is.
        for parameter, state in optimizer.state.items():
            for name, value in state.items():
                if torch.is_tensor(value) and value.dim() == 4:
                    state[name] = torch.empty_like(parameter).copy_(value)

    @master_only
    def save_checkpoint(
        self,
        out_dir: str,
        filename: str,
        file_client_args: Any = None,
        save_optimizer: bool = True,
        save_param_scheduler: bool = True,
        meta: dict[str, Any] | None = None,
        by_epoch: bool = True,
        backend_args: Any = None,
    ) -> None:
        """mmengine's layout plus the description, streamed to a file that appears only whole."""
        model = unwrap(self.model)
        meta = dict(
            dict(epoch=self.epoch + by_epoch, iter=self.iter + (not by_epoch)) | (meta or {}),
            max_iters=self.max_iters,
            seed=self.seed,
            dataset_meta=getattr(self.train_dataloader.dataset, "metainfo", {}),
        )
        if hasattr(model, "processing"):
            meta[KEY] = checkpoints.describe(model, self.cfg.model, self.config_name).to_json()
        hub = self.message_hub.state_dict()
        hub["runtime_info"].pop("cfg", None)
        checkpoint = dict(meta=meta, state_dict=model.state_dict(), message_hub=hub)
        if save_optimizer:
            checkpoint["optimizer"] = self.optim_wrapper.state_dict()
        if save_param_scheduler:
            checkpoint["param_schedulers"] = [s.state_dict() for s in self.param_schedulers or ()]
        self.call_hook("before_save_checkpoint", checkpoint=checkpoint)
        checkpoints.write_checkpoint(checkpoint, Path(out_dir, filename))
        self.logger.info(f"Saved {Path(out_dir, filename)}")
