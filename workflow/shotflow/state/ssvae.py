"""The generative half of the semi-supervised VAE: equations 6 and 8 to 10 of the state paper."""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional

from shotflow.models.layers import perceptron

WIDTH, DEPTH = 128, 3


class ConditionalVae(nn.Module):
    """q(z | x, y) and p(x | y, z), for windows (window, channel, time)."""

    def __init__(self, channels: int, length: int, classes: int, latents: int) -> None:
        super().__init__()
        self.classes, self.latents = classes, latents
        hidden = [WIDTH] * DEPTH
        self.encoder = perceptron([channels * length + classes, *hidden, 2 * latents], nn.SiLU)
        self.decoder = perceptron([latents + classes, *hidden, channels * length], nn.SiLU)
        self.log_scale = nn.Parameter(torch.zeros(channels, 1))

    def labelled_bound(self, windows: Tensor, labels: Tensor, noise: Tensor) -> Tensor:
        """Equation 9 for each window, with one draw of z from `noise` (window, latent)."""
        one_hot = functional.one_hot(labels, self.classes).to(windows.dtype)
        mean, log_sigma = self.encoder(torch.cat([windows.flatten(1), one_hot], 1)).chunk(2, 1)
        log_sigma = log_sigma.clamp(-10, 10)  # a saturated spike would overflow the exponential
        latent = mean + log_sigma.exp() * noise
        decoded = self.decoder(torch.cat([latent, one_hot], 1)).view_as(windows)
        residual = (windows - decoded) / self.log_scale.exp()
        log_likelihood = -(residual**2 / 2 + self.log_scale + math.log(2 * math.pi) / 2).sum((1, 2))
        divergence = ((mean**2 + (2 * log_sigma).exp() - 1) / 2 - log_sigma).sum(1)
        return log_likelihood - divergence - math.log(self.classes)

    def unlabelled_bound(self, windows: Tensor, logits: Tensor, noise: Tensor) -> Tensor:
        """Equation 10 for each window, with `noise` (window, class, latent)."""
        every_label = torch.arange(self.classes, device=windows.device).repeat(len(windows))
        copies = windows.repeat_interleave(self.classes, 0)
        bounds = self.labelled_bound(copies, every_label, noise.flatten(0, 1)).view_as(logits)
        log_q = logits.log_softmax(1)
        return (log_q.exp() * (bounds - log_q)).sum(1)

    def loss(self, windows: Tensor, logits: Tensor, labels: Tensor, alpha: float) -> Tensor:
        """Minus equation 8, with batch means for its sums. Unlabelled windows come last.

        It is divided by alpha, so the classifier's own term is the supervised loss.
        """
        known = len(labels)
        noise = torch.randn(len(windows), self.classes, self.latents, device=windows.device)
        bound = self.labelled_bound(windows[:known], labels, noise[:known, 0]).mean()
        bound += self.unlabelled_bound(windows[known:], logits[known:], noise[known:]).mean()
        return functional.cross_entropy(logits[:known], labels) - bound / alpha
