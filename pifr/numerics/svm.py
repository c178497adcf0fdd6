"""A linear SVM with the squared hinge and a free bias, by Keerthi and DeCoste's finite Newton method.

liblinear penalises the bias and crawls on nearly collinear columns; this is exact, and warm along a path of costs.
"""

from collections.abc import Iterable

import numpy as np

from pifr.arrays import Bools, Floats
from pifr.numerics.linalg import gram, solve_positive

_MAX_NEWTON_STEPS = 50


def linear_svm(rows: Floats, positive: Bools, costs: Iterable[float]) -> list[tuple[Floats, float]]:
    """For each cost C, the w and b that minimise |w|^2 / 2 + C sum(max(0, 1 - y (w.x + b))^2)."""
    design = np.column_stack([rows, np.ones(len(rows))])
    labels = np.where(positive, 1.0, -1.0)
    penalised = np.append(np.ones(rows.shape[1]), 0.0)
    solution = np.zeros(design.shape[1])
    inside = np.ones(len(rows), bool)  # the rows within the margin, over which `scatter` and `pull` are summed
    scatter, pull = gram(design), labels @ design
    shortfalls = np.ones(len(rows))  # 1 - y (w.x + b)
    path: list[tuple[Floats, float]] = []

    def objective(candidate: Floats, shortfalls: Floats, cost: float) -> float:
        return penalised @ candidate**2 / 2 + cost * np.sum(np.maximum(0, shortfalls) ** 2)

    for cost in costs:
        for _ in range(_MAX_NEWTON_STEPS):
            system = scatter.copy()
            system[np.diag_indices_from(system)] += penalised / (2 * cost) + 1e-12
            move = solve_positive(system, pull) - solution
            gains = labels * (design @ move)
            length, before = 1.0, objective(solution, shortfalls, cost)
            while length > 1e-6 and objective(solution + length * move, shortfalls - length * gains, cost) > before:
                length /= 2
            solution, shortfalls = solution + length * move, shortfalls - length * gains
            entered, left = (shortfalls > 0) & ~inside, (shortfalls <= 0) & inside
            if not entered.any() and not left.any() and length == 1:
                break
            for changed, update in ((entered, np.add), (left, np.subtract)):
                if changed.any():
                    update(scatter, gram(part := design[changed]), out=scatter)
                    update(pull, labels[changed] @ part, out=pull)
            inside = shortfalls > 0
        path.append((solution[:-1], float(solution[-1])))
    return path
