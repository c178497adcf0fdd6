"""The interface of every method, preprocessing step and scorer."""

from typing import Any, Self

from pifr.parameters import parameters_of


class Step:
    """One method in a row's chain. Its parameters go in the constructor, and each function below is optional.

    `fit(features, ...)` learns, keeps what it learned as arrays or numbers in attributes, and returns `self`.
    `transform(features, ...)` returns (n, width), or (n, blocks, width) to tell later steps about blocks.
    `predict_poses(features, ...)` returns the poses that later steps get for test images, in place of the true ones.
    `compare(probes, gallery)` returns (probes, gallery) scores of transformed rows; higher means more alike.
    `compare_pairs(first, second)` returns one score per row. A chain with neither scores by the cosine.
    `threshold_`, if it is a number even before `fit`, is the score that decides pairs. Otherwise the chain finds one.
    `summary()` returns a dictionary of figures, for `pifr inspect`.
    `unused_inputs()` names the arguments of `transform` that the present parameters do not need.

    `features` is float32 (n, width) and must not be written to. A method declares what else it needs by naming it as
    an argument, and is handed nothing else. An argument with a default is left out where the data lack it.

    In `fit`, `transform` and `predict_poses`:
        poses       (n,) text. In `transform` with no earlier `predict_poses`, tables mark the row as using true poses
        yaw         (n,) degrees, estimated from landmarks
        points      (n, 68, 2) landmarks in the frame's pixels
        blocks      how many equal blocks make up a row, such as 15 for SIFT at 15 points
        frame_size  the frame's (width, height)
        any other   (n,) text: the samples' column of that name, if the argument has no default
    In `fit` alone:
        subjects    (n,) text, also under scikit-learn's name `y`
        pairs       (m, 2) row numbers, with `same` (m,) booleans and `folds` (m,) text; folds share no subject
        unlabelled  (k, width) probe images without labels. The row is refitted for each column, and marked
        seed        an integer from which all randomness must come
    In `transform` alone:
        role        "gallery" or "probe"; a pair's first image counts as the gallery
    """

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """As in scikit-learn, so that its `clone` works."""
        return parameters_of(self)

    def set_params(self, **parameters: Any) -> Self:
        if unknown := parameters.keys() - self.get_params().keys():
            raise ValueError(f"{type(self).__name__} has no parameter {sorted(unknown)[0]!r}")
        vars(self).update(parameters)
        return self
