"""Have bob read scores that pifr exported, and hold its figures against pifr's: against_bob.py SCORES.csv CELLS.json"""

import json
import sys
from pathlib import Path

import bob.measure
from bob.bio.base.score import load

scores, cells = sys.argv[1:]
ours = {cell["metric"]: cell["value"] for cell in json.loads(Path(cells).read_text())["cells"]}
impostor, genuine = load.split_csv_scores(scores)
by_probe = load.cmc(scores)
theirs = {
    "rank-1": bob.measure.recognition_rate(by_probe),
    "rank-5": bob.measure.cmc(by_probe)[4],
    "eer": bob.measure.eer(impostor, genuine),
    "auc": bob.measure.roc_auc_score(impostor, genuine),
    "tar@0.01": 1 - bob.measure.farfrr(impostor, genuine, bob.measure.far_threshold(impostor, genuine, 0.01))[1],
}
# bob reads its curve at the nearest threshold, so its figures may lie two genuine scores away.
allowed = {name: 1e-6 if name.startswith("rank") else 200 / len(genuine) for name in theirs}
for name, share in theirs.items():
    print(f"{name}: pifr {ours[name]:.3f}, bob {100 * share:.3f}")
if apart := [name for name, share in theirs.items() if not abs(ours[name] - 100 * share) <= allowed[name]]:
    sys.exit(f"pifr and bob disagree on {', '.join(apart)}")
