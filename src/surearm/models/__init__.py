"""Models turn the arms' statistics into evidence. A new file here that subclasses `Model` is a new model."""

from surearm.core.kernel import import_all
from surearm.models.base import Model


def all_models() -> dict[str, type[Model]]:
    """Every model, by the name that a stored design keeps."""
    import_all(__name__)
    return {model.__name__.lower(): model for model in Model.__subclasses__()}
