"""Every step that a protocol or `pifr train` can name."""

import json
import math
from collections.abc import Mapping
from copy import deepcopy
from typing import Any

from pifr.errors import InputError
from pifr.parameters import arguments_of, construct
from pifr.plugins import Registry

type Spec = Mapping[str, Any]  # a step's name under "step", beside its parameters

_BUILTIN = {
    "block-pca": "pifr.methods.block_pca:BlockPca",
    "cfdl": "pifr.methods.baselines.cfdl:Cfdl",
    "clsda": "pifr.methods.baselines.clsda:Clsda",
    "cosine": "pifr.methods.scorers:Cosine",
    "csml": "pifr.methods.baselines.csml:Csml",
    "dictionary-path": "pifr.methods.baselines.dictionary_path:DictionaryPath",
    "dpfd": "pifr.methods.dpfd:Dpfd",
    "elastic-model": "pifr.methods.baselines.elastic_model:ElasticModel",
    "euclidean": "pifr.methods.scorers:Euclidean",
    "gfk": "pifr.methods.baselines.gfk:Gfk",
    "gma": "pifr.methods.baselines.gma:Gma",
    "ksvd": "pifr.methods.baselines.ksvd:Ksvd",
    "lda": "pifr.methods.baselines.lda:Lda",
    "light-field": "pifr.methods.baselines.light_field:LightField",
    "lsml": "pifr.methods.baselines.lsml:Lsml",
    "mds": "pifr.methods.baselines.mds:Mds",
    "multi-one-shot": "pifr.methods.baselines.multi_one_shot:MultiOneShot",
    "mvda": "pifr.methods.baselines.mvda:Mvda",
    "pair-svm": "pifr.methods.pair_svm:PairSvm",
    "pca": "pifr.methods.pca:Pca",
    "pfd": "pifr.methods.dpfd:Pfd",
    "plda": "pifr.methods.baselines.plda:Plda",
    "pose-adapter": "pifr.methods.pose_adapter:PoseAdapter",
    "pose-centring": "pifr.methods.pose_centring:PoseCentring",
    "pose-classifier": "pifr.methods.pose_estimation:PoseClassifier",
    "recommended": "pifr.methods.recommended:Recommended",
    "rfsme": "pifr.methods.rfsme.method:Rfsme",
    "scdl": "pifr.methods.baselines.scdl:Scdl",
    "sgf": "pifr.methods.baselines.sgf:Sgf",
    "yaw-bins": "pifr.methods.pose_estimation:YawBins",
    "yaw-terms": "pifr.methods.yaw_terms:YawTerms",
}
METHODS = Registry("method", _BUILTIN)

# What a paper's method runs with when it is named alone. "when" drops a step where the data lack what it names.
USUAL_CHAINS: dict[str, list[Spec]] = {
    "recommended": [{"step": "block-pca", "whole_up_to": 400}, {"step": "recommended"}],
    "rfsme": [
        {"step": "pose-classifier", "when": "poses"},
        {"step": "pose-centring", "when": "poses"},
        {"step": "rfsme"},
        {"step": "pair-svm", "when": "pairs"},
    ],
}


def build_step(spec: Spec) -> Any:
    parameters = {key: value for key, value in spec.items() if key not in ("step", "when")}
    found = METHODS.find(spec["step"])
    if isinstance(found, type):
        return construct(found, parameters, spec["step"])
    step, own = deepcopy(found), plain_parameters(found)  # a user's instance, which is never changed
    if unknown := parameters.keys() - own.keys():
        raise InputError(f"{spec['step']} has no parameter {min(unknown)!r}; it takes {', '.join(own) or 'none'}")
    for key, value in parameters.items():
        if json.dumps(value) != json.dumps(own[key]):
            setattr(step, key, value)
    return step


def plain_parameters(step: object) -> dict[str, Any]:
    """The constructor's arguments that a result can record. Others, such as a pipeline's steps, stay in the step."""
    names = (name for name in arguments_of(type(step)) if hasattr(step, name))
    return {name: getattr(step, name) for name in names if _is_plain(getattr(step, name))}


def _is_plain(value: object) -> bool:
    if isinstance(value, list | tuple | dict):
        return all(map(_is_plain, value.values() if isinstance(value, dict) else value))
    return math.isfinite(value) if isinstance(value, float) else isinstance(value, str | int | None)
