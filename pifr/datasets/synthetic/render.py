"""Photographing a synthetic head: a `Person` has sittings, a `Sitting` has views, and a `View` has one image a light.

Each takes its randomness from its own name and its parent's, so an image does not depend on what else is rendered.
"""

from dataclasses import dataclass
from statistics import NormalDist

import cv2
import numpy as np

from pifr.arrays import Array, Floats, Pixels
from pifr.datasets.synthetic import anatomy, skin
from pifr.numerics.raster import rasterise

_PIVOT = np.array([0, 2.0, 2.0], np.float32)  # the point of the head that the camera aims at
_ANGLE_SPREAD = (2.0, 3.0, 2.5)  # degrees by which a sitter misses the yaw, pitch and roll asked for
_SHIFT_SPREAD, _SCALE_SPREAD, _EXPOSURE_SPREAD = 0.4, 0.03, 0.08
_FINEST_SCALE = 12.0  # pixels per centimetre beyond which the texture has nothing to add
_COARSEST_SCALE = 3.5  # below this the texture would alias, so the head is drawn larger and shrunk
# Looking random bytes up in these is several times as fast as drawing normal noise.
_NORMAL_QUANTILES = np.array([NormalDist().inv_cdf((byte + 0.5) / 256) for byte in range(256)], np.float32)


@dataclass(frozen=True)
class Light:
    """A lamp that stands still relative to the sitter. Degrees; a positive azimuth is on a frontal image's right."""

    azimuth: float = 0.0
    elevation: float = 10.0
    strength: float = 0.7
    ambient: float = 0.4

    def direction(self) -> Floats:
        around, up = np.radians([self.azimuth, self.elevation])
        return np.array([np.sin(around) * np.cos(up), -np.sin(up), np.cos(around) * np.cos(up)])


@dataclass(frozen=True)
class Camera:
    """`size` is (width, height), and `span` the centimetres that the height covers. Blur and noise are the standard
    deviations of Gaussians, in pixels and grey levels."""

    size: tuple[int, int]
    yaw: float = 0.0
    pitch: float = 0.0  # positive looks down on the head
    span: float = 28.0
    blur: float = 0.6
    noise: float = 4.0


class Person:
    """A shape and a texture, both drawn from `name`."""

    def __init__(self, name: str) -> None:
        self.name = name
        rng = _generator(name)
        self.surface = anatomy.average_surface() + _mixture(anatomy.identity_modes(), rng)
        self.albedo = skin.person_albedo(rng)
        self.hairline, self.hair_tone = rng.normal(0, 0.6), rng.uniform(0.1, 0.3)


class Sitting:
    """A person on one day, with that day's expression, complexion, hair and shirt."""

    def __init__(self, person: Person, name: str) -> None:
        self.name = f"{person.name}/{name}"
        rng = _generator(self.name)
        self.surface = person.surface + _mixture(anatomy.expression_modes(), rng)
        self.albedo = skin.sitting_albedo(person.albedo, person.hairline, person.hair_tone, rng)
        self.normals = _normals(self.surface)


