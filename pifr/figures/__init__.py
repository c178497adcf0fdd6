"""The papers' figures. The TOML files here say which images each one takes."""

FIGURES = {
    "dpfd-3": "dpfd:reconstructions",
    "dpfd-4": "dpfd:eigenvectors",
    "dpfd-5": "dpfd:distance_against_pose",
    "dpfd-6": "dpfd:score_histograms",
    "rfsme-6": "rfsme:virtual_faces",
    "rfsme-7": "lfw_roc:lfw_roc",
    "rfsme-8": "rfsme:sweeps",
}
