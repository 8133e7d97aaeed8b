"""The runner that configs name: it checks every stage, then runs them one after another."""

import gc
import itertools
from functools import cached_property
from pathlib import Path
from typing import Any, Self

from mmengine.config import Config
from mmengine.dist import barrier, is_main_process, sync_random_seed
from mmengine.logging import print_log
from mmengine.registry import DefaultScope
from mmpretrain.registry import RUNNERS

from mmcaam.compat.checkpoint_hook import latest_checkpoint
from mmcaam.compat.checkpoints import read_checkpoint
from mmcaam.compat.distributed import start_processes
from mmcaam.structures.model_file import check_format
from mmcaam.utils.errors import UserError

from .config_keys import check_config_keys
from .preflight import check_testing, check_training, trial_model
from .run_directory import MODEL_FILE, earlier_results, set_aside, write_metrics, write_model
from .stage_data import DatasetCache, StageData
from .stage_runner import StageRunner
from .stages import expand_stages

# mmengine shares logs between runners of one name, and its own names only change each second.
_runner_numbers = itertools.count(1)


@RUNNERS.register_module()
class StagedRunner:
    """Trains the config's ``stages`` and then the config itself. Each gets the ``model.pth`` before it.

    It has what upstream's ``tools/train.py`` and ``tools/test.py`` ask of a runner.
    """

    def __init__(self, cfg: Config) -> None:
        check_config_keys(cfg)
        self.cfg = cfg
        self.work_dir = Path(cfg.work_dir)
        self.stages = expand_stages(cfg)
        for stage in self.stages[:-1]:
            check_config_keys(stage, prefix=f'stages.{Path(stage.work_dir).name}.')
        self._datasets = DatasetCache(decode_images=cfg.get('check_images', True))
        start_processes(cfg.get('launcher', 'none'), cfg.get('env_cfg', {}).get('dist_cfg', {}))

    @classmethod
    def from_cfg(cls, cfg: Config | dict) -> Self:
        return cls(cfg if isinstance(cfg, Config) else Config(cfg))

    def train(self) -> Any:
        """Train what is left to train, and return the last stage's model."""
        first, checkpoint = self._resume_point()
        seed = self._seed(checkpoint)
        for stage in self.stages:
            stage.randomness = {**stage.get('randomness', {}), 'seed': seed}
        self._check_stages(first)
        if not self.cfg.get('resume'):
            self._keep_earlier_results()

        for position in range(first, len(self.stages)):
            stage = self.stages[position]
            stage.resume = position == first and checkpoint is not None
            if stage.resume:
                stage.load_from = str(checkpoint)
            model = self._train_stage(position)
            gc.collect()
        return model

    def test(self) -> dict:
        """Test the weights in ``load_from``, and write ``metrics.json``."""
        runner = self._tester
        metrics = runner.test()
        if is_main_process():
            write_metrics(runner.results_dir, metrics)
        runner.close()
        return metrics

    @property
    def test_evaluator(self) -> Any:
        return self._tester.test_evaluator

    @cached_property
    def _tester(self) -> StageRunner:
        stage = self.stages[-1]
        stage.resume = False
        data = StageData(stage, self._datasets)
        with DefaultScope.overwrite_default_scope('mmpretrain'):
            check_testing(data)
        return self._build(data)

    def _check_stages(self, first: int) -> None:
        with DefaultScope.overwrite_default_scope('mmpretrain'):
            model = trial_model(StageData(self.stages[first - 1], self._datasets)) if first else None
            for stage in self.stages[first:]:
                model = check_training(StageData(stage, self._datasets), previous_model=model)

    def _build(self, data: StageData) -> StageRunner:
        stage = data.cfg
        stage.experiment_name = (
            f'{stage.get("experiment_name") or Path(stage.work_dir).name}_{next(_runner_numbers)}'
        )
        stage.setdefault('default_scope', 'mmpretrain')
        runner = StageRunner.from_cfg(stage)
        runner.data, runner.refits = data, []
        return runner

    def _train_stage(self, position: int) -> Any:
        runner = self._build(StageData(self.stages[position], self._datasets))
        directory = Path(runner.work_dir)
        if position > 0:
            runner.previous_file = Path(self.stages[position - 1].work_dir, MODEL_FILE)
        runner.train()
        metrics = runner.test_loop.run() if runner.cfg.get('test_dataloader') else None
        if is_main_process():
            if metrics is not None:
                write_metrics(directory, metrics)
            # Written last: it marks the stage as finished.
            weights = {key: value.cpu() for key, value in runner.bare_model.state_dict().items()}
            write_model(directory, weights, runner.data, runner.refits)
            runner.logger.info(f'Saved {directory / MODEL_FILE}')
        barrier()
        runner.close()
        return runner.bare_model

    def _resume_point(self) -> tuple[int, Path | None]:
        """Return the first stage that has work left, and the checkpoint that it starts from."""
        last = len(self.stages) - 1
        if not self.cfg.get('resume'):
            return 0, None
        if self.cfg.get('load_from') and self.cfg.resume != 'auto':
            checkpoint = Path(self.cfg.load_from)
            positions = {Path(stage.work_dir).resolve(): n for n, stage in enumerate(self.stages)}
            return positions.get(checkpoint.resolve().parent, last), checkpoint
        for position in reversed(range(len(self.stages))):
            directory = Path(self.stages[position].work_dir)
            if position < last and (directory / MODEL_FILE).exists():
                return position + 1, None
            if latest := latest_checkpoint(directory):
                return position, latest
        return 0, None

    def _seed(self, checkpoint: Path | None) -> int:
        """Return one seed for all stages. mmengine restores a checkpoint's only after seeding the sampler."""
        if checkpoint is None:
            seed = self.cfg.get('randomness', {}).get('seed')
            return sync_random_seed() if seed is None else seed
        content = read_checkpoint(checkpoint)
        if 'optimizer' not in content:
            raise UserError(
                f'{checkpoint} holds no optimiser state to resume from. Give an epoch_*.pth, '
                'or start from its weights with --cfg-options load_from=FILE.'
            )
        check_format(content['meta'], checkpoint)
        return content['meta']['seed']

    def _keep_earlier_results(self) -> None:
        paths = earlier_results(self.work_dir, [Path(stage.work_dir) for stage in self.stages[:-1]])
        source = Path(self.cfg.get('load_from') or '').resolve()
        if any(source.is_relative_to(path.resolve()) for path in paths):
            raise UserError(
                f'This run would overwrite {self.cfg.load_from}, its own start. Use another --work-dir.'
            )
        barrier()
        if paths and is_main_process():
            print_log(f"Moved an earlier run's results to {set_aside(self.work_dir, paths)}.", 'current')
        barrier()
