"""What every table of the design file shares."""

from msgspec import Struct

Level = bool | int | float | str


class Declared(Struct, forbid_unknown_fields=True, kw_only=True):
    pass


def require(holds: object, otherwise: str) -> None:
    """For `__post_init__`, whose ValueError is reported with the table's place in the file."""
    if not holds:
        raise ValueError(otherwise)
