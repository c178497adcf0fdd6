"""pifr's stages as scripts on scikit-learn: stages.py train|evaluate|run|scores, in a folder of inputs."""

import json
import sys

import numpy as np
import pandas as pd


def parts():
    """Features and subjects of the training images, the gallery and the probes."""
    manifest = pd.read_csv("manifest.csv")
    with np.load("embeddings.npz") as saved:
        features = saved["features"][pd.Index(saved["ids"]).get_indexer(manifest["path"])]
    masks = [manifest["split"] == split for split in ("train", "gallery", "probe")]
    return [(features[mask], manifest["subject"][mask].to_numpy()) for mask in masks]


def fitted_lda(train):
    from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

    return LinearDiscriminantAnalysis("eigen", shrinkage=0.1).fit(*train)


def rank_1(gallery, probes, transform=np.asarray):
    from sklearn.neighbors import KNeighborsClassifier
    from sklearn.preprocessing import normalize

    # On unit vectors, its Euclidean search is a faster route to the cosine's order.
    nearest = KNeighborsClassifier(1, algorithm="brute").fit(normalize(transform(gallery[0])), gallery[1])
    return 100 * nearest.score(normalize(transform(probes[0])), probes[1])


def train():
    np.save("theirs.npy", fitted_lda(parts()[0]).scalings_)


def evaluate():
    return rank_1(*parts()[1:])


def run():
    training, gallery, probes = parts()
    return rank_1(gallery, probes, fitted_lda(training).transform)


def scores():
    from benchmarks.peers.scores import by_scikit_learn

    table = pd.read_csv("scores.csv", usecols=["probe_subject_id", "bio_ref_subject_id", "score"])
    same = table["probe_subject_id"] == table["bio_ref_subject_id"]
    return 100 * by_scikit_learn(table["score"][same], table["score"][~same], with_auc=False)[0]


if __name__ == "__main__":
    print(json.dumps({"train": train, "evaluate": evaluate, "run": run, "scores": scores}[sys.argv[1]]()))
