"""What an export writes beside its labels, and an import reads back."""

from pydantic import BaseModel, TypeAdapter

from plumewatch.vision.labels.records import Split
from plumewatch.vision.labels.sheets import Name

CATALOGUE = "sequences.json"

CROPS = ".not-smoke-"
"""In the name of an exported folder of negatives."""


class Facts(BaseModel):
    """What an export says of each of its folders, since no label format has a place for it."""

    site: Name
    camera: Name = ""
    fires: tuple[Name, ...] = ()
    split: Split = Split.TRAIN
    zone: str = "UTC"
    is_simulated: bool = False
    originals: dict[str, Name] = {}
    """For each file, the digest of the stored picture that it was made from."""


FACTS = TypeAdapter(dict[str, Facts])
