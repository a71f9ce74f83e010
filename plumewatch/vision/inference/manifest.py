"""What a model's folder says of itself, in `manifest.json`."""

import hashlib
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationError, model_validator

from plumewatch.core.errors import ModelError, describe
from plumewatch.vision.channels.data_models import DATA_MODELS, NATIVE_PIXELS, SCREEN_PIXELS, working_pixels
from plumewatch.vision.inference.presets import Preset
from plumewatch.vision.labels.records import LabelledSequence
from plumewatch.vision.tracking.rule import Rule

MANIFEST = "manifest.json"
SHIPPED_MODELS = Path(__file__).parents[2] / "weights"
DEFAULT_MODEL = "default"


def _known_data_model(name: str) -> str:
    if name not in DATA_MODELS:
        raise ValueError(f"'{name}' is none of {', '.join(DATA_MODELS)}")
    return name


class _Strict(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")


class NetworkFile(_Strict):
    file: str = Field(pattern=r"^[\w.-]+\.onnx$")
    gpu_file: str | None = Field(default=None, pattern=r"^[\w.-]+\.onnx$")
    """The same network as a GPU runs it best."""
    output: Literal["mosaic", "yolo"]
    smoke_class: int = Field(default=0, ge=0)
    """Among a YOLO's classes."""

    @property
    def files(self) -> list[str]:
        return [self.file, self.gpu_file] if self.gpu_file else [self.file]


class WindowNetworkFile(NetworkFile):
    output: Literal["yolo"] = "yolo"
    size: int = Field(ge=32, le=1280)


class Manifest(_Strict):
    format: Literal[1] = 1
    name: str = Field(min_length=1, max_length=100)
    licence: str
    data_model: Annotated[str, AfterValidator(_known_data_model)]
    max_pixels: int = Field(default=SCREEN_PIXELS, ge=128 * 128, le=NATIVE_PIXELS)
    """Larger frames are shrunk to this area for the memory and the screen."""
    grows_to_pixels: int | None = Field(default=None, ge=128 * 128, le=NATIVE_PIXELS)
    """If set, a frame of over four times `max_pixels` is only halved, up to this area."""
    enlarges: float = Field(default=1, ge=1, le=2)
    """Each side of a smaller frame grows by up to this, towards `max_pixels`."""
    screen: NetworkFile
    confirm: WindowNetworkFile | None = None
    verifier: str | None = Field(default=None, pattern=r"^[\w.-]+\.npz$")
    rule: Rule | None = None
    candidate_threshold: float = Field(default=0.15, gt=0, lt=1)
    threshold: float = Field(gt=0, lt=1)
    learns_nuisances: bool = False
    training_sites: tuple[str, ...] = ()
    training_fires: tuple[str, ...] = ()
    preset: Preset | None = None
    """How it was trained. With the `.safetensors` beside its ONNX files, it can be trained further."""

    @property
    def networks(self) -> tuple[NetworkFile, ...]:
        return (self.screen, self.confirm) if self.confirm else (self.screen,)

    @property
    def files(self) -> list[str]:
        """Those that it needs to run."""
        return [*(file for one in self.networks for file in one.files), *filter(None, [self.verifier])]

    @property
    def needs_distances(self) -> bool:
        return "distance" in DATA_MODELS[self.data_model]

    def pixels_for(self, width: int, height: int) -> int:
        return working_pixels(width, height, self.max_pixels, self.grows_to_pixels or 0, self.enlarges)

    def trainable(self, folder: Path) -> Preset:
        if not self.preset or not all(
            (folder / one.file).with_suffix(".safetensors").is_file() for one in self.networks
        ):
            raise ModelError(f"{self.name} cannot be trained further: it came without its trainable weights.")
        return self.preset

    def has_seen_site(self, sequence: LabelledSequence) -> bool:
        return not {name.lower() for name in self.training_sites}.isdisjoint(map(str.lower, sequence.site_names))

    def has_seen(self, sequence: LabelledSequence) -> bool:
        """Whether it trained on this site, or on any view of this fire."""
        fires = {name.lower() for name in self.training_fires}
        return self.has_seen_site(sequence) or not fires.isdisjoint(map(str.lower, sequence.fires))

    def having_learnt(self, sequences: Sequence[LabelledSequence]) -> "Manifest":
        # A camera that is named after a whole folder gives a piece of that name, and no site's code.
        codes = {name for one in sequences for name in one.site_names if name.isalnum()}
        sites = codes.union((one.site for one in sequences), self.training_sites)
        fires = {fire for one in sequences for fire in one.fires}.union(self.training_fires)
        return self.model_copy(update={"training_sites": tuple(sorted(sites)), "training_fires": tuple(sorted(fires))})

    @model_validator(mode="after")
    def _fits_together(self) -> Self:
        if self.verifier and not self.rule:
            raise ValueError("a verifier needs a rule")
        if not self.rule and self.candidate_threshold > self.threshold:
            raise ValueError("candidate_threshold is above threshold")
        return self

    @classmethod
    def read(cls, folder: Path) -> "Manifest":
        try:
            return cls.model_validate_json((folder / MANIFEST).read_text(encoding="utf-8-sig", errors="replace"))
        except OSError as error:
            raise ModelError(f"{folder / MANIFEST} cannot be read: {error.strerror}.") from error
        except ValidationError as error:
            raise ModelError(f"{folder / MANIFEST} is not a model's manifest: {describe(error)}") from error

    def write(self, folder: Path) -> None:
        (folder / MANIFEST).write_text(self.model_dump_json(indent=2, exclude_none=True) + "\n", encoding="utf-8")


def shipped_models() -> list[str]:
    return sorted(manifest.parent.name for manifest in SHIPPED_MODELS.glob(f"*/{MANIFEST}"))


def model_folder(name_or_path: str) -> Path:
    """The folder of a shipped model's name, or of a path to a model or to one of its files."""
    if name_or_path in (shipped := shipped_models()):
        return SHIPPED_MODELS / name_or_path
    path = Path(name_or_path).expanduser()
    if not path.exists():
        raise ModelError(f"'{name_or_path}' is neither a path nor a shipped model ({', '.join(shipped)}).")
    return path if path.is_dir() else path.parent


def digest_of_model(folder: Path) -> str:
    """The same networks with the same settings are one model, whatever they are called."""
    manifest = Manifest.read(folder)
    digest = hashlib.sha256(manifest.model_dump_json(exclude={"name"}, exclude_defaults=True).encode())
    for file in manifest.files:
        digest.update((folder / file).read_bytes())
    return digest.hexdigest()[:32]
