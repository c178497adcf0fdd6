"""Every extractor that a recipe can name."""

EXTRACTORS = {
    "hog": "pifr.features.hog:Hog",
    "lbp": "pifr.features.lbp:Lbp",
    "patches": "pifr.features.patches:Patches",
    "pixels": "pifr.features.pixels:RawPixels",
    "sift": "pifr.features.sift:Sift",
}
