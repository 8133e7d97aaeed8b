"""The validation set's features, on which hooks compare classifiers without running the backbone again."""

from collections.abc import Callable, Iterable
from typing import Any

import torch
from mmengine.dist import broadcast_object_list
from torch import Tensor

from mmcaam.causal.selection import prior_weights, surest_gain
from mmcaam.datasets.inspection import columns
from mmcaam.models.utils import extract_streams

from .feature_pass import Extractor, extract_features

# Rows that are scored at a time, which bounds the logits' memory.
CHUNK = 8192


class Validation:
    """One feature pass over ``val_dataloader``'s data, weighted to a class prior (K,). All ranks build it."""

    def __init__(self, runner: Any, prior: Tensor, extract: Extractor = extract_streams) -> None:
        model, loader = runner.bare_model, runner.cfg.val_dataloader
        dataset = runner.data.validation
        features = extract_features(
            model, dataset, loader.get('batch_size', 1), loader.get('num_workers', 0), extract
        )
        self.features = features.causal.to(model.data_preprocessor.device)
        self.labels = torch.tensor(columns(dataset, 'gt_label')[0])
        self.weights = prior_weights(self.labels, prior.cpu(), torch.tensor(runner.data.seen_counts))

    @torch.no_grad()
    def hits(self, classifiers: Iterable[Callable[[Tensor], Tensor]]) -> Tensor:
        """Return whether each of A functions from features to logits is right on each sample, (A, N)."""
        parts = self.features.split(CHUNK)
        predictions = [torch.cat([score(part).argmax(1) for part in parts]) for score in classifiers]
        return torch.stack(predictions).cpu() == self.labels

    def accuracies(self, hits: Tensor) -> list[float]:
        """Return the accuracies in percent that the prior leads one to expect."""
        return (100 * hits.float() @ self.weights).tolist()

    def choose(self, hits: Tensor) -> int:
        """Return rank 0's choice, since devices may round differently."""
        choice = [surest_gain(hits, self.weights)]
        broadcast_object_list(choice)
        return choice[0]
