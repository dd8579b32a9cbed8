"""APGN's ten tables. Every figure here is as published by Liu et al.

Tables 1 to 4 compare it with other methods; those that we do not implement
are quoted. Tables 5 to 10 each change a setting or two of the head or the
encoders. The full model appears in most of them, and is trained once.
"""

from typing import Any

from tsl_nb.tables.table import SPEED, WEIGHTS, Table, printed

TIGHT = ["R@1,IoU=0.5", "R@1,IoU=0.7", "R@5,IoU=0.5", "R@5,IoU=0.7"]
LOOSE = ["R@1,IoU=0.3", "R@1,IoU=0.5", "R@5,IoU=0.3", "R@5,IoU=0.5"]
ACTIVITYNET = {"dataset": "activitynet", "features": "c3d"}
TACOS = {"dataset": "tacos", "features": "c3d"}
FIRST_FOUR = ("SCDM", "CMIN", "LGI", "DRN")


def model(name: str, **settings: Any) -> dict[str, Any]:
    return {"model": name} | settings


COMPARISONS = [
    printed("apgn-1", "ActivityNet Captions", TIGHT, ACTIVITYNET, [
        ("TGN", None, "28.47 - 43.33 -"),
        ("CTRL", None, "29.01 10.34 59.17 37.54"),
        ("QSPN", None, "33.26 13.43 62.39 40.78"),
        ("CBP", None, "35.76 17.80 65.89 46.20"),
        ("SCDM", model("scdm"), "36.75 19.86 64.99 41.53"),
        ("GDP", None, "39.27 - - -"),
        ("LGI", model("lgi"), "41.51 23.07 - -"),
        ("VSLNet", None, "43.22 26.16 - -"),
        ("CMIN", model("cmin"), "43.40 23.88 67.95 50.73"),
        ("DRN", model("drn"), "45.45 24.36 77.97 50.30"),
        ("2D-TAN", model("2d-tan"), "44.51 26.54 77.13 61.96"),
        ("APGN", {}, "48.92 28.64 78.87 63.19"),
    ], [("APGN", other) for other in (*FIRST_FOUR, "2D-TAN")]),
    printed("apgn-2", "TACoS", LOOSE, TACOS, [
        ("TGN", None, "21.77 18.90 39.06 31.02"),
        ("CTRL", None, "18.32 13.30 36.69 25.42"),
        ("QSPN", None, "20.15 15.23 36.72 25.30"),
        ("CBP", None, "27.31 24.79 43.64 37.40"),
        ("SCDM", model("scdm"), "26.11 21.17 40.16 32.18"),
        ("GDP", None, "24.14 - - -"),
        ("VSLNet", None, "29.61 24.27 - -"),
        ("CMIN", model("cmin"), "24.64 18.05 38.46 27.02"),
        ("DRN", model("drn"), "- 23.17 - 33.36"),
        ("2D-TAN", model("2d-tan"), "37.29 25.32 57.81 45.04"),
        ("APGN", {}, "40.47 27.86 59.98 47.12"),
    ], [("APGN", other) for other in ("SCDM", "CMIN", "DRN", "2D-TAN")]),
    printed("apgn-3", "Charades-STA", TIGHT, {"dataset": "charades"}, [
        ("2D-TAN, VGG", model("2d-tan", features="vgg"), "39.81 23.25 79.33 51.15"),
        ("APGN, VGG", {"features": "vgg"}, "44.23 25.64 89.51 57.87"),
        ("CTRL, C3D", None, "23.63 8.89 58.92 29.57"),
        ("QSPN, C3D", None, "35.60 15.80 79.40 45.40"),
        ("CBP, C3D", None, "36.80 18.87 70.94 50.19"),
        ("GDP, C3D", None, "39.47 18.49 - -"),
        ("APGN, C3D", {"features": "c3d"}, "48.20 29.37 89.05 58.49"),
        ("DRN, I3D", model("drn", features="i3d"), "53.09 31.75 89.06 60.05"),
        ("SCDM, I3D", model("scdm", features="i3d"), "54.44 33.43 74.43 58.08"),
        ("LGI, I3D", model("lgi", features="i3d"), "59.46 35.48 - -"),
        ("APGN, I3D", {"features": "i3d"}, "62.58 38.86 91.24 62.11"),
    ], [("APGN, VGG", "2D-TAN, VGG")]
     + [("APGN, I3D", f"{other}, I3D") for other in ("DRN", "SCDM", "LGI")]),
]  # fmt: skip


