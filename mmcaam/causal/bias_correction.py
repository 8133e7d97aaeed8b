import torch
from torch import Tensor
from torch.nn import functional


@torch.enable_grad()
def fit_bias_correction(logits: Tensor, labels: Tensor, num_old: int) -> tuple[float, float]:
    """Return BiC's factor and offset for the new classes' logits (Wu et al., 2019). Classes weigh alike."""
    is_new = torch.arange(logits.shape[1], device=logits.device) >= num_old
    weights = 1 / labels.bincount(minlength=logits.shape[1]).clamp(min=1)
    change = logits.new_zeros(2, requires_grad=True)
    optimizer = torch.optim.LBFGS([change], max_iter=100, line_search_fn='strong_wolfe')

    def loss() -> Tensor:
        optimizer.zero_grad()
        corrected = logits + is_new * (change[0] * logits + change[1])
        # The penalty keeps the change finite when a few samples can all be got right.
        value = functional.cross_entropy(corrected, labels, weights) + 1e-3 * change.square().sum()
        value.backward()
        return value

    optimizer.step(loss)
    factor, offset = change.tolist()
    return 1 + factor, offset
