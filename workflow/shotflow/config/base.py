"""What all settings share: they are frozen, refuse unknown keys, and carry units."""

from typing import Annotated, Any

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    PlainSerializer,
    StringConstraints,
    model_validator,
)

from shotflow.plugins import suggestion
from shotflow.units import quantity


class Frozen(BaseModel):
    model_config = ConfigDict(
        frozen=True,
        extra="forbid",
        validate_default=True,
        coerce_numbers_to_str=True,
        use_attribute_docstrings=True,
        defer_build=True,
    )

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_keys(cls, values: Any) -> Any:
        if values is None:  # a YAML key with nothing after it
            return {}
        if isinstance(values, dict):
            known = list(cls.model_fields)
            unknown = [str(key) for key in values if key not in known]
            if unknown:
                raise ValueError(
                    "; ".join(f"unknown key {key!r}: {suggestion(key, known)}" for key in unknown)
                )
        return values


Seconds = Annotated[
    float,
    BeforeValidator(lambda text: quantity(text, "s")),
    PlainSerializer(lambda value: f"{value!r} s"),
]
Duration = Annotated[Seconds, Field(ge=0)]
Hertz = Annotated[
    float,
    Field(gt=0),
    BeforeValidator(lambda text: quantity(text, "Hz")),
    PlainSerializer(lambda value: f"{value!r} Hz"),
]
Share = Annotated[float, Field(ge=0, le=1)]
# Names become folders, Zarr variables and CSV columns.
Name = Annotated[str, StringConstraints(pattern=r"^[A-Za-z0-9][A-Za-z0-9_.-]*$", max_length=80)]
