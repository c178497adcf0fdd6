"""Figures 3 to 6 of Sanyal, Mudunuri and Biswas (ICCV 2015)."""

from dataclasses import replace

import numpy as np
from matplotlib.figure import Figure

from pifr.arrays import Floats
from pifr.errors import InputError
from pifr.figures.sheets import degrees, sheet
from pifr.figures.study import Study
from pifr.numerics.face_template import FIDUCIALS
from pifr.report.plots.picture import Picture, add_legend, line_style
from pifr.report.plots.result_plots import ResultPlots

_POSES = (-30, -15, 0, 15, 30)
_BETWEEN = 15
_RIGHT_EYE_CORNER = FIDUCIALS.tolist().index(36)
_EIGENVECTORS = {"Second": 1, "Fourth": 3}


def reconstructions(study: Study) -> Picture:
    setup = study.setup("pictures")
    actual = setup.as_images(setup.tested(_BETWEEN, 2).features)
    rows = []
    for pose in (0, 30):
        given = setup.tested(pose, 2).features
        made = setup.as_images(setup.step.reconstruct(given, np.array([_BETWEEN])))
        first, second = zip(setup.as_images(given), made, actual, strict=True)
        rows.append((f"From {degrees(pose)}", [*first, *second]))
    columns = ["(a)\ngiven", "(b)\nprojected", f"(c)\ntrue {degrees(_BETWEEN)}"] * 2
    title = f"DPFD Figure 3: unseen people on the virtual subspace at {degrees(_BETWEEN)}"
    return sheet("dpfd-figure3", title, study.data, rows, columns)


def eigenvectors(study: Study) -> Picture:
    setup = study.setup("pictures")
    angles, stops = setup.step.samples_, setup.step.stops_
    bases = carried_from(int(np.abs(angles).argmin()), setup.step.path().at(angles).bases)
    at_stop = np.isclose(angles[:, None], stops).any(axis=1)
    examples = [
        setup.as_images(setup.trained(round(angle), 1).features)[0] if is_stop else None
        for angle, is_stop in zip(angles, at_stop, strict=True)
    ]
    rows: list[tuple[str, list[Floats | None]]] = [("Training\nimage", examples)]
    for name, index in _EIGENVECTORS.items():
        if index < bases.shape[2]:
            vectors = bases[..., index]
            greys = 0.5 + 0.5 * vectors / np.quantile(np.abs(vectors), 0.98)
            rows.append((f"{name}\neigenvector", list(setup.as_images(greys))))
    title = "DPFD Figure 4: frontal eigenvectors, carried along the geodesics through the virtual subspaces"
    return sheet("dpfd-figure4", title, study.data, rows, list(map(degrees, angles)))


def distance_against_pose(study: Study) -> Picture:
    setup = study.setup("eye")
    path = setup.step.path(_RIGHT_EYE_CORNER).at(setup.step.samples_)
    eyes = [np.hsplit(setup.tested(pose, 100).features, len(FIDUCIALS))[_RIGHT_EYE_CORNER] for pose in _POSES]
    if len(eyes[0]) < 2:
        raise InputError("DPFD's Figure 5 needs two or more test subjects")
    sets = {"SIFT": [eye[:, None] for eye in eyes], "Feature set": list(map(path.project, eyes))}
    curves = {}
    for name, by_pose in sets.items():
        frontal = by_pose[_POSES.index(0)]
        own, others = (
            np.array([least_distances(turned, gallery).mean() for turned in by_pose])
            for gallery in (frontal, np.roll(frontal, 1, axis=0))
        )
        curves[name] = own, own / others

    def draw(figure: Figure) -> None:
        # A projection shortens every distance, so the paper's plot alone would flatter it.
        titles = {
            "As in the paper": "Distance to own frontal image",
            "Against other people": "Own / another's distance",
        }
        for panel, (title, label) in enumerate(titles.items()):
            axes = figure.add_subplot(1, 2, panel + 1, title=title, xlabel="Pose", ylabel=label)
            handles = [
                axes.plot(_POSES, values[panel], marker="o", **line_style(number))[0]
                for number, values in enumerate(curves.values())
            ]
            axes.set_xticks(_POSES, list(map(degrees, _POSES)))
            axes.grid()
        add_legend(figure, handles, list(curves))

    title = f"DPFD Figure 5: the right eye's corner across pose, as a mean over {len(eyes[0])} unseen people"
    return Picture("dpfd-figure5", title, study.data, (6.4, 3.0), draw)


def score_histograms(study: Study) -> Picture:
    plots = ResultPlots(study.result("before", "after"), study.data)
    picture = plots.histograms("DPFD Figure 6: scores of unseen people, as minus the squared distance")
    if picture is None:
        raise InputError("DPFD's Figure 6 needs two or more test subjects")
    return replace(picture, name="dpfd-figure6")


def least_distances(first: Floats, second: Floats) -> Floats:
    """For each pair of (n, vectors, width) feature sets, the least distance between any two of their vectors."""
    return np.linalg.norm(first[:, :, None] - second[:, None], axis=-1).min(axis=(1, 2))


def carried_from(start: int, bases: Floats) -> Floats:
    """The same subspaces, each in the basis nearest to its neighbour's on the side of `start`.

    Only a training pose has eigenvectors of its own. This is their parallel transport along the geodesics.
    """
    carried = bases.copy()
    for place in [*range(start + 1, len(bases)), *reversed(range(start))]:
        left, _, right = np.linalg.svd(bases[place].T @ carried[place - np.sign(place - start)])
        carried[place] = bases[place] @ left @ right
    return carried
