ARG BASE_IMAGE=python:3.11-slim

FROM $BASE_IMAGE AS base
ENV PIP_NO_CACHE_DIR=1 PIP_DISABLE_PIP_VERSION_CHECK=1 PYTHONUNBUFFERED=1 PLUMEWATCH_DATA=/data HF_HOME=/data/hub
# rasterio's wheel needs libexpat1, and docker-compose.yml runs e2fsprogs' chattr.
RUN apt-get update && apt-get install --yes --no-install-recommends e2fsprogs libexpat1 && rm -r /var/lib/apt/lists
RUN useradd --uid 1000 --create-home plumewatch && install -d -o plumewatch /data /secrets
COPY constraints.txt /etc/plumewatch/
ENV PIP_CONSTRAINT=/etc/plumewatch/constraints.txt
WORKDIR /data
CMD ["plumewatch", "up", "--host", "0.0.0.0"]

FROM base AS gpu
# The two builds of ONNX Runtime are one Python module, so the CPU's has to go first.
RUN --mount=target=/source pip install "/source[train]" \
    && pip uninstall --yes onnxruntime && pip install "onnxruntime-gpu[cuda,cudnn]"
RUN python -c "import av, cv2, rasterio"
USER plumewatch

FROM base AS cpu
# From PyPI, torch would bring several gigabytes of CUDA. Its own index may lack our pins of what it depends on.
ARG TORCH_INDEX=https://download.pytorch.org/whl/cpu
RUN pip install --no-deps torch torchvision --index-url "$TORCH_INDEX"
RUN --mount=target=/source pip install "/source[train]"
RUN python -c "import av, cv2, rasterio"
USER plumewatch
