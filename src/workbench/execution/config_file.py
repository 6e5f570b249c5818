"""Reading a deployment's file: YAML, JSON or TOML, by its suffix."""

import json
import tomllib
from pathlib import Path
from typing import Any

import yaml

from workbench.execution.errors import ExecutionConfigError
from workbench.values.strict import YamlLoader, unique_keys

_MAX_FILE_BYTES = 1024 * 1024


def read(path: Path) -> Any:
    try:
        with path.open("rb") as file:
            data = file.read(_MAX_FILE_BYTES + 1)
        if len(data) > _MAX_FILE_BYTES:
            raise ValueError("it is over 1 MiB")
        if path.suffix.lower() == ".toml":
            content = tomllib.loads(data.decode("utf-8-sig"))
        elif path.suffix.lower() == ".json":
            content = json.loads(data, object_pairs_hook=unique_keys)
        else:
            content = yaml.load(data, YamlLoader)
    except OSError as error:
        problem = error.strerror
    except yaml.MarkedYAMLError as error:
        # Its own text quotes the line, which may hold a password.
        line = f"line {error.problem_mark.line + 1}: " if error.problem_mark else ""
        problem = f"{line}{error.problem}"
    except yaml.YAMLError:
        problem = "it is not UTF-8 text"
    except (ValueError, RecursionError) as error:
        problem = str(error)
    else:
        if isinstance(content, dict):
            return content
        problem = "expected keys such as executionWorkspaces and infrastructure"
    raise ExecutionConfigError(f"{path} can't be read: {problem}")
