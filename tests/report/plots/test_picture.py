import warnings

import matplotlib
import pytest

from pifr.report.plots.picture import Picture, add_legend, shortened

NAMES = ["_hidden", r"$\nosuch{$", "$x^2$", "人 a\nb"]


def test_names_stay_text_whatever_the_users_matplotlibrc():
    figures = []

    def draw(figure):
        axes = figure.add_subplot()
        axes.set_xticks(range(len(NAMES)), list(map(shortened, NAMES)))
        add_legend(figure, [axes.plot([0, 1])[0] for _ in NAMES], NAMES)
        figures.append(figure)

    picture = Picture("name", NAMES[1], NAMES[3], (4, 3), draw)
    with matplotlib.rc_context({"text.usetex": True}), warnings.catch_warnings(action="error"):
        assert picture.render(["svg", "pdf"]) == picture.render(["svg", "pdf"])
    texts = figures[0].legends[0].get_texts()
    assert [text.get_text() for text in texts] == [*NAMES[:3], "[U+4EBA] a b"]
    assert not any(text.get_parse_math() for text in [*texts, *figures[0].axes[0].get_xticklabels()])


@pytest.mark.parametrize("length", [20, 33, 64])
def test_long_names_keep_both_ends(length):
    short = shortened(f"start{'x' * 500}end", length)
    assert len(short) <= length and short.startswith("start") and short.endswith("end")
