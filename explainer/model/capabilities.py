"""What a model lets us do. Code asks for the ability that it needs, and never for the kind of model."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Capabilities:
    """The abilities of one kind of model. The defaults are those of a transformers checkpoint."""

    has_gradients: bool = True  # a function has none, nor do most quantised networks
    can_be_tuned: bool = True  # into a plain checkpoint
    costs_money: bool = False  # or may do so: each call is announced, and none is made that can be spared
    can_be_fingerprinted: bool = True  # otherwise only its answers tell it from a changed model


BLACK_BOX = Capabilities(has_gradients=False, can_be_tuned=False, costs_money=True, can_be_fingerprinted=False)
