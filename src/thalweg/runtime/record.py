"""The base of all that the runtime stores or sends."""

from typing import Any, Self

from pydantic import BaseModel, ConfigDict


class Record(BaseModel):
    """Immutable data that is stored or sent between processes."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    @classmethod
    def taken_from(cls, source: object, **given: Any) -> Self:
        """A record with the `given` fields. Each of the rest is the attribute of `source` of that name."""
        return cls(**{name: getattr(source, name) for name in cls.model_fields if name not in given}, **given)
