"""Transformer encoder layers under a causal mask."""

from shotflow.response.attention import Transformer


class Encoder(Transformer):
    def encoder_layers(self) -> int:
        return int(self.params.layers)


NETWORK = Encoder
