from typing import Any

import torch

from mmcaam.utils.errors import UserError, bullet_list


@torch.no_grad()
def inherit_weights(model: Any, teacher: Any) -> None:
    """Copy the teacher's weights in place. Where the model has more classes, they are its first rows.

    ``load_from`` would drop those rows with only a warning.
    """
    own, misfits = model.state_dict(), []
    for name, old in teacher.state_dict().items():
        new = own.get(name)
        if new is not None and new.shape == old.shape:
            new.copy_(old)
        elif new is not None and new.shape[1:] == old.shape[1:] and len(old) == teacher.head.num_classes:
            new[: len(old)] = old
        else:
            misfits.append(name)
    if misfits:
        raise UserError(
            "A step's model must be the previous step's, with more classes. Undo the change to these "
            f'in the config or in incremental.later:\n{bullet_list(misfits, limit=3)}'
        )
