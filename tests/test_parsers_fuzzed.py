"""Whatever is done to a good file, its reader gives a result or an `InputError`."""

import re
from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pifr.datasets.own.holdout import assign_split
from pifr.datasets.own.manifest import read_manifest
from pifr.datasets.own.pair_lists import read_pair_list
from pifr.datasets.own.paired import with_pairs
from pifr.datasets.own.subject_lists import read_subject_list
from pifr.datasets.registry import open_dataset, open_source
from pifr.errors import InputError
from pifr.features.embedding_files import read_embeddings
from pifr.landmarks.annotations import read_annotations
from pifr.landmarks.fitting import faces_from_annotations
from pifr.protocol.loading import load_protocol
from pifr.protocol.rows import choose_rows
from pifr.report.baselines import read_baseline
from pifr.results.cells import fill_in, parse_metrics
from pifr.results.score_files import read_scores
from pifr.runner.plan import plan_without_data
from pifr.runner.tabulating import promised

IDS = [f"own/{who}/{who}_000{shot}.jpg" for who in "ABCD" for shot in (1, 2)]
FIVE = np.array([(38.5, 52), (74, 51), (56, 72), (41, 92), (71, 92)])
PROTOCOL = """\
title = "T"
metrics = ["rank-1"]
[settings]
n = 3
lights = ["00..02"]
[data.own]
source = "m.csv"
[features.hog]
extractor = "hog"
size = "32x32"
[experiments.main]
dataset = "own"
divide = { pick = "random", train = "$n", repeats = 2 }
columns = { by = "pose", bins = [0, 30] }
gallery.where = { pose = 0 }
probe = [{ where = { pose = [15], light = "$lights" } }]
[rows.lda]
features = "hog"
steps = [{ step = "pca", components = 9 }, "lda"]
grid = { "lda.ridge" = [0.1, 1.0] }
published = { average = 50.5 }
"""
PIECES = [
    *(character.encode() for character in ",;\t\"' \n\r\0#{}[]=$\\/.-+_é\ufeff\u0663²"),
    *b"0 1 -1 007 1e308 1e-320 99999999999999999999 1,250 nan inf NA true false null [] {} .. 0..9 average".split(),
    *(b"", b"\xff", b"\xff\xff\xff\x7f", b"\x0e\0\0\0", b"a" * 300),
]


def table(header, rows):
    return "\n".join([header, *(",".join(map(str, row)) for row in rows)]).encode()


