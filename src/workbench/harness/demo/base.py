"""What the demonstration agents' models share."""

from pydantic import BaseModel, ConfigDict

VERSION = "0.1.0"


class Closed(BaseModel):
    model_config = ConfigDict(extra="forbid")
