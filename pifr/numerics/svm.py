"""A linear SVM with the squared hinge and a free bias, by Keerthi and DeCoste's finite Newton method.

liblinear penalises the bias and crawls on nearly collinear columns; this is exact, and warm along a path of costs.
"""

from collections.abc import Iterable

import numpy as np

from pifr.arrays import Bools, Floats

_MAX_NEWTON_STEPS = 50


def linear_svm(rows: Floats, positive: Bools, costs: Iterable[float]) -> list[tuple[Floats, float]]:
    """For each cost C, the w and b that minimise |w|^2 / 2 + C sum(max(0, 1 - y (w.x + b))^2)."""
    design = np.column_stack([rows, np.ones(len(rows))])
    labels = np.where(positive, 1.0, -1.0)
    penalised = np.append(np.ones(rows.shape[1]), 0.0)
    solution = np.zeros(design.shape[1])
    inside = np.ones(len(rows), bool)  # the rows within the margin, of which `gram` is kept
    gram = design.T @ design
    path = []

    def objective(candidate: Floats, cost: float) -> float:
        return penalised @ candidate**2 / 2 + cost * np.sum(np.maximum(0, 1 - labels * (design @ candidate)) ** 2)

    for cost in costs:
        for _ in range(_MAX_NEWTON_STEPS):
            target = np.linalg.solve(gram + np.diag(penalised / (2 * cost) + 1e-12), (labels * inside) @ design)
            length, before = 1.0, objective(solution, cost)
            while length > 1e-6 and objective(solution + length * (target - solution), cost) > before:
                length /= 2
            solution = solution + length * (target - solution)
            now_inside = labels * (design @ solution) < 1
            entered, left = design[now_inside & ~inside], design[inside & ~now_inside]
            if not len(entered) and not len(left) and length == 1:
                break
            gram += entered.T @ entered - left.T @ left
            inside = now_inside
        path.append((solution[:-1], float(solution[-1])))
    return path
