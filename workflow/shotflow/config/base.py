"""What all settings share: they are frozen, refuse unknown keys, and carry units."""

from collections.abc import Iterable
from typing import Annotated, Any, Literal, TypeVar, get_args, get_origin

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    PlainSerializer,
    StringConstraints,
    ValidationError,
    model_validator,
)

from shotflow.errors import ShotflowError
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
            return {
                key: _spelt(value, cls.model_fields[key].annotation)
                for key, value in values.items()
            }
        return values


def _spelt(value: Any, annotation: Any) -> Any:
    """A choice such as `State` in the spelling that the setting lists."""
    for kind in (annotation, *get_args(annotation)):
        if (
            isinstance(value, str)
            and get_origin(kind) is Literal
            and value.lower() in get_args(kind)
        ):
            return value.lower()
    return value


def require_known(what: str, names: Iterable[str], known: Iterable[str]) -> None:
    """Refuse the first of `names` that is not among `known`, and suggest the nearest."""
    known = list(known)
    for name in names:
        if name not in known:
            raise ShotflowError(f"{what}: unknown name {name!r}: {suggestion(name, known)}")


Checked = TypeVar("Checked", bound=BaseModel)


def check(model: type[Checked], values: Any, what: str = "the config") -> Checked:
    """Validate, with an error that lists every bad key."""
    try:
        return model.model_validate(values)
    except ValidationError as error:
        problems = [
            ".".join(str(part) for part in problem["loc"] if "[" not in str(part))
            + (": " if problem["loc"] else "")
            + problem["msg"].removeprefix("Value error, ")
            for problem in error.errors()
        ]
        raise ShotflowError("\n  ".join([f"{what} is not valid:", *problems])) from None


Seconds = Annotated[
    float,
    BeforeValidator(lambda text: quantity(text, "s")),
    # In a union, this also meets the other member's words, such as `offline`.
    PlainSerializer(lambda value: value if isinstance(value, str) else f"{value!r} s"),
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
