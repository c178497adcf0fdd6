"""The pretrained models that `pifr fetch` brings."""

from pathlib import Path

from pifr.io.downloads import Download, RemoteFile
from pifr.io.files import cache_folder

_CC0 = "Davis King's model, in the public domain (CC0)."


def _model(name: str, url: str, sha256: str, note: str) -> Download:
    return Download((RemoteFile(name, url.format(name), (sha256,)),), note)


def _dlib_model(name: str, *sha256: str, note: str = _CC0) -> Download:
    return Download((RemoteFile(f"{name}.bz2", f"https://dlib.net/files/{name}.bz2", sha256, name),), note)


MODELS = {
    "yunet": _model(
        "face_detection_yunet_2023mar.onnx",
        "https://huggingface.co/opencv/face_detection_yunet/resolve/main/{}",
        "8f2383e4dd3cfbb4553ea8718107fc0423210dc964f9f4280604804ed2552fa4",
        "YuNet is by Wu, Peng and Yu, from the OpenCV Zoo, under the MIT licence.",
    ),
    "mesh": _model(
        "face_landmark.tflite",
        "https://storage.googleapis.com/mediapipe-assets/{}?generation=1676316347980492",
        "1055cb9d4a9ca8b8c688902a3a5194311138ba256bcc94e336d8373a5f30c814",
        "MediaPipe Face Mesh is by Google, under the Apache 2.0 licence.",
    ),
    "sface": _model(
        "face_recognition_sface_2021dec_int8bq.onnx",
        "https://huggingface.co/opencv/face_recognition_sface/resolve/main/{}",
        "fb143eea07838aa532d1c95df5f69899974ea0140e1fba05e94204be13ed74ee",
        "SFace is by Zhong and others, from the OpenCV Zoo, under the Apache 2.0 licence.",
    ),
    "dlib-68": _dlib_model(
        "shape_predictor_68_face_landmarks.dat",
        "fbdc2cb80eb9aa7a758672cbfdda32ba6300efe9b6e6c7a299ff7e736b11b92f",
        note="Davis King's 68-point model may not be used in a commercial product: its training data forbids that.",
    ),
    "dlib-resnet": _dlib_model(
        "dlib_face_recognition_resnet_model_v1.dat", "55533b28a95800a551ba546ba62fe69625c7e95a7061c338adffead08719da30"
    ),
    "dlib-cnn": _dlib_model(
        "mmod_human_face_detector.dat",
        "4cb19393e2fbaf2b1609a9319ad5386618c886a6234ec1b971f3e87c85d87fe6",
        "be467b1a76f482693de3b0f6a1ff91d092319be71523d4d4b0628f6a53fcb87a",  # from davisking/dlib-models
    ),
}


def fetched_models() -> Path:
    return cache_folder() / "models"


def fetch_model(name: str, destination: Path | None = None, source: str | None = None) -> Path:
    """Bring the model into the folder `destination`, or else into the cache, and return its file."""
    return MODELS[name].fetch(destination or fetched_models(), source) / MODELS[name].files[0].result
