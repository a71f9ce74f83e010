"""Makes a model's folder of a file, a folder, an archive or a Hugging Face repository."""

import os
import re
import shutil
from dataclasses import dataclass
from pathlib import Path

from pydantic import ValidationError

from plumewatch.core.errors import ModelError, describe
from plumewatch.vision.datasets.archives import is_archive, title_of, unpack
from plumewatch.vision.inference.manifest import MANIFEST, Manifest
from plumewatch.vision.inference.training_footage import TRAINING_FOOTAGE, TrainingFootage
from plumewatch.vision.model_import.onnx_files import describe_network, try_out

HUB = "hf:"
PICKLES = {".pt", ".pth", ".pkl", ".pickle", ".ckpt", ".bin", ".joblib"}
MOST_HUB_BYTES = 2 * 2**30
CARD = "MODEL_CARD.md"


@dataclass(frozen=True)
class Claims:
    """What the person importing says of a model. Each overrides what its files say."""

    name: str = ""
    licence: str = ""
    data_model: str = ""
    threshold: float | None = None
    training_sites: tuple[str, ...] = ()
    input_range: int = 255
    """For Keras: the value of white in what it was trained on, 255 or 1."""


def bring_in(source: str, scratch: Path, claims: Claims) -> Path:
    """A new folder in `scratch`, with a model that has been seen to run."""
    facts: dict[str, object] = {"licence": "unspecified"}
    if source.startswith(HUB):
        path, facts["licence"] = _download(source.removeprefix(HUB), scratch / "hub")
        facts["name"] = source.rpartition("/")[2]
    elif not (path := Path(source)).exists():
        raise ModelError(f"{source} does not exist. For Hugging Face, write {HUB}owner/name.")
    facts.setdefault("name", title_of(path))
    main, folder = _main_file(path, scratch), scratch / "model"
    folder.mkdir(parents=True)
    if main.name == MANIFEST:
        manifest = Manifest.read(main.parent)
        copy_files(manifest, main.parent, folder)
        TrainingFootage.read(folder)
        facts = manifest.model_dump()
    else:
        if main.suffix.lower() == ".keras":
            from plumewatch.vision.model_import.keras_files import convert

            convert(main, folder / "network.onnx", claims.input_range)
        else:
            shutil.copyfile(main, folder / "network.onnx")
        facts |= describe_network(folder / "network.onnx", main.name, claims.data_model)
    facts |= {name: value for name, value in vars(claims).items() if value and name in Manifest.model_fields}
    if main.name == MANIFEST:
        facts["training_sites"] = tuple(dict.fromkeys(manifest.training_sites + claims.training_sites))
    if claims.threshold:
        facts["candidate_threshold"] = min(float(str(facts["candidate_threshold"])), claims.threshold)
    try:
        Manifest.model_validate(facts | {"name": str(facts["name"])[:100]}).write(folder)
    except ValidationError as error:
        raise ModelError(f"The model cannot be described so: {describe(error)}") from error
    try_out(folder)
    return folder


def copy_files(manifest: Manifest, source: Path, target: Path) -> None:
    if missing := [name for name in manifest.files if not (source / name).is_file()]:
        raise ModelError(f"{missing[0]} is missing, though the manifest names it.")
    trainable = (f"{Path(network.file).stem}.safetensors" for network in manifest.networks)
    for file in (source / name for name in (*manifest.files, *trainable, TRAINING_FOOTAGE, CARD)):
        if file.is_file():
            shutil.copyfile(file, target / file.name)


def _main_file(path: Path, scratch: Path, depth: int = 0) -> Path:
    """A manifest, or else the one network."""
    if is_archive(path):
        path = unpack(path, scratch / f"unpacked-{depth}")
    files = [path] if path.is_file() else sorted(path.rglob("*"), key=lambda file: (len(file.parts), file))
    files = [file for file in files if file.is_file() and not file.name.startswith(".")]
    if manifest := next((file for file in files if file.name == MANIFEST), None):
        return manifest
    networks = [file for file in files if file.suffix.lower() in {".onnx", ".keras"}]
    if len(networks) > 1:
        raise ModelError(f"It holds several networks: {', '.join(file.name for file in networks[:5])}. Give one.")
    if networks:
        return networks[0]
    if not depth and (packed := [file for file in files if is_archive(file)]):
        return _main_file(next((file for file in packed if "onnx" in file.name), packed[0]), scratch, 1)
    if pickle := next((file for file in files if file.suffix.lower() in PICKLES), None):
        raise ModelError(f"{pickle.name} is a pickle, which could run code, so it is not opened. Export it to ONNX.")
    if old := next((file for file in files if file.suffix.lower() in {".h5", ".hdf5", ".pb"}), None):
        raise ModelError(f"{old.name} is in a format that could run code. Save the model as .keras, or as ONNX.")
    raise ModelError(f"{path.name} holds no {MANIFEST}, .onnx or .keras file.")


def _download(repository: str, folder: Path) -> tuple[Path, str]:
    """Only the files that can hold a model. Gives the licence that the repository states, too."""
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    os.environ.setdefault("HF_HUB_DISABLE_PROGRESS_BARS", "1")
    import huggingface_hub

    if not re.fullmatch(r"[\w.-]+/[\w.-]+", repository):
        raise ModelError(f"'{repository}' is not a repository's name. Write {HUB}owner/name.")
    try:
        info = huggingface_hub.model_info(repository, files_metadata=True)
        sizes = {file.rfilename: file.size or 0 for file in info.siblings or ()}
        wanted = [name for name in sizes if re.search(r"(\.onnx|\.keras|onnx[^/]*\.(tar\.gz|zip))$", name)]
        if MANIFEST in sizes:
            wanted += [name for name in sizes if name in {MANIFEST, CARD} or name.endswith((".safetensors", ".npz"))]
        if not wanted:
            raise ModelError(f"{repository} holds no ONNX or Keras model.")
        if sum(sizes[name] for name in wanted) > MOST_HUB_BYTES:
            raise ModelError(f"{repository} holds over {MOST_HUB_BYTES // 2**30} GiB of models. Download one yourself.")
        for name in wanted:
            huggingface_hub.hf_hub_download(repository, name, revision=info.sha, local_dir=folder)
    except ModelError:
        raise
    except Exception as error:  # Its own errors and its HTTP client's share no narrower base.
        raise ModelError(f"{repository} cannot be fetched from Hugging Face: {str(error).splitlines()[0]}") from error
    return folder, str((info.card_data and info.card_data.get("license")) or "unspecified")
