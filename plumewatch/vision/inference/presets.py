"""What can be trained, and with which settings. It needs no torch, so pages and commands can offer and check them."""

from enum import StrEnum
from typing import Literal, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from plumewatch.core.errors import InputError, describe
from plumewatch.vision.channels.data_models import DATA_MODELS, DEFAULT_DATA_MODEL


class Family(StrEnum):
    DEFAULT = "default"
    YOLO = "yolo"
    """Paper A: multichannel YOLO."""
    MOSAIC = "mosaic"
    """Paper B: an EfficientNet with a 7x7 head, and its baselines with one output."""


YOLOS = [f"yolo{version}{size}" for version in ("v8", "11", "12") for size in "nsml"]
MOSAICS = [f"mosaic-b{size}" for size in range(4)]
BASELINES = ["plain-b2", "plain-inception", "plain-mobilenet"]
ON_SCENES = {
    "default": (DEFAULT_DATA_MODEL,),
    "multichannel-yolo": ("rgb-temporal", "rgb"),
    "mosaic-efficientnet": (DEFAULT_DATA_MODEL,),
    "plain-efficientnet": (DEFAULT_DATA_MODEL,),
}
"""The networks that learn from drawn and grafted scenes, with their data models, the usual one first."""
NETWORKS = (
    {"default": Family.DEFAULT}
    | dict.fromkeys(["multichannel-yolo", *YOLOS], Family.YOLO)
    | dict.fromkeys(["mosaic-efficientnet", "plain-efficientnet", *MOSAICS, *BASELINES], Family.MOSAIC)
)
Budget = Literal["full", "small"]


def data_models_of(network: str) -> list[str]:
    """The usual one first."""
    papers = dict.fromkeys(["rgb-temporal", *DATA_MODELS]) if network in YOLOS else ["rgb"]
    return list(ON_SCENES.get(network, papers))


class Tuning(BaseModel):
    """Paper B's best, but for the weight decay, which it does not give."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    learning_rate: float = Field(default=1.33e-5, gt=0, le=0.1)
    batch: int = Field(default=32, ge=2, le=1024)
    beta1: float = Field(default=0.901, ge=0, lt=1)
    beta2: float = Field(default=0.981, ge=0, lt=1)
    hidden: int = Field(default=500, ge=1, le=10_000)
    dropout: float = Field(default=0.00242, ge=0, lt=1)
    weight_decay: float = Field(default=1e-5, ge=0, le=1)


class Preset(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    network: str = "default"
    data_model: str = DEFAULT_DATA_MODEL
    budget: Budget = "full"
    """`full` is the paper's, for a GPU; `small` ends on two cores."""
    steps: int | None = Field(default=None, ge=1, le=10_000_000)
    """In place of the budget's. For paper B, in each epoch."""
    augment: bool = True
    """For the papers' networks."""
    trials: int = Field(default=0, ge=0, le=1000)
    """Of paper B's search."""
    tuning: Tuning | None = None
    imagenet: bool = True
    seed: int = Field(default=0, ge=0, le=2**31)

    @property
    def family(self) -> Family:
        return NETWORKS[self.network]

    @property
    def follows_paper(self) -> bool:
        """Otherwise it learns as the default does, and gets a verifier."""
        return self.network not in ON_SCENES

    @classmethod
    def of(cls, network: str = "default", data_model: str = "", **more: object) -> "Preset":
        usual = data_models_of(network)[0]
        try:
            return cls.model_validate({"network": network, "data_model": data_model or usual} | more)
        except ValidationError as error:
            raise InputError(describe(error).removeprefix("Value error, ")) from error

    @model_validator(mode="after")
    def _fits_together(self) -> Self:
        if self.network not in NETWORKS:
            raise ValueError(f"'{self.network}' is none of the networks: {', '.join(NETWORKS)}.")
        allowed = data_models_of(self.network)
        if self.data_model not in allowed:
            raise ValueError(f"{self.network} does not take '{self.data_model}'. It takes {', '.join(allowed)}.")
        if self.trials and self.network not in MOSAICS + BASELINES:
            raise ValueError("Only paper B's networks have a search.")
        return self
