"""From a file to a fitted model: migrate, decode, and have each record check itself."""

import os
from pathlib import Path

import msgspec

from gapfit.data.records import require
from gapfit.errors import DataError, GapfitError
from gapfit.models.file.codec import decode
from gapfit.models.file.format import MOST_BYTES, NAME, VERSION, ModelFile
from gapfit.models.file.migrations import migrate
from gapfit.models.fitted import Fitted
from gapfit.models.predictors import Predictors
from gapfit.models.saving import Provenance
from gapfit.models.support import Support
from gapfit.notices import Notice

_AS_SAVED = (
    "may be behind some of its values, since it comes from a file of version 1 or one saved with "
    "a lower min_cell"
)


class _Header(msgspec.Struct):
    """What every version starts with."""

    format: str = ""
    version: int = 0


def load(path: str | os.PathLike[str]) -> Fitted:
    """Open a model file. It holds only data, and nothing in it is run.

    Args:
        path: A file from `Fitted.save`, of this release or any earlier one.

    Returns:
        A `Fitted` model, which predicts exactly what the saved one did.

    Raises:
        DataError: If the file is absent, damaged, or from a later release.

    Example:
        >>> import gapfit as gf
        >>> fitted = gf.Model("dead_4y ~ age + log(bili) + chol").fit(gf.example("pbc"))
        >>> fitted.save("model.json")
        >>> patient = {"age": 58, "bili": 3.1, "chol": None}
        >>> gf.load("model.json").predict(patient).equals(fitted.predict(patient))
        True
    """
    name = repr(os.fspath(path))
    try:
        with Path(path).open("rb") as stream:
            too_large = os.fstat(stream.fileno()).st_size > MOST_BYTES
            raw = b"" if too_large else stream.read(MOST_BYTES)
    except OSError as error:
        raise DataError(f"Cannot open {name} ({error.strerror}); check the path.") from None
    if too_large:
        raise DataError(
            f"{name} is over {MOST_BYTES >> 20} MB, so it is no model file; check the path."
        )
    try:
        text = raw.decode("utf-8-sig")
        header = msgspec.json.decode(text, type=_Header)
        require(header.format == NAME, "it does not name the format")
        require(header.version >= 1, "it names no version")
        if header.version <= VERSION:
            return _fitted(decode(migrate(msgspec.json.decode(text))))
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError, GapfitError) as error:
        raise DataError(
            f"{name} is damaged, or is no gapfit model file ({error}); copy or save it again."
        ) from None
    raise DataError(
        f"{name} has format version {header.version}, and this gapfit reads up to "
        f"{VERSION}; upgrade gapfit."
    )


def _fitted(file: ModelFile) -> Fitted:
    file.check_all()
    outcome, columns = file.outcome.for_prediction(), tuple(file.predictors)
    added_by_strategy = [index >= len(columns) for index in range(len(file.columns))]
    design = file.strategy.design.without(added_by_strategy)
    return Fitted(
        file.formula,
        file.recipe,
        tuple(Notice(note.code, note.message, note.subjects) for note in file.notices),
        outcome,
        Predictors(columns, design, outcome.columns, file.rules),
        file.development,
        file.strategy,
        file.unknowns,
        Provenance((Support(file.min_cell, _AS_SAVED, "fit the model again"),), file.min_cell),
        file.lines,
        file.outcome_declared,
        _cluster=file.cluster,
    )
