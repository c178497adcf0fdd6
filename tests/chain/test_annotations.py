"""Users' classes may be annotated with types that only a type checker imports."""

import pytest

SOURCE = """{future}
from dataclasses import dataclass
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from numpy.typing import NDArray

@dataclass
class Scaled:
    gain: float | NDArray = 1.0

    def fit(self, features: NDArray, subjects: NDArray) -> Scaled:
        return self

    def transform(self, features: NDArray) -> NDArray:
        return self.gain * features

class Coarse:
    def __init__(self, stride: int | NDArray = 8):
        self.stride = stride

    def describe_all(self, frames: NDArray) -> NDArray:
        return frames[:, :: self.stride, :: self.stride, 0]
"""
NETWORK = """{future}
def network(batch: Tensor) -> Tensor:
    return batch[:, 0, ::16, ::16].reshape(len(batch), -1)
"""


@pytest.mark.parametrize("future", ["", "from __future__ import annotations"])
def test_a_method_an_extractor_and_a_network_run_with_undefined_types(cells, heads, tmp_path, future):
    (tmp_path / "typed.py").write_text(SOURCE.format(future=future))
    (tmp_path / "net.py").write_text(NETWORK.format(future=future))
    extractor, method = f"{tmp_path}/typed.py:Coarse(stride=16)", f"{tmp_path}/typed.py:Scaled(gain=2)"
    rows = extractor, f"{extractor}+{method}", f"{tmp_path}/net.py:network(frame=whole)"
    table = cells("run", heads / "manifest.csv", *(word for row in rows for word in ("--method", row)))
    plain, scaled, network = (cell["value"] for (_, column), cell in table.items() if column == "average")
    assert plain == scaled > 0 < network