def parsers(root):
    """By name: where the file lies, a good one, and a function that reads it from there."""
    manifest = table(
        "path,subject,pose,x,y,width,height", [(name, name[4], 15 * int(name[-5]), 1, 2.5, 9, 9) for name in IDS]
    )
    cfp = {f"cfp/Data/Images/00{who}/{pose}/01.jpg": b"" for who in (1, 2) for pose in ("frontal", "profile")}
    cfp |= {
        f"cfp/Protocol/Pair_list_{pose[0]}.txt": f"1 001/{pose}/01.jpg\n2 002/{pose}/01.jpg".encode()
        for pose in ("Frontal", "Profile")
    }
    cfp |= {"cfp/Protocol/Split/FP/01/same.txt": b"1,1\n2,2", "cfp/Protocol/Split/FP/01/diff.txt": b"1,2\n2,1"}
    lfw = {"own/pairs.txt": b"2 1\nA 1 2\nA 1 B 1\nC 1 2\nC 1 D 2", "own/people.txt": b"2\n2\nA 2\nB 2\n2\nC 2\nD 2"}
    fixed = {**dict.fromkeys(IDS, b""), "m.csv": manifest, **cfp, **lfw}
    for name, content in fixed.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(content)
    own = read_manifest(root / "m.csv")
    assign_split(own, root / "split.csv")

    def faces(path):
        found = faces_from_annotations(list(read_annotations(path, own).values())).values()
        assert all(np.isfinite(face.points).all() for face in found)

    def measured(path):
        result = read_scores(path, "row")
        fill_in(result, parse_metrics(["eer"], result.summary.task))

    pairs = [(IDS[2 * one], IDS[2 * other + 1], int(one == other)) for one in range(4) for other in (one, one ^ 1)]
    points = "path," + ",".join(f"{axis}{point}" for point in range(5) for axis in "xy")
    scores = "probe_template_id,probe_subject_id,bio_ref_template_id,bio_ref_subject_id,probe_pose,score"
    cross = "".join(f"A_1.jpg {same}\n{other}_2.jpg {same}\n" * 10 for same, other in ((1, "A"), (0, "B")))
    cells = b'{"rows": [{"id": "a"}], "cells": [{"method": "a", "column": "0", "value": 5.5, "metric": "eer"}]}'
    readers = {
        "manifest.csv": (manifest, read_manifest),
        "split.csv": ((root / "split.csv").read_bytes(), lambda path: assign_split(own, path)),
        "pairs.csv": (table("first,second,same", pairs), lambda path: with_pairs(own, path)),
        "folds.csv": (
            table("first,second,same,fold", [(*pair, at // 4) for at, pair in enumerate(pairs)]),
            lambda path: with_pairs(own, path),
        ),
        "subjects.txt": (b"title\n7\nA b", lambda path: read_subject_list(path, ["007", "A b"], "")),
        "pattern.txt": (
            b"{subject+}/{}_{pose}.jpg",
            lambda path: open_source(root / "own", pattern=path.read_text("latin-1")),
        ),
        "points.csv": (table(points, [(name, *FIVE.ravel()) for name in IDS[:2]]), faces),
        "A_0001.pts": (b"version: 1\nn_points: 2\n{\n10.5 20\n40 21\n}\n", faces),
        "points.txt": (b"2\n" + table("", [(name, *FIVE.ravel()) for name in IDS[:2]]).replace(b",", b" "), faces),
        "pairs.txt": (b"A 1 2\nA 1 B 1\nC 1 2\nC 1 D 2", lambda path: with_pairs(own, path)),
        "lines.txt": (cross.encode(), read_pair_list),
        "embeddings.csv": (table("id,f0,f1", [(name, 0.5, 2) for name in IDS[:2]]), read_embeddings),
        "scores.txt": (b"1 1 p1 0.5\n2 1 p1 0.25\n1 2 p2 nan\n2 2 p2 1", measured),
        "scores.csv": (
            table(scores, [(f"p{a}", a, f"g{b}", b, 15, a * b / 2) for a in (1, 2) for b in (1, 2)]),
            measured,
        ),
        "baseline.json": (cells, read_baseline),
        "protocol.toml": (
            PROTOCOL.encode(),
            lambda path: promised(plan_without_data(choose_rows(load_protocol(path)))),
        ),
        "own/pairs_CPLFW.txt": (cross.encode(), lambda path: open_dataset("cplfw", root / "own")),
    }
    readers |= {name: (fixed[name], lambda path: open_dataset("lfw", root / "own")) for name in lfw}
    readers |= {name: (fixed[name], lambda path: open_dataset("cfp", root / "cfp")) for name in list(cfp)[5:7]}
    return {name: (root / name, *entry) for name, entry in readers.items()}


def read_as(parser, content):
    path, good, read = parser
    path.write_bytes(content)
    try:
        read(path)
    finally:
        path.write_bytes(good)


def mutated(content, edits):
    """Each edit overwrites bytes, or replaces, repeats or precedes a word or a mark."""
    for kind, place, piece in edits:
        words = re.findall(rb"\w+|\W", content) or [b""]
        at = place % len(words)
        start = len(b"".join(words[:at]))
        words[at] = [piece, words[at] * 2, piece + words[at], b""][kind]
        content = content[:start] + piece + content[start + len(piece) :] if kind == 3 else b"".join(words)
    return content


EDITS = st.lists(st.tuples(st.integers(0, 3), st.integers(0, 2000), st.sampled_from(PIECES)), min_size=1, max_size=3)


@pytest.fixture(scope="module")
def all_parsers(tmp_path_factory):
    return parsers(tmp_path_factory.mktemp("fuzzed"))


def test_the_good_files_are_read(all_parsers):
    for parser in all_parsers.values():
        read_as(parser, parser[1])


@pytest.mark.parametrize("examples", [15, pytest.param(250, marks=pytest.mark.slow)])
def test_only_input_errors_come_out(all_parsers, examples):
    @settings(max_examples=examples)
    @given(EDITS)
    def try_all(edits):
        for parser in all_parsers.values():
            with suppress(InputError):
                read_as(parser, mutated(parser[1], edits))

    try_all()
