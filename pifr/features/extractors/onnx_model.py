"""Any network in ONNX form that takes images and gives a vector for each."""

import hashlib
from dataclasses import dataclass
from pathlib import Path, PureWindowsPath
from typing import Any

import numpy as np

from pifr.arrays import Array, Floats, Pixels
from pifr.errors import InputError, UnavailableError, one_line
from pifr.features.extractors.network import Network, choose_output, take_output
from pifr.features.extractors.onnx_graph import Graph, read_graph, without_weights_as_inputs
from pifr.landmarks.models import model_folders, weights_hash
from pifr.parallel import row_blocks

_CPU, _CUDA = "CPUExecutionProvider", "CUDAExecutionProvider"


@dataclass(kw_only=True)
class OnnxModel(Network):
    """The model in `file`, run by ONNX Runtime. What the parameters leave open is taken from its graph.

    Once `sha256` is filled in, a recipe with no `output` means the first.
    """

    parallel = "threads"

    file: str

    def size_for(self, frame: str) -> tuple[int, int]:
        return read_graph(self._find(None)).size or self.size

    def settle(self, frame: str, size: tuple[int, int]) -> None:
        if None not in (self.sha256, self.mean, self.std, self.channels) and not self.scaling:
            return  # a stored recipe, whose file may have moved
        path = self._find(None)
        graph = self._graph = read_graph(path)
        if graph.size not in (None, size):
            raise InputError("{} takes the size {}x{}, not {}x{}".format(self.file, *graph.size or (), *size))
        if self.channels and (self.channels == "grey") != (graph.channels == 1):
            raise InputError(f"{self.file} takes {graph.channels} channels, so they cannot be {self.channels}")
        self.channels = "grey" if graph.channels == 1 else self.channels
        self.settle_scaling(graph.scaling or "arcface")
        if graph.dtype.kind != "f" and (self.mean, self.std) != (0, 1):
            raise InputError(f"{self.file} takes pixels as {graph.dtype}, so they cannot be scaled")
        if self.sha256 is None:
            self.file, self.sha256 = str(path), _identity(path)
            if self.output is None and graph.outputs > 1:
                self._session = _session(path, graph, None)
                noise = np.random.default_rng(0).integers(256, size=(graph.batch or 1, *size[::-1], 3), dtype=np.uint8)
                self.output = choose_output(self._run(noise), self.file)

    def model_files(self, models: Path | None) -> list[Path]:
        path = self._find(models)
        return [path, *read_graph(path).side_files]

    def prepare(self, models: Path | None) -> None:
        path = self._find(models)
        if _identity(path) != self.sha256:
            raise InputError(f"{path} is not the model that the recipe records: its SHA-256 is not {self.sha256}")
        graph = self._graph = read_graph(path)
        self._session = _session(path, graph, self.device)
        self.announce(
            path.name,
            *["its graph scales them itself"] * bool(graph.scaling),
            *(["its size is {}x{}".format(*graph.size)] if graph.size else []),
            *["channels come last"] * graph.channels_last,
            *[f"its batch is fixed at {graph.batch}"] * bool(graph.batch),
            f"the embedding is its output {self.output or self._session.get_outputs()[0].name}",
        )
        if graph.batch:
            self.batch_size = max(1, self.batch_size // graph.batch) * graph.batch

    def describe_all(self, frames: Pixels, points: Floats | None = None) -> Floats:
        fixed = self._graph.batch
        try:
            return self._in_batches(frames, fixed or len(frames))
        except InputError:
            if fixed or len(frames) == 1:
                raise
        # Many exports declare any batch, but were traced with one image and have that built in.
        rows = self._in_batches(frames, 1)
        self._graph = self._graph._replace(batch=1)
        return rows

    def _in_batches(self, frames: Pixels, count: int) -> Floats:
        rows = []
        for span in row_blocks(len(frames), count):
            batch = frames[span]
            outputs = self._run(batch if len(batch) == count else np.resize(batch, (count, *batch.shape[1:])))
            values = take_output(outputs, self.output, self.file) if self.output else next(iter(outputs.values()))
            if count > 1 and values.shape[:1] != (count,):
                raise InputError(f"{self.file} must give one row for each image, but gave {values.shape} for {count}")
            rows.append(values.reshape(count, -1)[: len(batch)])
        return np.concatenate(rows)

    def _run(self, frames: Pixels) -> dict[str, Array]:
        batch = self.scaled(frames)
        batch = np.ascontiguousarray(batch.transpose(0, 2, 3, 1) if self._graph.channels_last else batch)
        try:
            values = self._session.run(None, {self._graph.input: batch.astype(self._graph.dtype, copy=False)})
        except Exception as error:  # onnxruntime's errors share no base class
            raise InputError(f"{self.file} refuses input of {batch.shape}: {one_line(str(error))}") from None
        return {output.name: value for output, value in zip(self._session.get_outputs(), values, strict=True)}

    def _find(self, models: Path | None) -> Path:
        """The file itself, or one of its name in a models folder, as on another machine."""
        name = PureWindowsPath(self.file).name  # understands both kinds of slash
        for path in (Path(self.file).expanduser(), *(folder / name for folder in model_folders(models))):
            if path.is_file():
                return path.parent.resolve() / path.name  # a link's side files lie beside the link
        raise UnavailableError(f"the model {self.file} does not exist; give its path, or put it in $PIFR_MODELS")


def _identity(path: Path) -> str:
    """The file's SHA-256, or with side files the SHA-256 of all of theirs."""
    hashes = [weights_hash(file) for file in (path, *read_graph(path).side_files)]
    return hashes[0] if len(hashes) == 1 else hashlib.sha256("".join(hashes).encode()).hexdigest()


def _session(path: Path, graph: Graph, device: str | None) -> Any:
    try:
        import onnxruntime
    except ImportError:
        raise UnavailableError("an ONNX model needs onnxruntime; run `pip install onnxruntime`") from None
    kind, _, number = (device or "cpu").partition(":")
    no_gpu = f"ONNX Runtime cannot use the device {device}; it needs the package onnxruntime-gpu, CUDA and a GPU"
    if kind == "cuda" and _CUDA not in onnxruntime.get_available_providers():
        raise UnavailableError(no_gpu)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 4  # pifr's workers each run a batch
    providers = [(_CUDA, {"device_id": int(number or 0)}), _CPU] if kind == "cuda" else [_CPU]
    try:
        model = without_weights_as_inputs(path) if graph.lists_weights_as_inputs else str(path)
        session = onnxruntime.InferenceSession(model, options, providers, enable_fallback=False)
    except Exception as error:
        raise InputError(f"cannot load {path} as an ONNX model: {one_line(str(error))}") from None
    if kind == "cuda" and _CUDA not in session.get_providers():  # it falls back when CUDA's libraries are absent
        raise UnavailableError(no_gpu)
    return session
