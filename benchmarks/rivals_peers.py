"""pifr's methods put together from other libraries, with their fastest solvers that give the same answer.

Each takes a task and the step's parameters.
"""

from typing import Any
from unittest.mock import patch

import numpy as np
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.metrics.pairwise import cosine_similarity, euclidean_distances
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import normalize

from benchmarks.dpfd_reference import flow
from benchmarks.posed_features import POSES
from benchmarks.rivals_tasks import Done, Task, with_pifr
from pifr.arrays import Floats
from pifr.chain.batch import Batch

Spec = dict[str, Any]


def cosine(task: Task, spec: Spec) -> Done:
    return Done(cosine_similarity(task.probes.features, task.gallery.features))


def euclidean(task: Task, spec: Spec) -> Done:
    return Done(-euclidean_distances(task.probes.features, task.gallery.features, squared=True))


def pca(task: Task, spec: Spec) -> Done:
    return _matched(task, _exact_pca(task.train.features, spec["components"]).fit(task.train.features).transform)


def randomised_pca(task: Task, spec: Spec) -> Done:
    return _matched(
        task, PCA(spec["components"], svd_solver="randomized", random_state=0).fit(task.train.features).transform
    )


def block_pca(task: Task, spec: Spec) -> Done:
    mean, width = task.train.features.mean(axis=0), task.train.features.shape[1] // task.train.blocks

    def runs(rows: Floats) -> list[Floats]:
        return np.hsplit(normalize((rows - mean).reshape(-1, width)).reshape(rows.shape), spec["groups"])

    bases = [_exact_pca(run, spec["components"]).fit(run).components_.T for run in runs(task.train.features)]
    return _matched(task, lambda rows: np.hstack(list(map(np.matmul, runs(rows), bases, strict=True))))


def lda(task: Task, spec: Spec) -> Done:
    train = task.train
    steps = (
        _exact_pca(train.features, spec["pca_components"]),
        LinearDiscriminantAnalysis(n_components=spec["components"]),
    )
    return _matched(task, make_pipeline(*steps).fit(train.features, train.subjects).transform)


def pose_classifier(task: Task, spec: Spec) -> Done:
    train, shrinkage = task.train, spec["ridge"] / (1 + spec["ridge"])
    steps = _exact_pca(train.features, spec["components"]), LinearDiscriminantAnalysis("lsqr", shrinkage)
    return Done(make_pipeline(*steps).fit(train.features, train.poses).predict(task.probes.features))


def multiset_cca(task: Task, spec: Spec) -> Done:
    """With one image for each subject and pose, and no ridge, both MvDA and CLSDA come to this."""
    from cca_zoo.linear import MCCA

    views = [task.train.features[task.train.poses == pose] for pose in POSES]
    reducers = [_exact_pca(view, spec["pca_components"]).fit(view) for view in views]
    reduced = [reducer.transform(view) for reducer, view in zip(reducers, views, strict=True)]
    weights = MCCA(spec.get("latent") or spec["components"], pca=False).fit(reduced).weights_
    latent = np.vstack(list(map(np.matmul, reduced, weights, strict=True)))
    discriminant = LinearDiscriminantAnalysis().fit(latent, task.train.subjects)

    def describe(images: Batch) -> Floats:
        rows = np.empty((len(images.features), latent.shape[1]))
        for pose, reducer, matrix in zip(POSES, reducers, weights, strict=True):
            rows[images.poses == pose] = reducer.transform(images.features[images.poses == pose]) @ matrix
        return discriminant.transform(rows)

    return Done(cosine_similarity(describe(task.probes), describe(task.gallery)))


def sgf(task: Task, spec: Spec) -> Done:
    """The projections side by side have a low rank, so PLS gets their principal coordinates, which is quicker."""
    from ikpls.numpy import PLS

    train = task.train
    domains = train.features[train.poses == "0"], train.features[train.poses != "0"]
    source, target = (_exact_pca(rows, spec["dimensions"]).fit(rows) for rows in domains)
    span = np.linalg.qr(np.vstack([source.components_, target.components_]).T)[0]
    ends = (span.T @ end.components_.T.astype(float) for end in (source, target))
    left, values, _ = np.linalg.svd(np.hstack(flow(*ends, np.linspace(0, 1, spec["subspaces"]))), full_matrices=False)
    factor, subjects = span @ (left * values), train.subjects[train.poses == "0"]
    indicators = subjects[:, None] == np.unique(subjects)
    pls = PLS(algorithm=2, scale_X=False, scale_Y=False).fit(domains[0] @ factor, indicators, spec["components"])
    projection = (factor @ pls.R).astype(np.float32)
    sides = task.probes.features - target.mean_, task.gallery.features - source.mean_
    return Done(cosine_similarity(*(rows @ projection for rows in sides)))


def ksvd(task: Task, spec: Spec) -> Done:
    """SPAMS learns its dictionary under the same limit on non-zeros, in as many passes, by updates of its own."""
    import spams

    source = task.train.features[task.train.poses == "0"]
    reducer = _exact_pca(source, spec["pca_components"]).fit(source)

    def signals(rows: Floats) -> Floats:
        return np.asfortranarray(normalize(reducer.transform(rows)).T)

    limits = {"K": spec["atoms"], "lambda1": spec["sparsity"], "iter": spec["iterations"], "batchsize": len(source)}
    atoms = spams.trainDL(signals(source), mode=3, verbose=False, **limits)
    done = _matched(task, lambda rows: spams.omp(signals(rows), atoms, spec["sparsity"]).T.toarray())
    return done._replace(step=atoms.T @ reducer.components_)


def with_spams_lasso(task: Task, spec: Spec) -> Done:
    """No library has SCDL or CFDL, so these are pifr's steps with the lasso of SPAMS."""
    import spams

    def lasso(gram: Floats, correlations: Floats, penalty: float) -> Floats:
        gram, correlations = (np.asfortranarray(matrix.T, np.float32) for matrix in (gram, correlations))
        return spams.lasso(correlations, Q=gram, q=correlations, lambda1=penalty).T.toarray()

    with patch("pifr.methods.baselines.coupled_dictionaries.lasso", lasso):
        return with_pifr(task, spec)


def pair_svm(task: Task, spec: Spec) -> Done:
    from joblib import parallel_config
    from sklearn.model_selection import GridSearchCV, PredefinedSplit
    from sklearn.svm import LinearSVC

    train = task.train
    products = np.prod(normalize(train.features)[train.pairs], axis=1, dtype=float)
    mean, spread = products.mean(axis=0), np.sqrt(products.var(axis=0).sum())

    def lowest_good_cost(results: dict[str, Any]) -> int:
        best = (shares := results["mean_test_score"]).max()
        return int(np.argmax(shares >= best - np.sqrt(best * (1 - best) / len(products))))

    parts = PredefinedSplit(np.unique(train.folds, return_inverse=True)[1] % 3)
    costs = {"C": 10 ** np.arange(-2.5, 1.6, 0.5)}
    search = GridSearchCV(LinearSVC(dual=False), costs, cv=parts, refit=lowest_good_cost, n_jobs=-1)
    with parallel_config("threading"):
        weights = search.fit((products - mean) / spread, train.same).best_estimator_.coef_
    return Done(normalize(task.probes.features) * weights @ normalize(task.gallery.features).T)


def _exact_pca(rows: Floats, components: int) -> PCA:
    return PCA(components, svd_solver="covariance_eigh" if 3 * len(rows) > 2 * rows.shape[1] else "full")


def _matched(task: Task, describe: Any) -> Done:
    return Done(cosine_similarity(describe(task.probes.features), describe(task.gallery.features)))
