"""Encoder layers that see the whole window: the fair control for the encoder-decoder."""

from shotflow.response.attention import Transformer


class UnmaskedEncoder(Transformer):
    MASKED = False

    def encoder_layers(self) -> int:
        return int(self.params.layers)


NETWORK = UnmaskedEncoder
