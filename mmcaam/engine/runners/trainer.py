"""The runner of a single stage."""

import copy
from pathlib import Path
from typing import Any

import torch
from mmengine.device import get_device
from mmengine.dist import broadcast, master_only
from mmengine.hooks import EMAHook
from mmengine.logging import MessageHub
from mmengine.model import BaseTTAModel, is_model_wrapper
from mmengine.runner import Runner

from mmcaam.compat.allocator import keep_freed_memory
from mmcaam.compat.distributed import wrap_for_cpus
from mmcaam.compat.message_hub import DeferringMessageHub
from mmcaam.datasets.batch_loading import load_by_request
from mmcaam.models import CausalClassifier
from mmcaam.models.utils import extract_streams
from mmcaam.structures import Features
from mmcaam.structures.model_file import FORMAT_VERSION, ModelFile, check_format
from mmcaam.utils.errors import UserError, bullet_list
from mmcaam.utils.files import atomic_path

from ..features.feature_pass import Extractor, extract_features
from ..hooks.exact_resume_hook import ExactResumeHook
from ..hooks.finite_loss_hook import FiniteLossHook
from ..incremental.step_hook import StepHook
from ..run_directory import MODEL_FILE
from ..stage.data import StageData


class StageRunner(Runner):
    """mmengine's runner, with exact resume, atomic checkpoints, and what mmcaam's hooks ask of it.

    Attributes:
        data: The stage's data sets, which are already built and checked.
        previous_file: The previous stage's ``model.pth``, if there is one.
        is_resuming: True while a checkpoint is being loaded to resume from, and not for its weights alone.
        refits: The names of the refits that the model's weights have had.
        stored: The optional entries of ``model.pth`` that hooks have made.
        step: In an incremental step, what its hooks share.
        tested_file: In a test of a ``model.pth``, its content. None in training, and for a checkpoint.
    """

    data: StageData
    previous_file: Path | None = None
    is_resuming = False
    refits: list[str]
    stored: dict[str, Any]
    step: StepHook | None = None
    tested_file: dict | None = None
    _trains = False

    @property
    def bare_model(self) -> Any:
        model = self.model.module if is_model_wrapper(self.model) else self.model
        return model.module if isinstance(model, BaseTTAModel) else model

    @property
    def train_sampler(self) -> Any:
        return self.train_dataloader.sampler.sampler

    @property
    def results_dir(self) -> Path:
        """Where figures go. A test leaves a trained run's files as they are, and uses its own log folder."""
        holds_a_run = not self._trains and Path(self.work_dir, MODEL_FILE).exists()
        return Path(self.log_dir if holds_a_run else self.work_dir)

    def previous_model(self) -> Any:
        """Rebuild the previous stage's model, in eval mode and outside this stage's module tree."""
        assert self.previous_file is not None
        return ModelFile.load(self.previous_file).build().to(get_device())

    def training_features(self, model: Any, extract: Extractor = extract_streams) -> Features:
        """Run one feature pass over the training set, without augmentation."""
        loader = self.cfg.train_dataloader
        return extract_features(
            model, self.data.plain_batches, loader.batch_size, loader.get('num_workers', 0), extract
        )

    def finish_model(self) -> None:
        """Make the model what is tested and saved: ``EMAHook``'s averages, as finishing hooks leave them."""
        checkpoint = {'meta': {}, 'state_dict': self.bare_model.state_dict()}
        for hook in [hook for hook in self.hooks if isinstance(hook, EMAHook)]:
            if self._trains:
                hook.before_save_checkpoint(self, checkpoint)
                self.bare_model.load_state_dict(checkpoint['state_dict'])
            # It would swap its averages in again for the test.
            self.hooks.remove(hook)
        self.call_hook('finish_model')

    def restart_model(self) -> None:
        """Draw new weights into the same parameters, which DDP and the optimiser hold, and drop momentum."""
        fresh = self.build_model(copy.deepcopy(self.cfg.model))
        fresh.init_weights()
        self.bare_model.load_state_dict(fresh.state_dict())
        for tensor in self.bare_model.state_dict().values():
            broadcast(tensor)
        self.optim_wrapper.optimizer.state.clear()

    def train(self) -> Any:
        self._trains = True
        self.register_hook(ExactResumeHook())
        self.register_hook(FiniteLossHook())
        if isinstance(self.bare_model, CausalClassifier):
            self.bare_model.class_counts.copy_(torch.tensor(self.data.class_counts))
        if get_device() == 'cpu' and self.cfg.train_cfg.get('max_epochs') != 0:
            keep_freed_memory()
        model = super().train()
        self.finish_model()
        return model

    def dump_config(self) -> None:
        """Upstream would replace a config that lies in the run's directory with its expanded copy."""
        if Path(self.cfg.filename or '.').resolve().parent != Path(self.work_dir).resolve():
            super().dump_config()

    def load_or_resume(self) -> None:
        super().load_or_resume()
        if not self._trains:
            self.finish_model()

    def build_evaluator(self, evaluator: Any) -> Any:
        return self.data.inform(super().build_evaluator(evaluator))

    def build_message_hub(self, message_hub: dict | None = None) -> MessageHub:
        return DeferringMessageHub.as_current(self.experiment_name)

    def _maybe_compile(self, target: str) -> None:
        """Upstream compiles the whole step, which every new learning rate would make it do again."""
        options = self.cfg.get('compile')
        if not isinstance(self.bare_model, CausalClassifier):
            super()._maybe_compile(target)
        elif options or options == {}:
            self.bare_model.compile_training(**({} if options is True else options))

    def wrap_model(self, model_wrapper_cfg: dict | None, model: Any) -> Any:
        if get_device() == 'cuda' and isinstance(model, CausalClassifier):
            # cuDNN would convert the weights to the images' layout in every step.
            model.to(memory_format=model.data_preprocessor.memory_format)
        if self.distributed and get_device() == 'cpu':
            return wrap_for_cpus(model, self.cfg.get('find_unused_parameters', False))
        return super().wrap_model(model_wrapper_cfg, model)

    def build_dataloader(self, dataloader: Any, seed: int | None = None, diff_rank_seed: bool = False) -> Any:
        training = dataloader is self._train_dataloader
        built = super().build_dataloader(self.data.attach(dataloader, training), seed, diff_rank_seed)
        return load_by_request(built, self.seed, get_device()) if training else built

    @master_only
    def save_checkpoint(self, out_dir: str, filename: str, *args: Any, **kwargs: Any) -> None:
        kwargs['meta'] = {**(kwargs.get('meta') or {}), 'format_version': FORMAT_VERSION}
        Path(out_dir).mkdir(parents=True, exist_ok=True)
        with atomic_path(Path(out_dir, filename)) as partial:
            super().save_checkpoint(out_dir, partial.name, *args, **kwargs)

    def resume(self, filename: str, **kwargs: Any) -> None:
        self.is_resuming = True
        super().resume(filename, **kwargs)
        self.is_resuming = False
        if self.message_hub.get_info('max_iters') != self.max_iters:
            self.logger.warning(
                "The run's length has changed, but its learning rate keeps the checkpoint's schedule, "
                'and stays where that ends. For a new schedule, start a new run with load_from.'
            )

    def load_checkpoint(self, filename: str, *args: Any, **kwargs: Any) -> dict:
        """As upstream, but only the start of a new training may use weights that do not all fit."""
        checkpoint = super().load_checkpoint(filename, *args, **kwargs)
        check_format(checkpoint, filename)
        if self.is_resuming or not self._trains:
            _require_fit(checkpoint.get('state_dict', checkpoint), self.bare_model, filename)
        if not self._trains and 'classes' in checkpoint:
            self.tested_file, self.refits = checkpoint, list(checkpoint.get('refits', ()))
        return checkpoint

    def close(self) -> None:
        """Close the log, and leave mmengine's tables of global instances, which would keep this run alive."""
        for handler in self.logger.handlers:
            handler.close()
        MessageHub._instance_dict.pop(self.message_hub.instance_name, None)
        for instance in (self.logger, self.visualizer):
            type(instance)._instance_dict.pop(instance.instance_name, None)


def _require_fit(state_dict: dict, model: Any, filename: str) -> None:
    saved = {key.removeprefix('module.'): value for key, value in state_dict.items()}
    misfits = [
        f'{key}: needs {list(own.shape)}, has {list(saved[key].shape) if key in saved else "nothing"}'
        for key, own in model.state_dict().items()
        if key not in saved or saved[key].shape != own.shape
    ]
    if misfits:
        raise UserError(
            f"{filename} does not fit this config's model. Use the config that it was trained with.\n"
            + bullet_list(misfits, limit=3)
        )
