"""What `pifr tune` tries where nobody gives a grid. A method's default comes first, so that it wins a tie."""

from typing import Any

_DICTIONARIES: dict[str, list[Any]] = {"atoms": [100, 50], "penalty": [0.01, 0.003, 0.05]}

USUAL_GRIDS: dict[str, dict[str, list[Any]]] = {
    "block-pca": {"components": [500, 200, 50]},
    "cfdl": _DICTIONARIES,
    "clsda": {"latent": [40, 20, 70], "latent_ridge": [0.1, 0.02]},
    "csml": {"components": [400, 100], "whiten": [0.7, 0.4, 1.0]},
    "dictionary-path": {"sparsity": [60, 30], "ridge": [3.0, 0.3]},
    "dpfd": {"dimensions": [None, 16, 48], "ridge": [0.001, 0.01, 0.1]},
    "elastic-model": {"shading": [8.0, 4.0, 16.0]},
    "gfk": {"dimensions": [100, 40, 20]},
    "gma": {"components": [200, 70], "ridge": [0.1, 0.01, 1.0]},
    "ksvd": {"atoms": [50, 100], "sparsity": [40, 20]},
    "lda": {"pca_components": [400, 100], "ridge": [0.1, 0.01, 1.0]},
    "light-field": {"components": [100, 50], "ridge": [0.3, 0.1, 1.0]},
    "lsml": {"components": [200, 70], "ridge": [0.03, 0.003, 0.3]},
    "mds": {"components": [200, 70], "structure": [0.5, 0.3, 0.7]},
    "multi-one-shot": {"rank": [40, 20], "ridge": [0.1, 0.01, 1.0]},
    "mvda": {"components": [40, 20], "ridge": [0.05, 0.01, 0.5]},
    "pair-svm": {"cost": [None, 0.01, 1.0]},
    "pca": {"components": [200, 50, 500], "whiten": [0.0, 0.5, 1.0]},
    "pfd": {"dimensions": [None, 8, 16, 48]},
    "plda": {"identity_factors": [60, 20], "ridge": [0.3, 0.03, 1.0]},
    "pose-adapter": {"ridge": [10.0, 1.0, 100.0]},
    "pose-classifier": {"components": [200, 50], "ridge": [0.1, 0.01, 1.0]},
    "recommended": {"ridge": [1.0, 0.1, 0.01]},
    "rfsme": {"hidden": [None, 20], "iterations": [None, 10], "gain": [2.0, 1.0]},
    "scdl": _DICTIONARIES,
    "sgf": {"components": [100, 40], "whiten": [0.5, 0.0, 1.0]},
    "yaw-bins": {"bins": [5, 3, 9]},
    "yaw-terms": {"weight": [0.4, 0.2, 0.8]},
}
