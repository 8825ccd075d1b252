"""Edits of roughness."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Annotated, Literal, Self

from pydantic import Field

from thalweg.errors import blaming
from thalweg.model.case_data import MAX_MANNING_N, CaseData
from thalweg.model.changes import Target
from thalweg.model.edits.base import AnyCase, Edit, Files, Option, check_range
from thalweg.model.edits.fields import Free, Key
from thalweg.model.source_shares import with_sources_spread

# Glass is 0.01 and dense forest 0.2. A larger number is most often Strickler's coefficient.
SMOOTHEST, ROUGHEST = 0.001, 1.0


class ManningEdit(Edit):
    """Set a material's Manning's n.

    It must be from 0.001 to 1, since a larger number is most often Strickler's coefficient. A material that
    the project already blocks out with a larger n may take up to 1,000.
    """

    key = "material"
    options = (Option("n", "MATERIAL=N", "Set a material's Manning's n, as in channel=0.04."),)
    example = {"material": "channel", "value": 0.035}

    kind: Literal["manning_n"] = "manning_n"
    material: Key = Field(description="By id or name.")
    value: Annotated[float, Free("n", "ratio", raises_water=True)] = Field(description="The new n.")
    extreme: bool = Field(False, description="Allows any n from 0 to 1,000, as for a building or a log jam.")

    def target(self, case: CaseData) -> Target:
        return case.material(self.material).target

    def replacing(self, earlier: Self) -> Self:
        # An extreme n may be what allowed this one.
        return self.model_copy(update={"extreme": self.extreme or earlier.extreme})

    @blaming("value")
    def check(self, case: CaseData | None) -> None:
        if self.extreme:
            check_range("Manning's n", self.value, 0, MAX_MANNING_N)
        elif case and case.material(self.material).manning_n > ROUGHEST:
            check_range("Manning's n", self.value, SMOOTHEST, MAX_MANNING_N)
        else:
            check_range("Manning's n", self.value, SMOOTHEST, ROUGHEST)

    def number_in(self, case: CaseData, field: str) -> float:
        return case.material(self.material).manning_n

    def _edited(self, case: AnyCase, files: Files) -> AnyCase:
        old = case.material(self.material)
        new = replace(old, manning_n=self.value)
        materials = tuple(new if each is old else each for each in case.materials)
        return with_sources_spread(replace(case, materials=materials))

    def _state(self, case: CaseData) -> str:
        return f"n = {case.material(self.material).manning_n:g}"

    def _warnings(self, before: CaseData, after: CaseData) -> Iterator[str]:
        material = before.material(self.material)
        # With subgrid tables, friction acts at the faces.
        in_use = before.cell_materials if before.face_materials is None else before.face_materials
        place, blends = before.materials.index(material), before.blends
        in_parts = [each.materials for each in before.crests] + ([blends.materials] if blends else [])
        if not any(place in each for each in (in_use, *in_parts)):
            yield f"No cell has {material.target}, so its n has no effect."
