"""Settings of older run folders, in today's terms."""

from pathlib import PurePath

from tsl_nb.training.recipes import Values


def migrate(settings: Values, version: int) -> Values:
    """The settings that describe a run of this format's version today."""
    return settings if version >= 3 else name_the_parts(settings)


def name_the_parts(old: Values) -> Values:
    """Up to format 2, weights picked the parts, and a folder's name the benchmark."""
    new = old | {"contrast": bool(old.get("contrast_weight"))}
    if old.get("preset") == "paper":
        name = PurePath(old["dataset"]).name.lower()
        named = (known for known in ("charades", "tacos") if known in name)
        new["benchmark"] = next(named, "activitynet")
    if old.get("model") == "apgn":
        new["scaled"] = False
    if old.get("model") == "mhst":
        published = old["score_by"] == "confidence" or any(
            old[f"{loss}_weight"] for loss in ("rank", "inter", "intra")
        )
        ours = old["frame_weight"] or old["bell_weight"]
        new["objective"] = (
            "frame" if not published else "both" if ours else "published"
        )
    return new
