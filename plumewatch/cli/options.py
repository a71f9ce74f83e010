"""What several commands share."""

import functools
from collections.abc import Callable
from typing import Annotated, Literal, ParamSpec

import typer

Arguments = ParamSpec("Arguments")
Model = Annotated[str, typer.Option(metavar="NAME_OR_PATH", help="A shipped model's name, or a model's folder.")]
RuntimeName = Annotated[
    Literal["auto", "openvino", "onnxruntime", "cuda"], typer.Option(help="What runs the networks.")
]
Position = Annotated[
    str, typer.Option(metavar="LAT,LON", help="Where it was filmed, to tell night by; else from a cameras.csv nearby.")
]
Zone = Annotated[str, typer.Option(help="The zone of capture times that name none; else that list's, or UTC.")]
Port = Annotated[int, typer.Option(min=0, max=65535, help="0 takes any free port.")]
Host = Annotated[str, typer.Option(help="The address to listen on. 0.0.0.0 lets other machines in.")]
Network = Annotated[str, typer.Option(help="default; yolov8n to yolo12l; mosaic-b0 to -b3; or a plain- baseline.")]
DataModel = Annotated[str, typer.Option(help="A YOLO's input channels; by default rgb-temporal.")]
Budget = Annotated[
    Literal["full", "small"], typer.Option(help="For the papers, full needs a GPU; small ends on 2 cores.")
]
Steps = Annotated[int | None, typer.Option(min=1, help="Batches, for paper B in each epoch, in place of the budget's.")]
Trials = Annotated[int, typer.Option(min=0, help="Of paper B's search for its settings.")]
Licence = Annotated[str, typer.Option(help="The terms that the data puts on the weights.")]
ImageNet = Annotated[bool, typer.Option(help="Start from ImageNet weights, fetched from Hugging Face.")]
Seed = Annotated[int, typer.Option(min=0)]
RoleName = Literal["viewer", "operator", "curator", "admin"]


def with_database(command: Callable[Arguments, None]) -> Callable[Arguments, None]:
    """Start Django when the command runs, and not for its `--help`."""

    @functools.wraps(command)
    def started(*args: Arguments.args, **kwargs: Arguments.kwargs) -> None:
        from plumewatch.platform.startup import start_django

        start_django()
        command(*args, **kwargs)

    return started
