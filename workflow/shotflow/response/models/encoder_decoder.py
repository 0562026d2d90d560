"""The paper's own model. Its cross-attention is not masked, so it sees later samples."""

from typing import ClassVar

from shotflow.config.models import Space
from shotflow.response.attention import Transformer
from shotflow.response.windowed import PAPER_SPACE


class EncoderDecoder(Transformer):
    CROSS_MASKED = False
    SPACE: ClassVar[Space] = PAPER_SPACE | {"layers": [2, 4, 6, 8]}

    def encoder_layers(self) -> int:
        return int(self.params.layers) // 2


NETWORK = EncoderDecoder
