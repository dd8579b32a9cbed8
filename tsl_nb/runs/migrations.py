"""Settings of older run folders, in today's terms."""

from tsl_nb.training.recipes import Values


def migrate(settings: Values, format: int) -> Values:
    """The settings that describe the same run today."""
    return settings
