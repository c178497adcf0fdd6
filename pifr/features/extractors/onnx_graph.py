"""What an ONNX file tells about itself."""

from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from pifr.arrays import Array
from pifr.errors import InputError, UnavailableError, one_line
from pifr.features.extractors.network import Scaling

# These move pixels about, and leave their scale alone.
_REARRANGING = ("Identity", "Cast", "Transpose", "Reshape", "Gather", "Slice", "Resize", "Pad")


class Graph(NamedTuple):
    """Its one input, and its files. A size or a batch that the graph leaves open is None."""

    input: str
    dtype: np.dtype[Any]
    batch: int | None
    channels: int
    channels_last: bool
    size: tuple[int, int] | None
    scaling: Scaling | None  # what it must be given, if its first nodes show that
    outputs: int
    side_files: tuple[Path, ...]
    lists_weights_as_inputs: bool


def read_graph(path: Path) -> Graph:
    status = path.stat()
    graph = _read_graph(path, status.st_size, status.st_mtime_ns, status.st_ctime_ns)
    for file in graph.side_files:
        if not file.is_relative_to(path.parent) or ".." in file.parts or not file.is_file():
            raise InputError(f"{path} keeps weights in {file.name}, which must be in the same folder; copy it there")
    return graph


def without_weights_as_inputs(path: Path) -> bytes:
    """The whole model. ONNX Runtime will not optimise weights that are listed as inputs, and demands unused ones."""
    model = _import_onnx().load(str(path))
    images = _true_inputs(model.graph)
    del model.graph.input[:]
    model.graph.input.extend(images)
    model.ir_version = max(model.ir_version, 4)  # before which they had to be listed
    return bytes(model.SerializeToString())


@lru_cache(maxsize=16)
def _read_graph(path: Path, *_version: int) -> Graph:
    onnx = _import_onnx()
    try:
        model = onnx.load(str(path), format="protobuf", load_external_data=False)
    except Exception as error:  # protobuf's, which pifr does not import
        raise InputError(f"cannot load {path} as an ONNX model: {one_line(str(error))}") from None
    inputs = _true_inputs(model.graph)
    shapes = [[side.dim_value if side.dim_value > 0 else None for side in _sides(given)] for given in inputs]
    if len(shapes) != 1 or len(shapes[0]) != 4:
        raise InputError(f"{path} must take one batch of images, but its inputs have the shapes {shapes}")
    batch, *sides = shapes[0]
    channels_last = sides[0] != 3 and sides[2] in (1, 3)
    channels, height, width = (sides[2], *sides[:2]) if channels_last else sides
    if channels not in (1, 3, None):
        raise InputError(f"{path} must take grey or colour images, but its input has the shape {shapes[0]}")
    dtype = np.dtype(onnx.helper.tensor_dtype_to_np_dtype(inputs[0].type.tensor_type.elem_type))
    return Graph(
        inputs[0].name,
        dtype,
        batch,
        channels or 3,
        channels_last,
        (width, height) if width and height else None,
        "none" if dtype == np.uint8 else _scaling(model.graph, inputs[0].name),
        len(model.graph.output),
        _side_files(model, path),
        len(inputs) < len(model.graph.input),
    )


def _sides(given: Any) -> Any:
    return given.type.tensor_type.shape.dim


def _true_inputs(graph: Any) -> list[Any]:
    weights = {tensor.name for tensor in graph.initializer} | {name for node in graph.node for name in node.output}
    inputs = [given for given in graph.input if given.name not in weights]
    used = {name for node in graph.node for name in node.input}
    return [given for given in inputs if given.name in used] or inputs


def _side_files(model: Any, path: Path) -> tuple[Path, ...]:
    entries = (entry for tensor in _tensors(model) for entry in tensor.external_data)
    names = sorted({entry.value for entry in entries if entry.key == "location"})
    return tuple(path.parent / name for name in names)


def _tensors(message: Any) -> Iterator[Any]:
    """At any depth: weights may also lie in constants, branches and functions."""
    if message.DESCRIPTOR.name == "TensorProto":
        yield message
        return
    for field, value in message.ListFields():
        if field.message_type and field.message_type.name != "ValueInfoProto":
            for part in [value] if hasattr(value, "ListFields") else value:
                yield from _tensors(part)


def _scaling(graph: Any, image: str) -> Scaling | None:
    """Follows the pixels through the first nodes, as far as those give `gain * pixel + offset`."""
    tensors = {tensor.name: tensor for tensor in graph.initializer}
    gain, offset = 1.0, 0.0
    for node in graph.node:
        if node.op_type == "Constant" and node.attribute[0].name == "value":
            tensors[node.output[0]] = node.attribute[0].t
        elif node.op_type in (*_REARRANGING, "Unsqueeze") and node.input[0] in tensors:
            tensors[node.output[0]] = tensors[node.input[0]]
        elif node.op_type in _REARRANGING and node.input[0] == image:
            image = node.output[0]
        elif image in node.input and node.op_type != "Shape":
            others = [tensors.get(name) for name in node.input if name != image]
            if not (step := _affine_step(node.op_type, node.input[0] == image, others)):
                break
            gain, offset, image = gain * step[0], offset * step[0] + step[1], node.output[0]
    centre = -offset / gain if gain else 0
    if centre > 20 or 0 < gain < 0.05:
        return "none"
    return "unit" if 0.2 < centre < 0.8 or gain > 100 else None


def _affine_step(operation: str, image_first: bool, tensors: list[Any]) -> tuple[float, float] | None:
    """The gain and the offset of one node, averaged over the channels."""
    if not tensors or any(tensor is None or tensor.external_data for tensor in tensors):
        return None
    values: list[Array] = [_import_onnx().numpy_helper.to_array(tensor) for tensor in tensors]
    match operation, [float(one.mean()) for one in values]:
        case "Add", [value]:
            return 1, value
        case "Sub", [value] if image_first:
            return 1, -value
        case "Mul", [value]:
            return value, 0
        case "Div", [value] if image_first and value:
            return 1 / value, 0
        case "BatchNormalization", [_, _, mean, variance] if variance > 0:
            return variance**-0.5, -mean * variance**-0.5  # its statistics are those of the training pixels
    return None


def _import_onnx() -> Any:
    try:
        import onnx
    except ImportError:
        raise UnavailableError("an ONNX model needs two more packages; run `pip install onnx onnxruntime`") from None
    return onnx
