"""Every extractor that a recipe can name."""

EXTRACTORS = {
    "dlib-resnet": "pifr.features.dlib_resnet:DlibResnet",
    "folded-sift": "pifr.features.folded_sift:FoldedSift",
    "hog": "pifr.features.hog:Hog",
    "lbp": "pifr.features.lbp:Lbp",
    "onnx": "pifr.features.onnx_model:OnnxModel",
    "patches": "pifr.features.patches:Patches",
    "pixels": "pifr.features.pixels:RawPixels",
    "sift": "pifr.features.sift:Sift",
}