UNITS = (
    "The paper's speed is in videos a second on a TITAN XP, and its count of "
    "parameters has no unit. Compare the ratios between rows, not the figures."
)


COST = printed("apgn-4", "Speed and size", [SPEED, WEIGHTS], TACOS, [
    ("ACRN", None, "0.23 128"),
    ("CTRL", None, "0.45 22"),
    ("TGN", None, "1.09 166"),
    ("2D-TAN", model("2d-tan"), "1.75 363"),
    ("CMIN", model("cmin"), "81.29 78"),
    ("DRN", model("drn"), "133.38 214"),
    ("APGN", {}, "146.67 91"),
], note=UNITS)  # fmt: skip


PLAIN = {"proposal_encoder": False, "graph_layers": 0}
FIXED = PLAIN | {"anchors": "long"}
FULL = "48.92 28.64"
R1 = TIGHT[:2]


PLUGGED = {
    "SCDM": ("36.75 19.86", "43.86 26.42"),
    "CMIN": ("43.40 23.88", "50.33 29.75"),
    "LGI": ("41.51 23.07", "49.20 30.64"),
    "DRN": ("45.45 24.36", "53.72 31.01"),
}


ABLATIONS = [
    printed("apgn-5", "The main ablation", R1, ACTIVITYNET, [
        ("anchors", FIXED | {"classify": False}, "39.16 19.68"),
        ("foreground anchors", FIXED, "40.84 21.30"),
        ("regressed proposals", PLAIN, "42.77 23.52"),
        ("with the encoder", {"graph_layers": 0}, "43.95 24.66"),
        ("with the graph", {"proposal_encoder": False}, "45.81 26.34"),
        ("with both", {}, FULL),
    ], [
        ("foreground anchors", "anchors"),
        ("regressed proposals", "foreground anchors"),
        ("with the encoder", "regressed proposals"),
        ("with the graph", "regressed proposals"),
        ("with both", "regressed proposals"),
    ]),
    printed("apgn-6", "The encoders", [SPEED, WEIGHTS, *R1], ACTIVITYNET, [
        ("GRU", {}, f"146.67 91 {FULL}"),
        ("Transformer", {"transformer": True}, "129.38 138 50.11 29.43"),
    ], [("Transformer", "GRU")], UNITS),
    printed("apgn-7", "The classifier's loss", R1, ACTIVITYNET, [
        ("unbalanced", {"balanced": False}, "46.88 27.13"),
        ("balanced", {}, FULL),
    ], [("balanced", "unbalanced")]),
    printed("apgn-8", "The proposal encoder", R1, ACTIVITYNET, [
        ("no positions", {"position_width": 0}, "46.46 26.69"),
        ("positions", {}, FULL),
        ("mean pooling", {"pooling": "mean"}, "47.41 27.86"),
        ("max pooling", {}, FULL),
    ], [("positions", "no positions"), ("max pooling", "mean pooling")]),
    printed("apgn-9", "The proposal graph", R1, ACTIVITYNET, [
        ("edge attention", {"edges": "attention"}, "46.63 26.90"),
        ("edge convolution", {}, FULL),
        ("1 layer", {"graph_layers": 1}, "47.60 27.57"),
        ("2 layers", {"graph_layers": 2}, FULL),
        ("3 layers", {"graph_layers": 3}, "48.83 28.39"),
    ], [
        ("edge convolution", "edge attention"),
        ("2 layers", "1 layer"),
        ("2 layers", "3 layers"),
    ]),
    printed("apgn-10", "APGN's head on other models", R1, ACTIVITYNET, [
        row for name, (own, plugged) in PLUGGED.items() for row in [
            (name, model(name.lower()), own),
            (f"{name} + APGN", model(name.lower(), head="apgn"), plugged),
        ]
    ], [(f"{name} + APGN", name) for name in PLUGGED]),
]  # fmt: skip


APGN_TABLES: list[Table] = [*COMPARISONS, COST, *ABLATIONS]
