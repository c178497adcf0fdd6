"""EER, the true accept rate at 0.1% and perhaps AUC, by other libraries.

As a script, for bob's own environment, it times itself: scores.py SCORES.npz [auc]
"""

import json
import sys
import time

import numpy as np

FAR = 0.001


def by_scikit_learn(genuine, impostor, with_auc):
    from sklearn.metrics import auc, roc_curve

    far, tar, _ = roc_curve(
        np.repeat([True, False], [len(genuine), len(impostor)]), np.concatenate([genuine, impostor])
    )
    return [np.interp(0, far + tar - 1, far), tar[far <= FAR].max(), auc(far, tar) if with_auc else 0]


def by_bob(genuine, impostor, with_auc):
    from bob import measure

    genuine, impostor = np.sort(genuine), np.sort(impostor)
    eer = measure.eer(impostor, genuine, is_sorted=True)
    rejected = measure.farfrr(impostor, genuine, measure.far_threshold(impostor, genuine, FAR, is_sorted=True))[1]
    return [eer, 1 - rejected, measure.roc_auc_score(impostor, genuine) if with_auc else 0]


if __name__ == "__main__":
    with np.load(sys.argv[1]) as saved:
        sides = saved["genuine"], saved["impostor"]
    with_auc = "auc" in sys.argv[2:]
    by_bob(*(side[:1000] for side in sides), with_auc)
    runs = []
    for _ in range(1 if with_auc else 3):
        start = time.perf_counter()
        runs.append((by_bob(*sides, with_auc), time.perf_counter() - start))
    print(json.dumps(min(runs, key=lambda run: run[1])))
