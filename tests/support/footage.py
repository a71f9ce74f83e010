"""Simulated pictures, and files made of them."""

import functools
import io
import json
import os
import shutil
from datetime import UTC, datetime, timedelta
from pathlib import Path

import av
import cv2
import numpy as np
from PIL import Image

from plumewatch.vision.imaging.boxes import Box
from plumewatch.vision.imaging.frames import Frame
from plumewatch.vision.imaging.pictures import Picture, encode_jpeg
from plumewatch.vision.inference.manifest import model_folder
from plumewatch.vision.simulator.network import simulated_network

NOON = datetime(2026, 7, 14, 12, tzinfo=UTC)
SIZE = (640, 360)


@functools.cache
def views(size=SIZE):
    return simulated_network(size)


def burning(size=SIZE):
    return [view for view in views(size) if view.sees_fire][-1]


@functools.cache
def terrain_file():
    folder = Path(os.environ["PLUMEWATCH_DATA"])
    return burning().terrain.write_geotiff(folder / "simulated.tif")


def quiet(size=SIZE):
    return next(view for view in views(size) if not view.sees_fire)


def at(minute):
    """Ignition is at minute 0."""
    return NOON + timedelta(minutes=minute)


def frame(minute, view=None):
    return Frame(Picture.from_pixels((view or burning()).picture(minute)), at(minute))


@functools.cache
def jpeg(minute=-5, *, fire=True):
    return encode_jpeg((burning() if fire else quiet()).picture(minute))


def round_the_fire(view=None):
    view = view or burning()
    x, y, _ = view.lens.project(view.fire)
    return Box(x, y, x, y).scaled(*(1 / side for side in view.lens.size)).moved(0, -0.05).grown(0.03, 0.06)


def texture(width=320, height=240, seed=0):
    noise = np.random.default_rng(seed).integers(0, 256, (height, width, 3), np.uint8)
    return cv2.normalize(cv2.GaussianBlur(noise, (0, 0), 2), None, 0, 255, cv2.NORM_MINMAX)


def encoded(image: Image.Image, kind="JPEG", **options):
    buffer = io.BytesIO()
    image.save(buffer, kind, **options)
    return buffer.getvalue()


def write_folder(folder, minutes=range(-6, 9), name="{:%Y-%m-%dT%H-%M-%S}.jpg", *, fire=True):
    folder.mkdir(parents=True, exist_ok=True)
    for minute in minutes:
        (folder / name.format(at(minute))).write_bytes(jpeg(minute, fire=fire))
    return folder


def write_labelled(root, names, minutes=range(-8, 9)):
    """Sequences in FIgLib's layout, boxed from a minute after ignition."""
    images, annotations, box = [], [], round_the_fire().scaled(*SIZE)
    for name in names:
        (root / name).mkdir(parents=True)
        for minute in minutes:
            file = f"{name}/{at(minute).timestamp():.0f}_{minute * 60:+06}.jpg"
            (root / file).write_bytes(jpeg(minute))
            if minute >= 1:
                images.append({"id": len(images), "file_name": file, "width": SIZE[0], "height": SIZE[1]})
                annotations.append({"image_id": len(annotations), "bbox": [box.x0, box.y0, box.width, box.height]})
    (root / "annotations.json").write_text(json.dumps({"images": images, "annotations": annotations}))
    return root


def write_first_release_model(folder):
    """The shipped networks are still those of that release, under another manifest."""
    shutil.copytree(model_folder("default"), folder, ignore=shutil.ignore_patterns("*.npz"))
    shutil.copyfile(Path(__file__).with_name("first_release_manifest.json"), folder / "manifest.json")
    return folder


def write_video(path, pictures, rate=5, rotation=0, **metadata):
    with av.open(path, "w") as container:
        container.metadata.update(metadata)
        stream = container.add_stream("mpeg4", rate, options={"qmin": "1", "qmax": "2"})
        stream.height, stream.width = pictures[0].shape[:2]
        if rotation:
            stream.set_display_rotation(rotation)
        for picture in pictures:
            container.mux(stream.encode(av.VideoFrame.from_ndarray(picture, format="bgr24")))
        container.mux(stream.encode())
    return path


def write_h264(path, pictures, rate=1, keys_every=2, container=None, **metadata):
    """As a recorder does, with B-frames and a key frame every so many frames."""
    path.parent.mkdir(parents=True, exist_ok=True)
    options = {"preset": "veryfast", "crf": "16", "x264-params": f"keyint={keys_every}:scenecut=0:threads=1"}
    with av.open(path, "w", container) as video:
        video.metadata.update(metadata)
        stream = video.add_stream("libx264", rate, options=options)
        stream.height, stream.width = pictures[0].shape[:2]
        for picture in pictures:
            video.mux(stream.encode(av.VideoFrame.from_ndarray(picture, format="bgr24")))
        video.mux(stream.encode())
    return path
