"""The biased classifier h, which reads the class from the confounder stream."""

import torch
from torch import Tensor
from torch.nn import functional


@torch.enable_grad()
def fit_confounder_logits(
    features: Tensor,
    labels: Tensor,
    num_classes: int,
    generator: torch.Generator,
    max_epochs: int = 100,
    patience: int = 5,
    batch_size: int = 128,
    lr: float = 0.1,
) -> Tensor:
    """Equation A20: fit a linear layer to frozen features (N, C), and return its logits (N, K).

    As in the paper, the fit stops when accuracy has not risen for more than ``patience`` epochs.
    """
    weight = features.new_zeros(num_classes, features.shape[1], requires_grad=True)
    bias = features.new_zeros(num_classes, requires_grad=True)
    optimizer = torch.optim.SGD([weight, bias], lr=lr, momentum=0.9)
    best_correct, best_epoch = -1, 0
    for epoch in range(max_epochs):
        for rows in torch.randperm(len(labels), generator=generator).split(batch_size):
            optimizer.zero_grad()
            functional.cross_entropy(functional.linear(features[rows], weight, bias), labels[rows]).backward()
            optimizer.step()
        logits = functional.linear(features, weight.detach(), bias.detach())
        correct = int((logits.argmax(1) == labels).sum())
        if correct > best_correct:
            best_correct, best_epoch = correct, epoch
        elif epoch - best_epoch > patience:
            break
    return logits
