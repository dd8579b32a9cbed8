"""MHST's seven tables. Every figure here is as published by Liu et al.

In Tables 1, 2 and 4 each name says what the method learns from: spans, videos
with no times, or one frame. The two papers print one of 2D-TAN's figures
differently, as 51.15 and 52.15; we quote each as it stands.
"""

from tsl_nb.tables.apgn import ACTIVITYNET, LOOSE, TIGHT, model
from tsl_nb.tables.table import Table, printed

MHST = ACTIVITYNET | model("mhst")
FULL = "64.34 45.68 86.92 77.75"
CHARADES = MHST | {"dataset": "charades"}


COMPARISONS = [
    printed("mhst-1", "ActivityNet Captions", LOOSE, MHST, [
        ("Random", None, "18.64 7.73 52.78 29.49"),
        ("VSA-RNN, spans", None, "39.28 24.43 70.84 55.52"),
        ("VSA-STV, spans", None, "41.71 24.01 71.05 56.62"),
        ("CTRL, spans", None, "- 29.01 - 59.17"),
        ("TGN, spans", None, "43.81 27.93 54.56 44.20"),
        ("2D-TAN, spans", model("2d-tan"), "59.45 44.51 85.53 77.13"),
        ("IVG-DCL, spans", None, "63.22 43.84 - -"),
        ("DRN, spans", model("drn"), "- 45.45 - 77.97"),
        ("CTF, videos", None, "44.30 23.60 - -"),
        ("ICVC, videos", None, "46.62 29.52 80.92 66.61"),
        ("MARN, videos", None, "47.01 29.95 72.02 57.49"),
        ("SCN, videos", None, "47.23 29.22 71.45 55.69"),
        ("LCNet, videos", None, "48.49 26.33 82.51 62.66"),
        ("CCL, videos", None, "50.12 31.07 77.36 61.29"),
        ("VCA, videos", None, "50.45 31.00 71.79 53.83"),
        ("WSTAN, videos", model("wstan"), "52.45 30.01 79.38 63.42"),
        ("CRM, videos", None, "55.26 32.19 - -"),
        ("MHST, one frame", {}, FULL),
    ], [
        ("MHST, one frame", other)
        for other in ("2D-TAN, spans", "DRN, spans", "WSTAN, videos")
    ]),
    printed("mhst-2", "Charades-STA", TIGHT, CHARADES, [
        ("Random", None, "8.51 3.03 37.12 14.06"),
        ("VSA-RNN, spans", None, "10.50 4.32 48.43 20.21"),
        ("VSA-STV, spans", None, "16.91 5.81 53.89 23.58"),
        ("CTRL, spans", None, "23.62 8.89 58.92 29.52"),
        ("2D-TAN, spans", model("2d-tan", features="vgg"), "39.81 23.25 79.33 52.15"),
        ("DRN, spans", model("drn"), "45.40 26.40 88.01 55.38"),
        ("IVG-DCL, spans", None, "50.24 32.88 - -"),
        ("SCN, videos", None, "23.58 9.97 71.80 38.87"),
        ("CTF, videos", None, "27.30 12.90 - -"),
        ("WSTAN, videos", model("wstan"), "29.35 12.28 76.13 41.53"),
        ("ICVC, videos", None, "31.02 16.53 77.53 41.91"),
        ("MARN, videos", None, "31.94 14.18 70.00 37.40"),
        ("CCL, videos", None, "33.21 15.68 73.50 41.87"),
        ("CRM, videos", None, "34.76 16.37 - -"),
        ("VCA, videos", None, "38.13 19.57 78.75 37.75"),
        ("LCNet, videos", None, "39.19 18.17 80.56 45.24"),
        ("MHST, one frame", {}, "49.62 34.48 89.29 57.50"),
    ], [
        ("MHST, one frame", other)
        for other in ("2D-TAN, spans", "DRN, spans", "WSTAN, videos")
    ], "The paper does not name the other methods' features. 2D-TAN's figures are "
       "those that APGN's Table 3 gives for VGG, so that row uses VGG; the rest use C3D."),
    printed("mhst-4", "Other models with one frame", LOOSE, MHST, [
        ("2D-TAN, spans", model("2d-tan"), "59.45 44.51 85.53 77.13"),
        ("2D-TAN, one frame", model("2d-tan", label="frame"), "48.76 34.29 75.88 66.02"),
        ("WSTAN, videos", model("wstan"), "52.45 30.01 79.38 63.42"),
        ("WSTAN, one frame", model("wstan", label="frame"), "54.69 32.17 80.93 65.58"),
        ("MHST, one frame", {}, FULL),
    ], [
        ("2D-TAN, spans", "2D-TAN, one frame"),
        ("WSTAN, one frame", "WSTAN, videos"),
        ("MHST, one frame", "2D-TAN, one frame"),
        ("MHST, one frame", "WSTAN, one frame"),
    ]),
]  # fmt: skip


