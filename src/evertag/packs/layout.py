"""Where each encoder's states lie in the word vectors that packs read."""

from dataclasses import dataclass

# Shares of an encoder's depth. The last layer is left out, as it has dropped whatever its own task ignores.
_DEPTHS = (1 / 3, 2 / 3, 5 / 6)


def layers_for(n_layers: int) -> tuple[int, ...]:
    """The depths whose states packs read, in an encoder of `n_layers` layers."""
    depths = {min(max(round(share * n_layers), 1), n_layers - 1) for share in _DEPTHS}
    return tuple(sorted(depths))


@dataclass(frozen=True)
class Layout:
    """A word vector: `n_layers` states of the checkpoint, each `width` wide, and then the companion's dimensions.

    A scorer that was fitted without a companion therefore reads the start of the same vector.
    """

    n_layers: int
    width: int
    n_companion: int = 0

    @property
    def n_checkpoint(self) -> int:
        return self.n_layers * self.width

    @property
    def n_dimensions(self) -> int:
        return self.n_checkpoint + self.n_companion

    @property
    def middle_layer(self) -> int:
        return self.n_layers // 2
