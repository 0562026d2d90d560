"""What the response paper's transformers share. No output is fed back."""

import math
from typing import Self

import torch
from pydantic import Field, PositiveInt, model_validator
from torch import Tensor, nn
from torch.utils.checkpoint import checkpoint

from shotflow.config.base import Frozen
from shotflow.errors import ShotflowError
from shotflow.response.recipe import MeasuredShot, ResponseRecipe
from shotflow.response.windowed import WindowNetwork

ATTENTION_WEIGHTS = 2**24  # of one layer, held at once


class TransformerParams(Frozen):
    layers: PositiveInt = 2
    """Attention layers in all."""
    width: PositiveInt = 16
    """The size of the embedding."""
    heads: PositiveInt = 8
    """Attention heads."""
    feedforward: PositiveInt = 2048
    """The width of each layer's dense part."""
    dropout: float = Field(0.1, ge=0, lt=1)
    """In the front and in every layer."""

    @model_validator(mode="after")
    def _heads_fit(self) -> Self:
        if self.width % self.heads:
            raise ShotflowError("width must be a multiple of heads")
        return self


class Transformer(WindowNetwork):
    """A family says how many of its layers are encoders, and which attention is masked."""

    Params = TransformerParams
    MASKED = True
    CROSS_MASKED = True
    positions: Tensor
    mask: Tensor

    def encoder_layers(self) -> int:
        raise NotImplementedError

    def __init__(self, recipe: ResponseRecipe, params: TransformerParams) -> None:
        super().__init__(recipe, params)
        width, encoders = params.width, self.encoder_layers()
        shape = (width, params.heads, params.feedforward, params.dropout)
        self.embed = nn.Sequential(nn.Linear(self.n_inputs, width), nn.LayerNorm(width))
        self.dropout = nn.Dropout(params.dropout)
        self.encoders = nn.ModuleList(
            nn.TransformerEncoderLayer(*shape, batch_first=True) for _ in range(encoders)
        )
        self.decoders = nn.ModuleList(
            nn.TransformerDecoderLayer(*shape, batch_first=True)
            for _ in range(params.layers - encoders)
        )
        self.head = nn.Linear(width, self.n_outputs)
        feature = torch.arange(width)
        angles = torch.arange(recipe.window)[:, None] / 10_000 ** (2 * (feature // 2) / width)
        self.register_buffer("positions", (angles + feature % 2 * math.pi / 2).sin(), False)
        mask = nn.Transformer.generate_square_subsequent_mask(recipe.window)
        self.register_buffer("mask", mask, False)

    def batch_outputs(self, places: list[tuple[MeasuredShot, int]], windows: Tensor) -> Tensor:
        """On a CPU, attention with dropout keeps every weight: gigabytes for the paper's batch.

        Large batches are therefore taken in parts, which are computed again on the way back.
        """
        at_once = max(1, ATTENTION_WEIGHTS // (self.params.heads * self.recipe.window**2))
        if windows.is_cuda or len(windows) <= at_once:
            return self(windows)
        parts = windows.split(at_once)
        return torch.cat([checkpoint(self, part, use_reentrant=False) for part in parts])

    def forward(self, windows: Tensor) -> Tensor:
        embedded = memory = self.dropout(self.embed(windows) + self.positions)
        for encoder in self.encoders:
            memory = encoder(memory, self.mask if self.MASKED else None, is_causal=self.MASKED)
        hidden = embedded if self.decoders else memory
        for decoder in self.decoders:
            cross = self.mask if self.CROSS_MASKED else None
            hidden = decoder(
                hidden,
                memory,
                self.mask,
                cross,
                tgt_is_causal=True,
                memory_is_causal=self.CROSS_MASKED,
            )
        return self.head(hidden)