# "Self-supervision" is Eq. 8 and 9.
RANK_ONLY = {"inter_weight": 0, "intra_weight": 0}
WINDOWS = {"hypotheses": "windows"}  # sliding ones, in place of the tree
# No node goes and no leaf is halved. Leaves keep their weights of Eq. 6.
UNPRUNED = {"tau": 0}


ABLATIONS = [
    printed("mhst-3", "The main ablation", LOOSE, MHST, [
        ("windows", WINDOWS | RANK_ONLY, "51.97 31.95 73.82 64.47"),
        ("windows, self-supervised", WINDOWS, "54.64 34.71 76.38 66.99"),
        ("tree", UNPRUNED | RANK_ONLY, "58.84 39.76 81.17 71.93"),
        ("tree, self-supervised", UNPRUNED, "62.27 43.05 84.53 75.28"),
        ("pruned tree", RANK_ONLY, "61.16 42.22 83.39 74.41"),
        ("pruned tree, self-supervised", {}, FULL),
    ], [
        ("tree", "windows"),
        ("tree, self-supervised", "windows, self-supervised"),
        ("pruned tree, self-supervised", "tree, self-supervised"),
        ("pruned tree, self-supervised", "pruned tree"),
    ]),
    printed("mhst-5", "What decides a merge", LOOSE, MHST, [
        ("visual only", {"linguistic": 0}, "60.96 42.17 83.58 74.42"),
        ("linguistic only", {"visual": 0}, "62.10 43.34 84.66 75.25"),
        ("both", {}, FULL),
    ], [("both", "visual only"), ("both", "linguistic only")]),
    printed("mhst-6", "α, τ and L", LOOSE, MHST, [
        ("α = 50%", {"alpha": 0.5}, "63.28 44.39 85.56 76.31"),
        ("α = 60%", {"alpha": 0.6}, FULL),
        ("α = 70%", {"alpha": 0.7}, "64.32 45.70 86.84 77.69"),
        ("τ = 0.6", {"tau": 0.6}, "63.47 44.82 85.83 76.95"),
        ("τ = 0.7", {"tau": 0.7}, FULL),
        ("τ = 0.8", {"tau": 0.8}, "63.96 45.33 86.60 77.41"),
        ("L = 1", {"scan": 1}, "63.58 45.01 86.20 77.12"),
        ("L = 3", {"scan": 3}, FULL),
        ("L = 5", {"scan": 5}, "64.26 45.75 87.07 77.83"),
    ], [
        ("α = 60%", "α = 50%"), ("τ = 0.7", "τ = 0.6"),
        ("τ = 0.7", "τ = 0.8"), ("L = 3", "L = 1"),
    ]),
    printed("mhst-7", "The losses", LOOSE, MHST, [
        ("rank", RANK_ONLY, "61.16 42.22 83.39 74.41"),
        ("rank + inter", {"intra_weight": 0}, "62.98 44.01 85.27 76.44"),
        ("rank + intra", {"inter_weight": 0}, "62.46 43.49 84.83 76.02"),
        ("all three", {}, FULL),
    ], [("rank + inter", "rank"), ("rank + intra", "rank"), ("all three", "rank")]),
]  # fmt: skip


MHST_TABLES: list[Table] = sorted(
    COMPARISONS + ABLATIONS, key=lambda t: t.name
)
