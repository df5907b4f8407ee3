"""From a fitted model's records to its file, if enough patients are behind every part."""

import os
from dataclasses import dataclass

from gapfit.data.outputs import MODEL
from gapfit.data.records import Sharing
from gapfit.errors import SettingError
from gapfit.models.file.codec import encode
from gapfit.models.file.format import MOST_BYTES, ModelFile
from gapfit.models.support import Support
from gapfit.notices import Log
from gapfit.sharing import MIN_CELL, ONE_ROW_EACH, Patients, few


@dataclass(frozen=True)
class Provenance:
    """What is known of the patients behind a model."""

    supports: tuple[Support, ...]
    min_cell: int = MIN_CELL  # the patients behind each of its ranges, quantiles and knots
    patients: Patients = ONE_ROW_EACH
    incomplete_rows: int = 0  # which a model file does not record

    def resting_on_few(self, min_cell: int) -> Support | None:
        fewest_rows = self.patients.fewest_rows(min_cell)
        return next((each for each in self.supports if few(each.rows, fewest_rows)), None)

    def require_enough_patients(self, min_cell: int) -> None:
        if thin := self.resting_on_few(min_cell):
            too_few = f"{min_cell} patients"
            if (fewest_rows := self.patients.fewest_rows(min_cell)) > min_cell:
                too_few = f"{fewest_rows} rows, which may be those of under {too_few},"
            raise SettingError(
                f"Fewer than {too_few} {thin.part}, so the model file could give them away; "
                f"{thin.remedy}. For a file that stays with the data, pass min_cell=1 "
                "(--min-cell 1)."
            )
        if min_cell > self.min_cell:
            raise SettingError(
                f"This model's ranges and quantiles rest on groups of {self.min_cell} patients; "
                f"fit it again with Model.fit(data, min_cell={min_cell})."
            )


def write_model(
    file: ModelFile,
    provenance: Provenance,
    path: str | os.PathLike[str],
    allow_patient_rows: bool,
    force: bool,
    log: Log,
) -> None:
    fewest_rows = provenance.patients.fewest_rows(file.min_cell)
    few_imputed = few(provenance.incomplete_rows, fewest_rows)
    sharing = Sharing(fewest_rows, few_imputed, allow_patient_rows, log)
    encoded = encode(file.shareable(sharing), fewest_rows)
    provenance.require_enough_patients(file.min_cell)
    if len(encoded) > MOST_BYTES:
        raise SettingError("This model is too large for a file; use fewer terms or no real rows.")
    MODEL.write(path, encoded, force)
