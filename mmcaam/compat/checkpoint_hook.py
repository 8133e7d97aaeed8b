"""A checkpoint hook that a kill cannot leave without a good checkpoint."""

from pathlib import Path
from typing import Any

from mmengine.dist import is_main_process
from mmengine.hooks import CheckpointHook
from mmpretrain.registry import HOOKS

from mmcaam.utils.errors import UserError
from mmcaam.utils.files import write_text_atomically

POINTER = 'last_checkpoint'


@HOOKS.register_module()
class AtomicCheckpointHook(CheckpointHook):
    """Writes the new checkpoint, then points to it, and only then removes old ones.

    Upstream removes first, and rewrites the pointer in place. The runner makes the write itself atomic.
    """

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        if self.args:
            raise UserError(f'The checkpoint hook has no setting {", ".join(self.args)}. Remove it.')

    def _save_checkpoint_with_step(self, runner: Any, step: int, meta: dict) -> None:
        expired = None
        if self.max_keep_ckpts > 0 and step not in self.keep_ckpt_ids:
            expired = self.keep_ckpt_ids[0] if len(self.keep_ckpt_ids) == self.max_keep_ckpts else None
            self.keep_ckpt_ids.append(step)
            runner.message_hub.update_info('keep_ckpt_ids', list(self.keep_ckpt_ids))
        path = Path(self.out_dir, self.filename_tmpl.format(step)).absolute()
        self.last_ckpt = str(path)
        runner.save_checkpoint(
            self.out_dir,
            path.name,
            save_optimizer=self.save_optimizer,
            save_param_scheduler=self.save_param_scheduler,
            meta=meta,
            by_epoch=self.by_epoch,
        )
        if is_main_process():
            write_text_atomically(Path(runner.work_dir, POINTER), self.last_ckpt)
            if expired is not None:
                path.with_name(self.filename_tmpl.format(expired)).unlink(missing_ok=True)


def latest_checkpoint(work_dir: Path) -> Path | None:
    """Follow the pointer. It holds an absolute path, so look beside it first, in case the run was moved."""
    if not (work_dir / POINTER).is_file():
        return None
    recorded = Path((work_dir / POINTER).read_text(encoding='utf-8').strip())
    return work_dir / recorded.name if (work_dir / recorded.name).is_file() else recorded