class View:
    """A sitting as one camera sees it. `points` is (68, 2) in dlib's order, and `box` is left, top, right, bottom."""

    def __init__(self, sitting: Sitting, camera: Camera, name: str = "") -> None:
        self.name = f"{sitting.name}/{camera.yaw:g}/{name}"
        self._camera = camera
        rng = _generator(self.name)
        size = np.array(camera.size)
        scale = size[1] / camera.span
        canvas = np.rint(size * np.clip(scale, _COARSEST_SCALE, _FINEST_SCALE) / scale).astype(int)
        scale = canvas[1] / camera.span * (1 + rng.normal(0, _SCALE_SPREAD))

        turn = scale * _rotation(*rng.normal((camera.yaw, camera.pitch, 0), _ANGLE_SPREAD))
        shift = np.append((canvas - 1) / 2 + scale * rng.normal(0, _SHIFT_SPREAD, 2), 0) - turn @ _PIVOT
        surface: Array = cv2.transform(sitting.surface, np.column_stack([turn, shift]))
        self.points = (_landmarks(surface) + 0.5) * size / canvas - 0.5
        low, high = self.points.min(axis=0), self.points.max(axis=0)
        self.box = np.tile((low + high) / 2, 2) + np.repeat([-0.5, 0.5], 2) * (high - low).max()

        seen = rasterise(surface, tuple(canvas))
        self._albedo = _sample(sitting.albedo, seen * skin.DENSITY)
        self._normals = _sample(sitting.normals, seen)
        wall = rng.normal(rng.uniform(0.36, 0.46), 0.04, (3, 3)).astype(np.float32)
        self._wall = cv2.resize(wall, tuple(canvas)) * (seen[..., 0] < -1)

    def image(self, light: Light, name: str = "") -> Pixels:
        """(height, width), grey. Each `name` has its own exposure and noise."""
        camera = self._camera
        rng = _generator(f"{self.name}/{name}")
        toward_lamp = light.direction()[None]
        lit = np.maximum(cv2.transform(self._normals, light.strength * toward_lamp), 0) + light.ambient
        scene: Array = (self._albedo * lit + self._wall) * (255 * (1 + rng.normal(0, _EXPOSURE_SPREAD)))
        if scene.shape[0] > camera.size[1]:
            scene = cv2.resize(scene, camera.size, interpolation=cv2.INTER_AREA)
        scene = cv2.GaussianBlur(scene, (0, 0), camera.blur)
        draws = np.frombuffer(rng.bytes(scene.size), np.uint8).reshape(scene.shape)
        noisy = cv2.add(scene, cv2.LUT(draws, camera.noise * _NORMAL_QUANTILES), dtype=cv2.CV_8U)
        return np.asarray(cv2.resize(noisy, camera.size), np.uint8)


def _generator(name: str) -> np.random.Generator:
    return np.random.default_rng(int.from_bytes(name.encode()))


def _mixture(modes: Floats, rng: np.random.Generator) -> Floats:
    # Clipped, since a rare large weight would fold the surface over itself.
    return np.tensordot(np.clip(rng.standard_normal(len(modes), np.float32), -2.2, 2.2), modes, 1)


def _rotation(yaw: float, pitch: float, roll: float) -> Floats:
    """Positive angles turn the nose to the right, the nose down, and the image clockwise."""
    about_y, about_x, about_z = (
        cv2.Rodrigues(axis)[0] for axis in np.radians([(0, yaw, 0), (-pitch, 0, 0), (0, 0, roll)])
    )
    return about_z @ about_x @ about_y


def _normals(surface: Floats) -> Floats:
    across, down = (
        cv2.Sobel(surface, -1, *order, ksize=1, borderType=cv2.BORDER_REPLICATE) for order in ((1, 0), (0, 1))
    )
    normals = np.cross(across, down)
    return normals / np.sqrt(np.einsum("ijk,ijk->ij", normals, normals) + 1e-12)[..., None]


def _sample(values: Floats, cells: Floats) -> Array:
    return cv2.remap(values, cells, None, cv2.INTER_LINEAR)


def _landmarks(surface: Floats) -> Floats:
    """dlib's points on a posed surface. As in dlib, a jaw point that turns out of sight slides to the outline."""
    cells = anatomy.landmark_cells()
    points = _sample(surface, cells[None])[0, :, :2]
    middle = np.array([(anatomy.COLUMNS - 1) / 2, 0], np.float32)
    inward = np.column_stack([np.linspace(1, 0.45, 12), np.ones(12)]).astype(np.float32)
    candidates = _sample(surface, middle + (cells[:17, None] - middle) * inward)[..., :2]
    outward = np.sign(np.arange(17) - 8)[:, None]
    points[:17] = candidates[np.arange(17), np.argmax(outward * candidates[..., 0], axis=1)]
    return points.astype(float)
