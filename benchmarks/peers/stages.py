"""pifr's stages as scripts on scikit-learn: stages.py FUNCTION [ARGUMENT], in a folder of inputs."""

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
    """With the sizes of pifr's, and no ridge."""
    from sklearn.decomposition import PCA
    from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
    from sklearn.pipeline import make_pipeline

    width = min(400, train[0].shape[1])
    lda = LinearDiscriminantAnalysis(n_components=min(200, width, len(set(train[1])) - 1))
    return make_pipeline(PCA(width, svd_solver="covariance_eigh"), lda).fit(*train)


def rank_1(gallery, probes, transform=np.asarray):
    from sklearn.neighbors import KNeighborsClassifier
    from sklearn.preprocessing import normalize

    # On unit vectors, its Euclidean search is a faster route to the cosine's order.
    nearest = KNeighborsClassifier(1, algorithm="brute").fit(normalize(transform(gallery[0])), gallery[1])
    return 100 * nearest.score(normalize(transform(probes[0])), probes[1])


def train():
    np.save("theirs.npy", fitted_lda(parts()[0])[-1].scalings_)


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


def listed_scores(name):
    """The list of pairs, with each one's cosine. Blocks that stay in the cache are the quickest."""
    from sklearn.preprocessing import normalize

    table = pd.read_csv(name)
    with np.load("embeddings.npz") as saved:
        ids, units = pd.Index(saved["ids"]), normalize(saved["features"])
    sides = [np.array_split(ids.get_indexer(table[side]), len(table) // 256 + 1) for side in ("first", "second")]
    cosines = [np.einsum("ij,ij->i", units[first], units[second]) for first, second in zip(*sides, strict=True)]
    return table.assign(score=np.concatenate(cosines), same=table["same"] == 1)


def eer(table):
    from benchmarks.peers.scores import by_scikit_learn

    return 100 * by_scikit_learn(table["score"][table["same"]], table["score"][~table["same"]], with_auc=False)[0]


def pairs(name):
    return eer(listed_scores(name))


def pairs_by_pose(name):
    """The mean of the EERs at each pose of the second image."""
    table, poses = listed_scores(name), pd.read_csv("manifest.csv", index_col="path")["pose"]
    return np.mean([eer(group) for _, group in table.groupby(table["second"].map(poses))])


def match():
    """The three best people for every image, as CSV."""
    from sklearn.neighbors import NearestNeighbors
    from sklearn.preprocessing import normalize

    manifest = pd.read_csv("manifest.csv")
    with np.load("embeddings.npz") as saved:
        units = normalize(saved["features"][pd.Index(saved["ids"]).get_indexer(manifest["path"])])
    enrolled = manifest["split"] == "gallery"
    distances, nearest = NearestNeighbors(n_neighbors=3, algorithm="brute").fit(units[enrolled]).kneighbors(units)
    best = pd.DataFrame(manifest["subject"][enrolled].to_numpy()[nearest], manifest["path"])
    best.join(pd.DataFrame(1 - distances**2 / 2, best.index).add_prefix("score")).to_csv("theirs.csv")


if __name__ == "__main__":
    print(json.dumps(globals()[sys.argv[1]](*sys.argv[2:])))
