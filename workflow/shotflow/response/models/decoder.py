"""Transformer decoder layers, with the embedded input as both target and memory, both masked."""

from shotflow.response.attention import Transformer


class Decoder(Transformer):
    def encoder_layers(self) -> int:
        return 0


NETWORK = Decoder
